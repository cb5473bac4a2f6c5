// The collection types, by the number that records and effects know them by.
import { bloomType } from '../types/bloom/bloom-type.ts';
import { hashType } from '../types/hash/hash-type.ts';
import { listType } from '../types/list/list-type.ts';
import { setType } from '../types/set/set-type.ts';
import { sortedSetType } from '../types/sorted-set/sorted-set-type.ts';
import { streamType } from '../types/stream/stream-type.ts';
import { BLOOM, HASH, LIST, SET, SORTED_SET, STREAM } from './record.ts';
import type { ValueType } from './value-type.ts';

export const VALUE_TYPES: Readonly<Record<number, ValueType>> = {
  [LIST]: listType,
  [SET]: setType,
  [SORTED_SET]: sortedSetType,
  [HASH]: hashType,
  [STREAM]: streamType,
  [BLOOM]: bloomType,
};

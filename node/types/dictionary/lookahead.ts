// Touches the memory that a batch of dictionary lookups will need, as `engine/lookahead.ts` does for keys. Each step
// has a loop of its own, so that its cache misses overlap.
import type { Block, Span } from '../../../protocol/bytes.ts';
import { hashOf } from '../../engine/key.ts';
import { type Dictionary, type Handle, NO_HANDLE } from './dictionary.ts';
import type { HandleTable } from './handle-index.ts';

export const MAX_EXPECTED = 64;
/** A typical element's last bytes, which are often on the next cache line. */
const ELEMENT_TAIL = 32;

const dictionaries: (Dictionary | undefined)[] = new Array(MAX_EXPECTED).fill(undefined);
const tables: (HandleTable | undefined)[] = new Array(MAX_EXPECTED).fill(undefined);
const blocks: (Block | undefined)[] = new Array(MAX_EXPECTED).fill(undefined);
const hashes = new Int32Array(MAX_EXPECTED);
const handles = new Int32Array(MAX_EXPECTED);
const places = new Int32Array(MAX_EXPECTED);
/** Loads that feed nothing would be optimized away. */
const sink = new Int32Array(1);
let count = 0;

export function expectMember(dictionary: Dictionary, { block, start, end }: Span): void {
  dictionaries[count] = dictionary;
  hashes[count++] = hashOf(block, start, end);
}

export function touchMembers(): void {
  const length = count;
  let sum = 0;
  for (let index = 0; index < length; index++)
    tables[index] = (dictionaries[index] as Dictionary).tableOf(hashes[index]);
  for (let index = 0; index < length; index++) places[index] = (tables[index] as HandleTable).homeOf(hashes[index]);
  for (let index = 0; index < length; index++) sum ^= (tables[index] as HandleTable).cells[places[index]];
  sink[0] = sum;
  count = 0;
  for (let index = 0; index < length; index++) {
    const table = tables[index] as HandleTable;
    const dictionary = dictionaries[index] as Dictionary;
    const handle = table.handleAt(table.probe(hashes[index], places[index]));
    tables[index] = dictionaries[index] = undefined;
    if (handle !== NO_HANDLE) expectElement(dictionary, handle);
  }
  touchElements();
}

export function expectElement(dictionary: Dictionary, handle: Handle): void {
  dictionaries[count] = dictionary;
  handles[count++] = handle;
}

/** It keeps no dictionary alive afterwards. */
export function touchElements(): void {
  const length = count;
  let sum = 0;
  for (let index = 0; index < length; index++)
    blocks[index] = (dictionaries[index] as Dictionary).blockOf(handles[index]);
  for (let index = 0; index < length; index++) sum ^= (blocks[index] as Block).bytes.length;
  for (let index = 0; index < length; index++)
    places[index] = (dictionaries[index] as Dictionary).placeOf(handles[index]);
  for (let index = 0; index < length; index++) {
    const { bytes } = blocks[index] as Block;
    sum ^= bytes[places[index]] ^ bytes[Math.min(places[index] + ELEMENT_TAIL, bytes.length - 1)];
    blocks[index] = dictionaries[index] = undefined;
  }
  sink[0] ^= sum;
  count = 0;
}

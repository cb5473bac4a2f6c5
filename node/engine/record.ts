// How a key and its value lie in an arena cell:
// [type and use: 3][flags: 1][key length: 2][value length: 2][key][value][deadline: 8, if flagged]
import { MAX_CELL_BYTES } from './arena.ts';
import { MAX_KEY_BYTES } from './key.ts';
import type { Use } from './usage.ts';

/** As TYPE gives them. The numbers are stored on disk. */
export const TYPE_NAMES = ['string', 'list', 'set', 'zset', 'hash', 'stream', 'MBbloom--'] as const;
export const STRING = 0;
export const LIST = 1;
export const SET = 2;
export const SORTED_SET = 3;
export const HASH = 4;
export const STREAM = 5;
export const BLOOM = 6;

export const HEADER_BYTES = 8;
const DEADLINE_BYTES = 8;
/** A longer value lives in an object of its own. */
export const MAX_PACKED_BYTES = MAX_CELL_BYTES - HEADER_BYTES - MAX_KEY_BYTES - DEADLINE_BYTES;

/** Deadlines are Unix milliseconds. */
export const NO_DEADLINE = 0;

/** No type is 7, so no record starts with the byte that marks a freed cell. */
const TYPE_BITS = 3;
export const TYPE_MASK = (1 << TYPE_BITS) - 1;
const USE_MASK = 0xffffff & ~TYPE_MASK;

const HAS_DEADLINE = 0x01;
/** The value is the number of an object in the store. */
export const HAS_OBJECT = 0x02;
/** The other flags, one for each snapshot in progress: it has dealt with this key already. */
export const SNAPSHOT_MARKS = [0x04, 0x08, 0x10, 0x20, 0x40, 0x80];
export const ALL_SNAPSHOT_MARKS = 0xfc;

export const typeOf = (view: DataView, at: number): number => view.getUint8(at) & TYPE_MASK;
export const usageOf = (view: DataView, at: number): Use => (view.getInt32(at, true) & USE_MASK) >>> TYPE_BITS;
export const flagsOf = (view: DataView, at: number): number => view.getUint8(at + 3);
export const keyLengthOf = (view: DataView, at: number): number => view.getUint16(at + 4, true);
export const valueLengthOf = (view: DataView, at: number): number => view.getUint16(at + 6, true);
export const valueStartOf = (view: DataView, at: number): number => at + HEADER_BYTES + keyLengthOf(view, at);
export const hasDeadline = (view: DataView, at: number): boolean => (flagsOf(view, at) & HAS_DEADLINE) !== 0;
export const hasObject = (view: DataView, at: number): boolean => (flagsOf(view, at) & HAS_OBJECT) !== 0;

export function setFlags(view: DataView, at: number, flags: number): void {
  view.setUint8(at + 3, flags);
}

export function setUse(view: DataView, at: number, use: Use): void {
  view.setInt32(at, (view.getInt32(at, true) & ~USE_MASK) | (use << TYPE_BITS), true);
}

export function setValueLength(view: DataView, at: number, length: number): void {
  view.setUint16(at + 6, length, true);
}

export function deadlineOf(view: DataView, at: number): number {
  return hasDeadline(view, at) ? view.getFloat64(valueStartOf(view, at) + valueLengthOf(view, at), true) : NO_DEADLINE;
}

export function recordBytes(keyLength: number, valueLength: number, withDeadline: boolean): number {
  return HEADER_BYTES + keyLength + valueLength + (withDeadline ? DEADLINE_BYTES : 0);
}

export function sizeOf(view: DataView, at: number): number {
  return recordBytes(keyLengthOf(view, at), valueLengthOf(view, at), hasDeadline(view, at));
}

/** Writes everything but the key and the value. */
export function writeShape(
  view: DataView,
  at: number,
  type: number,
  use: Use,
  flags: number,
  keyLength: number,
  valueLength: number,
  deadline: number,
): void {
  const expires = deadline !== NO_DEADLINE;
  view.setInt32(at, type | (use << TYPE_BITS) | ((expires ? flags | HAS_DEADLINE : flags) << 24), true);
  view.setInt32(at + 4, keyLength | (valueLength << 16), true);
  if (expires) view.setFloat64(at + HEADER_BYTES + keyLength + valueLength, deadline, true);
}

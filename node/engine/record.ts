// How a key and its value lie in an arena cell:
// [type: 1][flags: 1][key length: 2][value length: 4][key][value][deadline: 8, if flagged]
import { MAX_CELL_BYTES } from './arena.ts';
import { MAX_KEY_BYTES } from './key.ts';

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

const HAS_DEADLINE = 0x01;
/** The value is the number of an object in the store. */
export const HAS_OBJECT = 0x02;
/** The other flags, one for each snapshot in progress: it has dealt with this key already. */
export const SNAPSHOT_MARKS = [0x04, 0x08, 0x10, 0x20, 0x40, 0x80];
export const ALL_SNAPSHOT_MARKS = 0xfc;

export const typeOf = (view: DataView, at: number): number => view.getUint8(at);
export const flagsOf = (view: DataView, at: number): number => view.getUint8(at + 1);
export const keyLengthOf = (view: DataView, at: number): number => view.getUint16(at + 2, true);
export const valueLengthOf = (view: DataView, at: number): number => view.getInt32(at + 4, true);
export const valueStartOf = (view: DataView, at: number): number => at + HEADER_BYTES + keyLengthOf(view, at);
export const hasDeadline = (view: DataView, at: number): boolean => (flagsOf(view, at) & HAS_DEADLINE) !== 0;
export const hasObject = (view: DataView, at: number): boolean => (flagsOf(view, at) & HAS_OBJECT) !== 0;

export function setFlags(view: DataView, at: number, flags: number): void {
  view.setUint8(at + 1, flags);
}

export function setValueLength(view: DataView, at: number, length: number): void {
  view.setInt32(at + 4, length, true);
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
  flags: number,
  keyLength: number,
  valueLength: number,
  deadline: number,
): void {
  const expires = deadline !== NO_DEADLINE;
  view.setInt32(at, type | ((expires ? flags | HAS_DEADLINE : flags) << 8) | (keyLength << 16), true);
  view.setInt32(at + 4, valueLength, true);
  if (expires) view.setFloat64(at + HEADER_BYTES + keyLength + valueLength, deadline, true);
}

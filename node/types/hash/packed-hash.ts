// A small hash in its key's record: a count of 2 bytes, and then each field and its value as items. Once some field has
// had a deadline, the count is flagged and followed by a time before which none expires, and each field has a third
// item: its deadline, or nothing. A position is an offset from the start.
import { Block, NO_BYTES, Slice, type Span } from '../../../protocol/bytes.ts';
import type { Entry } from '../../engine/entry.ts';
import { NO_DEADLINE } from '../../engine/record.ts';
import { findItem, itemAt, itemBytes, itemEnd, NOT_FOUND, skipItems, writeItem } from '../pack.ts';
import { NO_POSITION, type Position, randomBelow } from '../positions.ts';

const COUNT_BYTES = 2;
const TIME_BYTES = 8;
const TIMED = 0x8000;

const time = new Slice(Block.allocate(TIME_BYTES), 0, TIME_BYTES);

const headOf = ({ block, start, end }: Entry): number => (start === end ? 0 : block.view.getUint16(start, true));
const setHead = ({ block, start }: Entry, head: number): void => block.view.setUint16(start, head, true);

export const countOf = (entry: Entry): number => headOf(entry) & ~TIMED;
export const isTimed = (entry: Entry): boolean => headOf(entry) >= TIMED;

const strideOf = (entry: Entry): number => (isTimed(entry) ? 3 : 2);
const firstOf = (entry: Entry): Position => (isTimed(entry) ? COUNT_BYTES + TIME_BYTES : COUNT_BYTES);

export function earliestOf(entry: Entry): number {
  return isTimed(entry) ? entry.block.view.getFloat64(entry.start + COUNT_BYTES, true) : Number.POSITIVE_INFINITY;
}

function setEarliest({ block, start }: Entry, deadline: number): void {
  block.view.setFloat64(start + COUNT_BYTES, deadline, true);
}

export function find(entry: Entry, field: Span): Position {
  const at = findItem(new Slice(entry.block, entry.start + firstOf(entry), entry.end), field, strideOf(entry));
  return at === NOT_FOUND ? NO_POSITION : at - entry.start;
}

export function after(entry: Entry, position: Position): Position {
  const { block, start } = entry;
  const at = position === NO_POSITION ? start + firstOf(entry) : skipItems(block, start + position, strideOf(entry));
  return at < entry.end ? at - start : NO_POSITION;
}

export function random(entry: Entry): Position {
  const skipped = randomBelow(countOf(entry)) * strideOf(entry);
  return skipItems(entry.block, entry.start + firstOf(entry), skipped) - entry.start;
}

export const fieldAt = ({ block, start }: Entry, position: Position): Slice => itemAt(block, start + position);

export function valueAt({ block, start }: Entry, position: Position): Slice {
  return itemAt(block, itemEnd(block, start + position));
}

export function deadlineAt(entry: Entry, position: Position): number {
  if (!isTimed(entry)) return NO_DEADLINE;
  const { block } = entry;
  const at = skipItems(block, entry.start + position, 2);
  return block.bytes[at] === 0 ? NO_DEADLINE : block.view.getFloat64(at + 1, true);
}

/** The positions of the fields that expired before `now`. It also works out afresh when the next one does. */
export function findExpired(entry: Entry, now: number): Position[] {
  const expired: Position[] = [];
  let earliest = Number.POSITIVE_INFINITY;
  for (let at = after(entry, NO_POSITION); at !== NO_POSITION; at = after(entry, at)) {
    const deadline = deadlineAt(entry, at) || Number.POSITIVE_INFINITY;
    if (deadline < now) expired.push(at);
    earliest = Math.min(earliest, deadline);
  }
  setEarliest(entry, earliest);
  return expired;
}

// The next three return false, with no field changed, if the hash would be too big to stay packed.

export function add(entry: Entry, field: Span, value: Span): boolean {
  const { hashMaxListpackEntries, hashMaxListpackValue } = entry.keyspace.settings;
  const head = headOf(entry);
  const bytes = itemBytes(field) + itemBytes(value) + (isTimed(entry) ? 1 : 0);
  const addedBytes = head === 0 ? COUNT_BYTES + bytes : bytes;
  const longest = Math.max(field.end - field.start, value.end - value.start);
  if (countOf(entry) >= hashMaxListpackEntries || longest > hashMaxListpackValue || !entry.fits(addedBytes))
    return false;
  entry.splice(entry.end, 0, addedBytes);
  const end = writeItem(entry.block, writeItem(entry.block, entry.end - bytes, field), value);
  if (end < entry.end) writeItem(entry.block, end, NO_BYTES);
  setHead(entry, head + 1);
  return true;
}

export function setValue(entry: Entry, position: Position, value: Span): boolean {
  if (value.end - value.start > entry.keyspace.settings.hashMaxListpackValue) return false;
  return replaceItem(entry, itemEnd(entry.block, entry.start + position), value);
}

/** The hash must be timed. */
export function setDeadline(entry: Entry, position: Position, deadline: number): boolean {
  if (deadline !== NO_DEADLINE) setEarliest(entry, Math.min(earliestOf(entry), deadline));
  time.block.view.setFloat64(0, deadline, true);
  const at = skipItems(entry.block, entry.start + position, 2);
  return replaceItem(entry, at, deadline === NO_DEADLINE ? NO_BYTES : time);
}

/** Gives every field its third item, which moves them all. False if there is no room for that. */
export function makeTimed(entry: Entry): boolean {
  const count = countOf(entry);
  const addedBytes = TIME_BYTES + count;
  if (!entry.fits(addedBytes)) return false;
  let to = entry.splice(entry.start + COUNT_BYTES, 0, addedBytes) + TIME_BYTES;
  const { block } = entry;
  for (let from = to + count; from < entry.end; ) {
    for (const end = skipItems(block, from, 2); from < end; ) block.bytes[to++] = block.bytes[from++];
    to = writeItem(block, to, NO_BYTES);
  }
  setHead(entry, count | TIMED);
  setEarliest(entry, Number.POSITIVE_INFINITY);
  return true;
}

/** For a hash that keeps some other field. */
export function removeAt(entry: Entry, position: Position): void {
  const at = entry.start + position;
  entry.splice(at, skipItems(entry.block, at, strideOf(entry)) - at, 0);
  setHead(entry, headOf(entry) - 1);
}

function replaceItem(entry: Entry, at: number, item: Span): boolean {
  const oldBytes = itemEnd(entry.block, at) - at;
  const bytes = itemBytes(item);
  if (!entry.fits(bytes - oldBytes)) return false;
  const place = bytes === oldBytes ? at : entry.splice(at, oldBytes, bytes);
  writeItem(entry.block, place, item);
  return true;
}

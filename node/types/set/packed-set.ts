// A small set in its key's record: [count: 2][width: 1], and then either integers of that width in ascending order or,
// with a width of 0, items in the order of their adding. A position is an offset from the start.
import { Block, EMPTY_BLOCK, Slice, type Span } from '../../../protocol/bytes.ts';
import { type Int64, parseInt64, writeInt64 } from '../../../protocol/integer.ts';
import type { Entry } from '../../engine/entry.ts';
import { findItem, itemAt, itemBytes, itemEnd, NOT_FOUND, skipItems, writeItem } from '../pack.ts';
import { NO_POSITION, type Position, randomBelow } from '../positions.ts';

const HEADER_BYTES = 3;
const WIDTH_AT = 2;
const ITEMS = 0;
const MAX_DIGITS = 20;
const DIGITS_BLOCK_BYTES = 64 * 1024;

let digits = EMPTY_BLOCK;
let digitsEnd = 0;

/** A full block is left to the garbage collector, so a slice stays valid for as long as anyone holds it. */
function spell(value: Int64): Slice {
  if (digitsEnd + MAX_DIGITS > digits.bytes.length) {
    digits = Block.allocate(DIGITS_BLOCK_BYTES);
    digitsEnd = 0;
  }
  const start = digitsEnd;
  digitsEnd = writeInt64(digits.bytes, start, value);
  return new Slice(digits, start, digitsEnd);
}

function widthFor(value: Int64): number {
  if (value >= -0x8000 && value < 0x8000) return 2;
  return value >= -0x80000000 && value < 0x80000000 ? 4 : 8;
}

function readInteger(view: DataView, at: number, width: number): Int64 {
  if (width === 2) return view.getInt16(at, true);
  if (width === 4) return view.getInt32(at, true);
  const value = view.getInt32(at + 4, true) * 2 ** 32 + view.getUint32(at, true);
  return Number.isSafeInteger(value) ? value : view.getBigInt64(at, true);
}

function writeInteger(view: DataView, at: number, width: number, value: Int64): void {
  if (typeof value === 'bigint') view.setBigInt64(at, value, true);
  else if (width === 2) view.setInt16(at, value, true);
  else {
    view.setInt32(at, value, true);
    if (width === 8) view.setInt32(at + 4, Math.floor(value / 2 ** 32), true);
  }
}

export function countOf({ block, start, end }: Entry): number {
  return start === end ? 0 : block.view.getUint16(start, true);
}

function widthOf({ block, start, end }: Entry): number {
  return start === end ? ITEMS : block.bytes[start + WIDTH_AT];
}

export const holdsIntegers = (entry: Entry): boolean => widthOf(entry) !== ITEMS;

function writeHeader({ block, start }: Entry, count: number, width: number): void {
  block.view.setUint16(start, count, true);
  block.bytes[start + WIDTH_AT] = width;
}

/** The position of the first integer that is no less than the value, or the end. */
function lowerBound(entry: Entry, value: Int64): Position {
  const width = widthOf(entry);
  let low = 0;
  for (let high = countOf(entry); low < high; ) {
    const middle = (low + high) >> 1;
    if (readInteger(entry.block.view, entry.start + HEADER_BYTES + middle * width, width) < value) low = middle + 1;
    else high = middle;
  }
  return HEADER_BYTES + low * width;
}

export function find(entry: Entry, member: Span): Position {
  const { block, start, end } = entry;
  const width = widthOf(entry);
  if (width === ITEMS) {
    const at = findItem(new Slice(block, start + HEADER_BYTES, end), member, 1);
    return at === NOT_FOUND ? NO_POSITION : at - start;
  }
  const value = parseInt64(member);
  if (value === undefined) return NO_POSITION;
  const position = lowerBound(entry, value);
  return start + position < end && readInteger(block.view, start + position, width) === value ? position : NO_POSITION;
}

function endOf(entry: Entry, position: Position): number {
  const width = widthOf(entry);
  return width === ITEMS ? itemEnd(entry.block, entry.start + position) - entry.start : position + width;
}

export function after(entry: Entry, position: Position): Position {
  const next = position === NO_POSITION ? HEADER_BYTES : endOf(entry, position);
  return entry.start + next < entry.end ? next : NO_POSITION;
}

export function random(entry: Entry): Position {
  const index = randomBelow(countOf(entry));
  if (holdsIntegers(entry)) return HEADER_BYTES + index * widthOf(entry);
  return skipItems(entry.block, entry.start + HEADER_BYTES, index) - entry.start;
}

export function memberAt(entry: Entry, position: Position): Slice {
  const { block, start } = entry;
  const width = widthOf(entry);
  return width === ITEMS ? itemAt(block, start + position) : spell(readInteger(block.view, start + position, width));
}

/** For a member that is not here. False, with nothing changed, if the set would be too big to stay packed. */
export function add(entry: Entry, member: Span): boolean {
  const { settings } = entry.keyspace;
  const count = countOf(entry);
  const value = count === 0 || holdsIntegers(entry) ? parseInt64(member) : undefined;
  if (value !== undefined && count < settings.setMaxIntsetEntries) return addInteger(entry, value);
  if (value !== undefined && count > 0) return false;
  if (count >= settings.setMaxListpackEntries || member.end - member.start > settings.setMaxListpackValue) return false;
  if (holdsIntegers(entry)) return respell(entry, member);
  const addedBytes = itemBytes(member) + (count === 0 ? HEADER_BYTES : 0);
  if (!entry.fits(addedBytes)) return false;
  entry.splice(entry.end, 0, addedBytes);
  writeItem(entry.block, entry.end - itemBytes(member), member);
  writeHeader(entry, count + 1, ITEMS);
  return true;
}

/** For a set that keeps some other member. */
export function removeAt(entry: Entry, position: Position): void {
  entry.splice(entry.start + position, endOf(entry, position) - position, 0);
  writeHeader(entry, countOf(entry) - 1, widthOf(entry));
}

function addInteger(entry: Entry, value: Int64): boolean {
  const count = countOf(entry);
  const oldWidth = widthOf(entry);
  const width = Math.max(oldWidth, widthFor(value));
  const addedBytes = HEADER_BYTES + (count + 1) * width - (entry.end - entry.start);
  if (!entry.fits(addedBytes)) return false;
  if (width === oldWidth) {
    const at = entry.splice(entry.start + lowerBound(entry, value), 0, width);
    writeInteger(entry.block.view, at, width, value);
  } else {
    // A value that needs more width lies beyond one end of the others. They widen from the last, so none is overwritten.
    entry.splice(entry.end, 0, addedBytes);
    const { view } = entry.block;
    const first = entry.start + HEADER_BYTES;
    const shift = value < 0 ? 1 : 0;
    for (let index = count - 1; index >= 0; index--) {
      writeInteger(view, first + (index + shift) * width, width, readInteger(view, first + index * oldWidth, oldWidth));
    }
    writeInteger(view, first + (value < 0 ? 0 : count * width), width, value);
  }
  writeHeader(entry, count + 1, width);
  return true;
}

/** Turns integers into items, and adds one that is no integer. */
function respell(entry: Entry, added: Span): boolean {
  const members: Span[] = [];
  for (let at = after(entry, NO_POSITION); at !== NO_POSITION; at = after(entry, at)) members.push(memberAt(entry, at));
  members.push(added);
  const { setMaxListpackValue } = entry.keyspace.settings;
  const oldBytes = entry.end - entry.start;
  const bytes = members.reduce((sum, member) => sum + itemBytes(member), HEADER_BYTES);
  if (!entry.fits(bytes - oldBytes) || members.some(({ start, end }) => end - start > setMaxListpackValue))
    return false;
  let at = entry.splice(entry.start, oldBytes, bytes) + HEADER_BYTES;
  for (const member of members) at = writeItem(entry.block, at, member);
  writeHeader(entry, members.length, ITEMS);
  return true;
}

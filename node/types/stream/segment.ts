// How entries lie in a page: in segments, which are what Redis calls a stream's nodes, and what `MAXLEN ~` removes whole.
//   segment: [bytes: 4][entries: 4][entries ever added: 4][first ID][last ID added][names' bytes: 4][their count][names]
//   entry:   [bytes that follow][tag][sequence, or a whole ID][count of names, unless shared][items]
// The names are those of the segment's first entry. An entry that has the same ones holds only its values.
// Numbers without a size are varints. The tag is the milliseconds since the first ID, above two flags.
import { equalBytes, type Span } from '../../../protocol/bytes.ts';
import { readVarint, varintBytes, writeVarint } from '../../../protocol/varint.ts';
import { itemBytes, itemEnd, writeItem } from '../pack.ts';
import { ID_BYTES, StreamId } from './id.ts';
import type { Page } from './page.ts';

const COUNT_AT = 4;
const ADDED_AT = 8;
const BASE_AT = 12;
const LAST_ID_AT = BASE_AT + ID_BYTES;
const NAMES_BYTES_AT = LAST_ID_AT + ID_BYTES;
export const SEGMENT_HEADER_BYTES = NAMES_BYTES_AT + 4;

export const HAS_WHOLE_ID = 1;
export const SHARES_NAMES = 2;
export const FLAG_BITS = 2;

export const segmentEnd = ({ block }: Span, at: number): number => at + block.view.getInt32(at, true);
export const entryCountOf = ({ block }: Span, at: number): number => block.view.getInt32(at + COUNT_AT, true);
export const addedCountOf = ({ block }: Span, at: number): number => block.view.getInt32(at + ADDED_AT, true);
/** No entry of the segment is less, and all of those before it are. */
export const baseIdOf = ({ block }: Span, at: number): StreamId => StreamId.at(block.view, at + BASE_AT);
export const lastAddedIdOf = ({ block }: Span, at: number): StreamId => StreamId.at(block.view, at + LAST_ID_AT);
export const firstEntryAt = ({ block }: Span, at: number): number =>
  at + SEGMENT_HEADER_BYTES + block.view.getInt32(at + NAMES_BYTES_AT, true);

/** The segment that ends at this place. */
export function segmentBefore(page: Span, end: number): number {
  let at = page.start;
  while (segmentEnd(page, at) < end) at = segmentEnd(page, at);
  return at;
}

export function setHistory({ block }: Span, at: number, lastAddedId: StreamId, addedCount: number): void {
  block.view.setInt32(at + ADDED_AT, addedCount, true);
  lastAddedId.write(block.view, at + LAST_ID_AT);
}

function resize(page: Span, at: number, addedBytes: number, addedEntries: number): void {
  page.block.view.setInt32(at, segmentEnd(page, at) - at + addedBytes, true);
  page.block.view.setInt32(at + COUNT_AT, entryCountOf(page, at) + addedEntries, true);
}

/** Ends the page with a segment that has no entry yet, and returns its size. The items are names and values in turn. */
export function openSegment(page: Page, id: StreamId, items: readonly Span[]): number {
  let namesBytes = varintBytes(items.length >> 1);
  for (let index = 0; index < items.length; index += 2) namesBytes += itemBytes(items[index]);
  const at = page.splice(page.end, 0, SEGMENT_HEADER_BYTES + namesBytes);
  const { block } = page;
  block.view.setInt32(at, SEGMENT_HEADER_BYTES + namesBytes, true);
  block.view.setInt32(at + COUNT_AT, 0, true);
  block.view.setInt32(at + NAMES_BYTES_AT, namesBytes, true);
  id.write(block.view, at + BASE_AT);
  setHistory(page, at, id, 0);
  let next = writeVarint(block.bytes, at + SEGMENT_HEADER_BYTES, items.length >> 1);
  for (let index = 0; index < items.length; index += 2) next = writeItem(block, next, items[index]);
  return SEGMENT_HEADER_BYTES + namesBytes;
}

function sharesNames({ block }: Span, segmentAt: number, items: readonly Span[]): boolean {
  if (2 * readVarint(block.bytes, segmentAt + SEGMENT_HEADER_BYTES) !== items.length) return false;
  let at = segmentAt + SEGMENT_HEADER_BYTES + varintBytes(items.length >> 1);
  for (let index = 0; index < items.length; index += 2) {
    const name = items[index];
    const length = name.end - name.start;
    if (readVarint(block.bytes, at) !== length) return false;
    at += varintBytes(length) + length;
    if (!equalBytes(block, at - length, name.block, name.start, length)) return false;
  }
  return true;
}

/** Adds to the page's last segment, whose size is given, and returns its new size. */
export function appendEntry(page: Page, segmentBytes: number, id: StreamId, items: readonly Span[]): number {
  const isShared = sharesNames(page, page.end - segmentBytes, items);
  const ms = id.msSince(baseIdOf(page, page.end - segmentBytes));
  const isWhole = ms >= 2 ** (31 - FLAG_BITS) || id.sequenceHigh !== 0 || id.sequenceLow < 0;
  const tag = (isWhole ? HAS_WHOLE_ID : ms << FLAG_BITS) | (isShared ? SHARES_NAMES : 0);
  const step = isShared ? 2 : 1;
  let bodyBytes = varintBytes(tag) + (isWhole ? ID_BYTES : varintBytes(id.sequenceLow));
  if (!isShared) bodyBytes += varintBytes(items.length >> 1);
  for (let index = step - 1; index < items.length; index += step) bodyBytes += itemBytes(items[index]);

  const entryBytes = varintBytes(bodyBytes) + bodyBytes;
  const entryAt = page.splice(page.end, 0, entryBytes);
  const { block } = page;
  let at = writeVarint(block.bytes, writeVarint(block.bytes, entryAt, bodyBytes), tag);
  if (isWhole) id.write(block.view, at);
  at = isWhole ? at + ID_BYTES : writeVarint(block.bytes, at, id.sequenceLow);
  if (!isShared) at = writeVarint(block.bytes, at, items.length >> 1);
  for (let index = step - 1; index < items.length; index += step) at = writeItem(block, at, items[index]);

  const segmentAt = entryAt - segmentBytes;
  resize(page, segmentAt, entryBytes, 1);
  setHistory(page, segmentAt, id, addedCountOf(page, segmentAt) + 1);
  return segmentBytes + entryBytes;
}

/** Removes neighbouring entries, and the segment if they are all that it has. */
export function removeEntries(page: Page, segmentAt: number, entryAt: number, count: number): void {
  if (count === entryCountOf(page, segmentAt)) {
    page.splice(segmentAt, segmentEnd(page, segmentAt) - segmentAt, 0);
    return;
  }
  let end = entryAt;
  for (let left = count; left > 0; left--) end = itemEnd(page.block, end);
  resize(page, segmentAt, entryAt - end, -count);
  page.splice(entryAt, end - entryAt, 0);
}

/** The segment's first entry that is not less than the ID, or else its end. */
export function findEntry(page: Span, segmentAt: number, id: StreamId): number {
  const { bytes, view } = page.block;
  const end = segmentEnd(page, segmentAt);
  const wantedMs = id.msSince(baseIdOf(page, segmentAt));
  const wantedSequence = id.sequence;
  let at = firstEntryAt(page, segmentAt);
  while (at < end) {
    const bodyBytes = readVarint(bytes, at);
    const tagAt = at + varintBytes(bodyBytes);
    const tag = readVarint(bytes, tagAt);
    const ms = tag >> FLAG_BITS;
    if (tag & HAS_WHOLE_ID) {
      if (StreamId.at(view, tagAt + 1).compare(id) >= 0) break;
    } else if (ms > wantedMs || (ms === wantedMs && readVarint(bytes, tagAt + varintBytes(tag)) >= wantedSequence)) {
      break;
    }
    at = tagAt + bodyBytes;
  }
  return at;
}

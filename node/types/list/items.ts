// How a list's elements lie in memory: as the items of `pack.ts`, each followed by its length written backwards, so
// that a run of them can be read from either end.
import { type Block, equalBytes, Slice, type Span } from '../../../protocol/bytes.ts';
import { readVarint, varintBytes } from '../../../protocol/varint.ts';
import { writeItem } from '../pack.ts';

export type End = 'left' | 'right';

/** What `sieve` found. The caller cuts these bytes out. */
export interface Gap {
  start: number;
  end: number;
  itemCount: number;
}

const framedBytes = (length: number): number => length + 2 * varintBytes(length);

export const storedBytes = ({ start, end }: Span): number => framedBytes(end - start);

export function writeElement(block: Block, at: number, element: Span): void {
  const { bytes } = block;
  let rest = element.end - element.start;
  let last = writeItem(block, at, element) + varintBytes(rest) - 1;
  for (; rest >= 0x80; rest >>>= 7) bytes[last--] = rest | 0x80;
  bytes[last] = rest;
}

function lengthBefore({ bytes }: Block, end: number): number {
  let length = 0;
  for (let at = end - 1, shift = 0; ; at--, shift += 7) {
    length |= (bytes[at] & 0x7f) << shift;
    if (bytes[at] < 0x80) return length;
  }
}

/** The element that one meets next at this boundary between items, coming from that end. */
export function elementAt(block: Block, at: number, from: End): Slice {
  const length = from === 'left' ? readVarint(block.bytes, at) : lengthBefore(block, at);
  const start = from === 'left' ? at + varintBytes(length) : at - varintBytes(length) - length;
  return new Slice(block, start, start + length);
}

/** The boundary before the item at `index`, in a run of `count` items. It walks from the nearer end. */
export function seek(block: Block, start: number, end: number, count: number, index: number): number {
  if (2 * index <= count) {
    let at = start;
    for (let left = index; left > 0; left--) at += framedBytes(readVarint(block.bytes, at));
    return at;
  }
  let at = end;
  for (let left = count - index; left > 0; left--) at -= framedBytes(lengthBefore(block, at));
  return at;
}

/** Gathers the room of up to `limit` equal items into one gap, by moving the others towards the end it comes from. */
export function sieve(block: Block, start: number, end: number, unwanted: Span, from: End, limit: number): Gap {
  const { bytes } = block;
  const isForward = from === 'left';
  const unwantedLength = unwanted.end - unwanted.start;
  const gap = { start, end: start, itemCount: 0 };
  for (let at = isForward ? start : end; at !== (isForward ? end : start) && gap.itemCount < limit; ) {
    const length = isForward ? readVarint(bytes, at) : lengthBefore(block, at);
    const itemStart = isForward ? at : at - framedBytes(length);
    const itemEnd = itemStart + framedBytes(length);
    at = isForward ? itemEnd : itemStart;
    if (length !== unwantedLength) continue;
    if (!equalBytes(block, itemStart + varintBytes(length), unwanted.block, unwanted.start, length)) continue;
    const gapBytes = gap.end - gap.start;
    if (gapBytes > 0 && isForward) bytes.copyWithin(gap.start, gap.end, itemStart);
    else if (gapBytes > 0) bytes.copyWithin(itemEnd + gapBytes, itemEnd, gap.start);
    gap.start = isForward ? itemStart - gapBytes : itemStart;
    gap.end = isForward ? itemEnd : itemEnd + gapBytes;
    gap.itemCount++;
  }
  return gap;
}

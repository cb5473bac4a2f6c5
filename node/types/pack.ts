// How small collections lie in their records: items one after another, each a varint length and that many bytes.
import { type Block, copyBytes, equalBytes, Slice, type Span } from '../../protocol/bytes.ts';
import { readVarint, varintBytes, writeVarint } from '../../protocol/varint.ts';

export const NOT_FOUND = -1;

export function itemBytes({ start, end }: Span): number {
  return varintBytes(end - start) + end - start;
}

/** The next item starts at its end. */
export function itemAt(block: Block, at: number): Slice {
  const length = readVarint(block.bytes, at);
  const start = at + varintBytes(length);
  return new Slice(block, start, start + length);
}

export function itemEnd(block: Block, at: number): number {
  const length = readVarint(block.bytes, at);
  return at + varintBytes(length) + length;
}

/** Returns where it ends. */
export function writeItem(block: Block, at: number, item: Span): number {
  const start = writeVarint(block.bytes, at, item.end - item.start);
  copyBytes(item.block, item.start, item.end, block, start);
  return start + item.end - item.start;
}

/** Where the item with these bytes starts, looking only at the first of every `stride` items. */
export function findItem({ block, start, end }: Span, wanted: Span, stride: number): number {
  const wantedLength = wanted.end - wanted.start;
  for (let at = start; at < end; ) {
    const length = readVarint(block.bytes, at);
    const bytesAt = at + varintBytes(length);
    if (length === wantedLength && equalBytes(block, bytesAt, wanted.block, wanted.start, length)) return at;
    at = bytesAt + length;
    for (let skipped = 1; skipped < stride; skipped++) at = itemEnd(block, at);
  }
  return NOT_FOUND;
}

/** Where the item starts that lies `count` items after the one at `at`. */
export function skipItems(block: Block, at: number, count: number): number {
  let place = at;
  for (let left = count; left > 0; left--) place = itemEnd(block, place);
  return place;
}

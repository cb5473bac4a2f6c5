// A string as a row of bits, the highest bit of each byte first. Positions reach 2^32, so they are never shifted.
import { Block, copyBytes, Slice, type Span } from '../../../protocol/bytes.ts';

export const NO_BIT = -1;
export type BitOperation = 'and' | 'or' | 'xor' | 'not';

export const byteOf = (position: number): number => Math.floor(position / 8);

/** Zero beyond the end. */
export function bitAt({ block, start, end }: Span, position: number): number {
  const at = start + byteOf(position);
  return at < end ? (block.bytes[at] >>> (7 - (position & 7))) & 1 : 0;
}

function onesIn(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/** From one position up to, but not including, another. */
export function countOnes({ block: { bytes, view }, start }: Span, from: number, to: number): number {
  if (from >= to) return 0;
  let at = start + byteOf(from);
  const last = start + byteOf(to - 1);
  let count = 0 - onesIn(bytes[at] >>> (8 - (from & 7))) - onesIn(bytes[last] & (0x7f >>> ((to - 1) & 7)));
  for (; at + 3 <= last; at += 4) count += onesIn(view.getInt32(at, true));
  for (; at <= last; at++) count += onesIn(bytes[at]);
  return count;
}

export function findBit(value: Span, bit: number, from: number, to: number): number {
  const { view } = value.block;
  let position = from;
  while (position < to) {
    if ((position & 7) === 0) {
      let at = value.start + byteOf(position);
      const end = value.start + byteOf(to);
      while (at + 4 < end && view.getInt32(at, true) === ((bit - 1) | 0)) at += 4;
      position = 8 * (at - value.start);
    }
    if (bitAt(value, position) === bit) return position;
    position++;
  }
  return NO_BIT;
}

/** Short sources count as if they went on with zeros. */
export function combine(operation: BitOperation, sources: readonly Slice[]): Slice {
  const length = sources.reduce((longest, source) => Math.max(longest, source.length), 0);
  const result = Block.allocate(length);
  const [first] = sources;
  if (operation === 'not') {
    result.bytes.fill(0xff);
  } else {
    copyBytes(first.block, first.start, first.end, result, 0);
    result.bytes.fill(0, first.length);
  }
  for (const source of operation === 'not' ? sources : sources.slice(1)) {
    mergeInto(result, source, operation === 'and' || operation === 'or' ? -1 : 0, operation === 'and' ? 0 : -1);
    if (operation === 'and') result.bytes.fill(0, source.length);
  }
  return new Slice(result, 0, length);
}

/** The masks say what results where both bits are set, and where just one is. */
function mergeInto(result: Block, { block, start, end }: Span, ifBoth: number, ifOne: number): void {
  const merge = (one: number, other: number): number => (one & other & ifBoth) | ((one ^ other) & ifOne);
  const [to, from] = [result.view, block.view];
  let at = 0;
  for (; start + at + 4 <= end; at += 4)
    to.setInt32(at, merge(to.getInt32(at, true), from.getInt32(start + at, true)), true);
  for (; start + at < end; at++) to.setUint8(at, merge(to.getUint8(at), from.getUint8(start + at)));
}

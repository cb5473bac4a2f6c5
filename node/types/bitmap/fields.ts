// Integers of any width up to 64 bits, at any bit position of a string. They are moved in parts that numbers can hold.
import { Block, Slice, type Span } from '../../../protocol/bytes.ts';
import { byteOf } from './bits.ts';

export interface Field {
  readonly position: number;
  readonly bits: number;
  readonly isSigned: boolean;
}

export type Overflow = 'wrap' | 'sat' | 'fail';

const PART_BITS = 32;
/** The bytes around the field that is being worked on. */
const window = Block.allocate(9);

export const endByteOf = ({ position, bits }: Field): number => byteOf(position + bits - 1) + 1;

const wrapped = ({ bits, isSigned }: Field, value: bigint): bigint =>
  isSigned ? BigInt.asIntN(bits, value) : BigInt.asUintN(bits, value);

function readPart(from: number, bits: number): number {
  let part = 0;
  for (let at = from; at < from + bits; at++) part = (part << 1) | ((window.bytes[at >> 3] >> (7 - (at & 7))) & 1);
  return part >>> 0;
}

function flipPart(from: number, bits: number, flips: number): void {
  for (let index = 0; index < bits; index++) {
    const at = from + bits - 1 - index;
    window.bytes[at >> 3] ^= ((flips >>> index) & 1) << (7 - (at & 7));
  }
}

export function readField({ block, start, end }: Span, field: Field): bigint {
  const first = start + byteOf(field.position);
  for (let at = first; at < start + endByteOf(field); at++) window.bytes[at - first] = at < end ? block.bytes[at] : 0;
  const highBits = Math.max(0, field.bits - PART_BITS);
  const low = BigInt(readPart((field.position & 7) + highBits, field.bits - highBits));
  if (highBits === 0 && !field.isSigned) return low;
  return wrapped(field, (BigInt(readPart(field.position & 7, highBits)) << BigInt(PART_BITS)) | low);
}

/** What the field holds when it is given this number; undefined if it must stay as it is. */
export function fitToField(field: Field, wanted: bigint, overflow: Overflow): bigint | undefined {
  const fitted = wrapped(field, wanted);
  if (overflow === 'wrap' || fitted === wanted) return fitted;
  if (overflow === 'fail') return undefined;
  const greatest = (1n << BigInt(field.bits - Number(field.isSigned))) - 1n;
  if (wanted > greatest) return greatest;
  return field.isSigned ? -greatest - 1n : 0n;
}

/** For the field that was read last: the bytes to write from its first byte on. Valid until the next read. */
export function patchFor(field: Field, old: bigint, next: bigint): Slice {
  const flips = old ^ next;
  const highBits = Math.max(0, field.bits - PART_BITS);
  flipPart((field.position & 7) + highBits, field.bits - highBits, Number(BigInt.asIntN(PART_BITS, flips)));
  if (highBits > 0) flipPart(field.position & 7, highBits, Number(flips >> BigInt(PART_BITS)));
  return new Slice(window, 0, endByteOf(field) - byteOf(field.position));
}

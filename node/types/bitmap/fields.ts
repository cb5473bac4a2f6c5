// Integers of any width up to 64 bits, at any bit position of a string.
import { Block, Slice, type Span } from '../../../protocol/bytes.ts';
import { byteOf } from './bits.ts';

export interface Field {
  readonly position: number;
  readonly bits: number;
  readonly isSigned: boolean;
}

export type Overflow = 'wrap' | 'sat' | 'fail';

const patch = Block.allocate(9);

export const endByteOf = ({ position, bits }: Field): number => byteOf(position + bits - 1) + 1;
const spareBitsOf = (field: Field): bigint => BigInt(8 * endByteOf(field) - field.position - field.bits);
const wrapped = ({ bits, isSigned }: Field, value: bigint): bigint =>
  isSigned ? BigInt.asIntN(bits, value) : BigInt.asUintN(bits, value);

/** The bytes that the field touches, as one number. */
function surroundings({ block, start, end }: Span, field: Field): bigint {
  let bytes = 0n;
  for (let at = start + byteOf(field.position); at < start + endByteOf(field); at++)
    bytes = (bytes << 8n) | BigInt(at < end ? block.bytes[at] : 0);
  return bytes;
}

export function readField(value: Span, field: Field): bigint {
  return wrapped(field, surroundings(value, field) >> spareBitsOf(field));
}

/** What the field holds when it is given this number; undefined if it must stay as it is. */
export function fitToField(field: Field, wanted: bigint, overflow: Overflow): bigint | undefined {
  const fitted = wrapped(field, wanted);
  if (fitted === wanted || overflow === 'wrap') return fitted;
  if (overflow === 'fail') return undefined;
  const greatest = (1n << BigInt(field.bits - Number(field.isSigned))) - 1n;
  if (wanted > greatest) return greatest;
  return field.isSigned ? -greatest - 1n : 0n;
}

/** The bytes to write from the field's first byte on. Valid until the next call. */
export function patchFor(value: Span, field: Field, number: bigint): Slice {
  const flipped = BigInt.asUintN(field.bits, readField(value, field) ^ number) << spareBitsOf(field);
  let bytes = surroundings(value, field) ^ flipped;
  const length = endByteOf(field) - byteOf(field.position);
  for (let at = length - 1; at >= 0; at--, bytes >>= 8n) patch.bytes[at] = Number(bytes & 0xffn);
  return new Slice(patch, 0, length);
}

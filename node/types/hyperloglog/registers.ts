// A HyperLogLog's 16384 registers, in the two forms that Redis keeps them in, after a header of
// [HYLL][form: 1][unused: 3][cached count: 8, with the top bit set while it is stale].
// Dense is six bits for each, lowest first. Sparse is runs: 00llllll and 01llllll llllllll of zeros, and 1vvvvvll of a
// value, with every length and value less one.
import type { Span } from '../../../protocol/bytes.ts';
import { Refusal } from '../../../protocol/resp/errors.ts';

export const REGISTER_COUNT = 1 << 14;
export const HEADER_BYTES = 16;
export const DENSE_BYTES = HEADER_BYTES + (6 * REGISTER_COUNT) / 8;
export const FORM_AT = 4;
export const COUNT_AT = 8;
export const STALE_AT = 15;
export const STALE = 0x80;
export const [DENSE, SPARSE] = [0, 1];
export const MAX_RUN_VALUE = 32;
export const MAX_VALUE_RUN = 4;
const MAX_SHORT_RUN = 64;

export const CORRUPT = new Refusal('INVALIDOBJ Corrupted HLL object detected');
const NOT_A_SKETCH = new Refusal('WRONGTYPE Key is not a valid HyperLogLog string value.');
const MAGIC = Buffer.from('HYLL').readInt32LE();

export const isDense = ({ block, start }: Span): boolean => block.bytes[start + FORM_AT] === DENSE;

export function checked<Value extends Span>(value: Value): Value {
  const { block, start, end } = value;
  const hasHeader = end - start >= HEADER_BYTES && block.view.getInt32(start, true) === MAGIC;
  const isRight = isDense(value) ? end - start === DENSE_BYTES : block.bytes[start + FORM_AT] === SPARSE;
  if (!hasHeader || !isRight) throw NOT_A_SKETCH;
  return value;
}

/** The first of two bytes that hold the register between them. */
export const denseOffsetOf = (index: number): number =>
  HEADER_BYTES + Math.min((6 * index) >>> 3, DENSE_BYTES - HEADER_BYTES - 2);
const denseShiftOf = (index: number): number => 6 * index - 8 * (denseOffsetOf(index) - HEADER_BYTES);

export function denseRegister({ block, start }: Span, index: number): number {
  return (block.view.getUint16(start + denseOffsetOf(index), true) >>> denseShiftOf(index)) & 0x3f;
}

/** Those two bytes, with the register changed. */
export function densePairWith({ block, start }: Span, index: number, value: number): number {
  const shift = denseShiftOf(index);
  return (block.view.getUint16(start + denseOffsetOf(index), true) & ~(0x3f << shift)) | (value << shift);
}

export const runValue = (code: number): number => (code < 0x80 ? 0 : ((code >>> 2) & 0x1f) + 1);
export const runBytes = (code: number): number => (code >>> 6 === 1 ? 2 : 1);

export function runLength(bytes: Uint8Array, at: number): number {
  const code = bytes[at];
  if (code >= 0x80) return (code & 3) + 1;
  return code < 0x40 ? code + 1 : (((code & 0x3f) << 8) | bytes[at + 1]) + 1;
}

/** Returns where it ends. A run of no registers takes no bytes. */
export function writeRun(bytes: Uint8Array, at: number, value: number, length: number): number {
  if (length === 0) return at;
  if (value > 0 || length <= MAX_SHORT_RUN) {
    bytes[at] = value > 0 ? 0x80 | ((value - 1) << 2) | (length - 1) : length - 1;
    return at + 1;
  }
  bytes[at] = 0x40 | ((length - 1) >>> 8);
  bytes[at + 1] = length - 1;
  return at + 2;
}

/** Visits the registers that are not zero. */
export function forEachSet(sketch: Span, visit: (index: number, value: number) => void): void {
  const { bytes } = sketch.block;
  let index = 0;
  let at = sketch.start + HEADER_BYTES;
  if (isDense(sketch)) {
    for (; at < sketch.end; at += 3) {
      let four = bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16);
      for (const end = index + 4; index < end; index++, four >>= 6) if (four & 0x3f) visit(index, four & 0x3f);
    }
    return;
  }
  for (; at < sketch.end && index < REGISTER_COUNT; at += runBytes(bytes[at])) {
    const value = runValue(bytes[at]);
    const end = index + runLength(bytes, at);
    if (value > 0) for (; index < end; index++) visit(index, value);
    index = end;
  }
  if (index !== REGISTER_COUNT || at !== sketch.end) throw CORRUPT;
}

/** Raises each of `registers` to what the sketch has there. */
export function mergeInto(registers: Uint8Array, sketch: Span): void {
  forEachSet(sketch, (index, value) => {
    if (value > registers[index]) registers[index] = value;
  });
}

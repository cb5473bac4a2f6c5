// Signed 64-bit integers in Redis's strict decimal form: no plus sign, no spaces, no leading zeros.
import { type Span, textOf } from './bytes.ts';

/** A number wherever that is exact, since bigint arithmetic allocates. */
export type Int64 = number | bigint;

const ZERO = 0x30;
const MINUS = 0x2d;
const LONGEST = 20;
const BILLION = 1e9;

export function fitsInt64(value: bigint): boolean {
  return BigInt.asIntN(64, value) === value;
}

export function parseInt64(span: Span): Int64 | undefined {
  const { start, end } = span;
  const { bytes } = span.block;
  if (end === start || end - start > LONGEST) return undefined;
  const first = bytes[start] === MINUS ? start + 1 : start;
  if (first === end || (bytes[first] === ZERO && end - start > 1)) return undefined;
  let value = 0;
  for (let at = first; at < end; at++) {
    const digit = bytes[at] - ZERO;
    if (digit < 0 || digit > 9) return undefined;
    value = value * 10 + digit;
  }
  if (value <= Number.MAX_SAFE_INTEGER) return first === start ? value : -value;
  const exact = BigInt(textOf(span));
  return fitsInt64(exact) ? exact : undefined;
}

/** Undefined on overflow. */
export function addInt64(left: Int64, right: Int64): Int64 | undefined {
  if (typeof left === 'number' && typeof right === 'number' && Number.isSafeInteger(left + right)) return left + right;
  const sum = BigInt(left) + BigInt(right);
  return fitsInt64(sum) ? sum : undefined;
}

/** Writes the decimal form, at most 20 bytes, and returns where it ends. */
export function writeInt64(bytes: Buffer, at: number, value: Int64): number {
  if (typeof value === 'number' && value >= 0 && value <= 0x7fffffff) return writeDigits(bytes, at, value);
  if (typeof value !== 'number' || !Number.isSafeInteger(value))
    return at + bytes.write(`${BigInt(value)}`, at, 'latin1');
  if (value < 0) {
    bytes[at] = MINUS;
    return writeInt64(bytes, at + 1, -value);
  }
  const high = Math.floor(value / BILLION);
  const highEnd = writeDigits(bytes, at, high);
  // The low digits are written behind a 1, for their leading zeros, and the digit that it covers is put back.
  const covered = bytes[highEnd - 1];
  const end = writeDigits(bytes, highEnd - 1, BILLION + (value - high * BILLION));
  bytes[highEnd - 1] = covered;
  return end;
}

function writeDigits(bytes: Buffer, at: number, value: number): number {
  let rest = value | 0;
  let end = at + 1;
  for (let bound = 10; bound <= rest; bound *= 10) end++;
  for (let position = end - 1; position >= at; position--) {
    const tenth = (rest / 10) | 0;
    bytes[position] = ZERO + rest - tenth * 10;
    rest = tenth;
  }
  return end;
}

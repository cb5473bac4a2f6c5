// Doubles as Redis writes and reads them.
import { type Span, textOf } from './bytes.ts';
import { decimalOf, LOW_LIMIT, TENS } from './double-digits.ts';
import { writeInt64 } from './integer.ts';

/** The room that `writeDouble` needs. */
export const MAX_DOUBLE_BYTES = 32;

const MAX_TEXT_BYTES = 64 * 1024;
const LOW_DIGITS = 8;
const [ZERO, POINT, MINUS] = Buffer.from('0.-');
const scratch = Buffer.alloc(MAX_DOUBLE_BYTES);

export function formatDouble(value: number): string {
  return scratch.toString('latin1', 0, writeDouble(scratch, 0, value));
}

/** As C's `%.17g`, which is how ZSCAN gives the scores of a big set. */
export function formatSeventeenDigits(value: number): string {
  if (value === 0 || !Number.isFinite(value)) return formatDouble(value);
  const [digits, power] = value.toExponential(16).split('e');
  const trimmed = (text: string): string => (text.includes('.') ? text.replace(/\.?0*$/, '') : text);
  if (Number(power) >= -4 && Number(power) < 17) return trimmed(value.toPrecision(17));
  return `${trimmed(digits)}e${power[0]}${power.slice(1).padStart(2, '0')}`;
}

/** Returns where the text ends. */
export function writeDouble(bytes: Buffer, start: number, value: number): number {
  if (Number.isNaN(value)) return start + bytes.write('nan', start, 'latin1');
  let at = start;
  if (value < 0 || Object.is(value, -0)) bytes[at++] = MINUS;
  const size = Math.abs(value);
  if (Number.isSafeInteger(size)) {
    const high = Math.floor(size / LOW_LIMIT);
    return writeDigits(bytes, at, high, size - high * LOW_LIMIT);
  }
  if (size === Number.POSITIVE_INFINITY) return at + bytes.write('inf', at, 'latin1');
  if (size >= 2 ** 53 && size <= 2 ** 62) return writeInt64(bytes, at, size);
  const { high, low, exponent } = decimalOf(size);
  const paddedEnd = writeDigits(bytes, at, high, low);
  let end = paddedEnd;
  while (bytes[end - 1] === ZERO) end--;
  return placePoint(bytes, at, end, exponent + paddedEnd - end);
}

function writeDigits(bytes: Buffer, at: number, high: number, low: number): number {
  if (high === 0) return writeInt64(bytes, at, low);
  const lowAt = writeInt64(bytes, at, high);
  let rest = low | 0;
  for (let place = lowAt + LOW_DIGITS - 1; place >= lowAt; place--) {
    const tenth = (rest / 10) | 0;
    bytes[place] = ZERO + rest - 10 * tenth;
    rest = tenth;
  }
  return lowAt + LOW_DIGITS;
}

/** Turns the digits into the text of their number times 10^`exponent`. */
function placePoint(bytes: Buffer, start: number, end: number, exponent: number): number {
  const wholeDigits = end - start + exponent;
  if (exponent >= 0 && exponent < 8) {
    bytes.fill(ZERO, end, end + exponent);
    return end + exponent;
  }
  if (exponent < 0 && (exponent > -7 || Math.abs(wholeDigits - 1) < 4)) {
    if (wholeDigits > 0) return insertPoint(bytes, start + wholeDigits, end);
    return insertPoint(bytes, start + 1, insertZeros(bytes, start, end, 1 - wholeDigits));
  }
  const at = end - start > 1 ? insertPoint(bytes, start + 1, end) : end;
  return at + bytes.write(`e${wholeDigits > 0 ? '+' : ''}${wholeDigits - 1}`, at, 'latin1');
}

function insertZeros(bytes: Buffer, at: number, end: number, count: number): number {
  for (let place = end - 1; place >= at; place--) bytes[place + count] = bytes[place];
  for (let place = at; place < at + count; place++) bytes[place] = ZERO;
  return end + count;
}

function insertPoint(bytes: Buffer, at: number, end: number): number {
  insertZeros(bytes, at, end, 1);
  bytes[at] = POINT;
  return end + 1;
}

/** Reads what C's `strtod` reads, except NaN, leading space and numbers that are out of range. */
export function parseDouble(span: Span): number | undefined {
  const plain = parsePlain(span);
  if (!Number.isNaN(plain)) return plain;
  return span.end - span.start > MAX_TEXT_BYTES ? undefined : parseText(textOf(span), false);
}

/** For the ends of a range, where Redis takes leading space, any size, and nothing at all for zero. */
export function parseLenientDouble(span: Span): number | undefined {
  const plain = parsePlain(span);
  if (!Number.isNaN(plain)) return plain;
  if (span.end - span.start > MAX_TEXT_BYTES) return undefined;
  const [text] = textOf(span).split('\0', 1);
  return text === '' ? 0 : parseText(text.replace(/^[ \t-\r]+/, ''), true);
}

const INF = Buffer.from('inf');

/** NaN unless it is `inf`, or digits and a power of ten that are both exact, so that one division rounds rightly. */
function parsePlain({ block: { bytes }, start, end }: Span): number {
  const sign = bytes[start] === MINUS ? -1 : 1;
  const first = sign < 0 || bytes[start] === 0x2b ? start + 1 : start;
  if (end - first === 3 && bytes[first] === INF[0] && bytes[first + 1] === INF[1] && bytes[first + 2] === INF[2]) {
    return sign * Number.POSITIVE_INFINITY;
  }
  if (first >= end || end - first > TENS.length) return Number.NaN;
  let digits = 0;
  let decimals = 0;
  for (let at = first; at < end; at++) {
    const digit = bytes[at] - ZERO;
    if (digit >= 0 && digit <= 9) digits = 10 * digits + digit;
    else if (bytes[at] === POINT && decimals === 0 && at < end - 1) decimals = end - 1 - at;
    else return Number.NaN;
  }
  return digits > Number.MAX_SAFE_INTEGER ? Number.NaN : (sign * digits) / TENS[decimals];
}

const DECIMAL = /^[+-]?(\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const HEXADECIMAL = /^[+-]?0x([\da-f]+(?:\.[\da-f]*)?|\.[\da-f]+)(?:p([+-]?\d+))?$/i;

function parseText(text: string, allowsAnySize: boolean): number | undefined {
  const sign = text[0] === '-' ? -1 : 1;
  if (/^[+-]?inf(?:inity)?$/i.test(text)) return sign * Number.POSITIVE_INFINITY;
  const decimal = DECIMAL.exec(text);
  const [, digits, power = '0'] = decimal ?? HEXADECIMAL.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const value = decimal ? Number(text) : sign * hexadecimalValue(digits, Number(power));
  const isInRange = value === 0 ? /^[0.]+$/.test(digits) : Number.isFinite(value);
  return isInRange || allowsAnySize ? value : undefined;
}

function hexadecimalValue(digits: string, power: number): number {
  const [whole, fraction = ''] = digits.split('.');
  const mantissa = BigInt(`0x${whole}${fraction}`);
  const bitCount = mantissa.toString(2).length;
  const exponent = power - 4 * fraction.length;
  const droppedBits = Math.max(0, bitCount - 53, -1074 - exponent);
  if (mantissa === 0n || droppedBits > bitCount) return 0;
  const unit = 1n << BigInt(droppedBits);
  const floor = mantissa / unit;
  const roundsUp = 2n * (mantissa % unit) + (floor % 2n) > unit;
  return Number(roundsUp ? floor + 1n : floor) * 2 ** (exponent + droppedBits);
}

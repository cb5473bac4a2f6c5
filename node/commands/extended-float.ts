// The 80-bit floats that Redis adds in INCRBYFLOAT. With doubles, 0.1 + 0.2 would be stored as 0.30000000000000004.
import { type Span, textOf } from '../../protocol/bytes.ts';

/** `mantissa` x 2^`exponent`, with at most 64 bits of mantissa. */
interface Finite {
  readonly mantissa: bigint;
  readonly exponent: number;
}

export type Extended = Finite | 'infinite';

const MANTISSA_BITS = 64;
const MAX_EXPONENT = 16384;
const MIN_EXPONENT = -16445;
const MAX_TEXT_BYTES = 5 * 1024;
/** Past this power of ten or two, no text of the allowed length is in range. */
const MAX_POWER = 40_000;
const DECIMALS = 17;
const ZERO: Finite = { mantissa: 0n, exponent: 0 };

const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;
const HEXADECIMAL = /^([+-]?)0x(?=\.?[\da-f])([\da-f]*)(?:\.([\da-f]*))?(?:p([+-]?\d+))?$/i;

const magnitudeOf = (value: bigint): bigint => (value < 0n ? -value : value);

function bitLength(value: bigint): number {
  const digits = magnitudeOf(value).toString(16);
  return 4 * digits.length + 28 - Math.clz32(Number.parseInt(digits[0], 16));
}

/** `numerator` / `denominator` / 2^`exponent`, to the nearest integer, with ties to even. */
function scaled(numerator: bigint, denominator: bigint, exponent: number): bigint {
  const top = magnitudeOf(numerator) << BigInt(Math.max(0, -exponent));
  const bottom = denominator << BigInt(Math.max(0, exponent));
  const twiceRest = 2n * (top % bottom);
  const floor = top / bottom;
  const nearest = twiceRest > bottom || (twiceRest === bottom && floor % 2n === 1n) ? floor + 1n : floor;
  return numerator < 0n ? -nearest : nearest;
}

/** The float nearest to `numerator` / `denominator` x 2^`shift`; undefined if that is too large. */
function nearest(numerator: bigint, denominator: bigint, shift: number): Finite | undefined {
  if (numerator === 0n) return ZERO;
  let exponent = Math.max(MIN_EXPONENT, bitLength(numerator) - bitLength(denominator) + shift - MANTISSA_BITS);
  let mantissa = scaled(numerator, denominator, exponent - shift);
  if (bitLength(mantissa) > MANTISSA_BITS) mantissa = scaled(numerator, denominator, ++exponent - shift);
  return bitLength(mantissa) + exponent > MAX_EXPONENT ? undefined : { mantissa, exponent };
}

/** Reads what C's `strtold` reads, except NaN and numbers that are out of range. */
export function parseExtended(span: Span): Extended | undefined {
  if (span.end - span.start >= MAX_TEXT_BYTES) return undefined;
  const text = textOf(span);
  if (/^[+-]?inf(inity)?$/i.test(text)) return 'infinite';
  const hexadecimal = HEXADECIMAL.exec(text);
  const [matched, sign, whole, fraction = '', power = '0'] = hexadecimal ?? DECIMAL.exec(text) ?? [];
  if (matched === undefined) return undefined;
  const digits = BigInt(`${hexadecimal ? '0x' : ''}0${whole}${fraction}`) * (sign === '-' ? -1n : 1n);
  if (digits === 0n) return ZERO;
  const exponent = Number(power) - fraction.length * (hexadecimal ? 4 : 1);
  if (Math.abs(exponent) > MAX_POWER) return undefined;
  const tens = (count: number): bigint => 10n ** BigInt(Math.max(0, count));
  const value = hexadecimal ? nearest(digits, 1n, exponent) : nearest(digits * tens(exponent), tens(-exponent), 0);
  return value?.mantissa === 0n ? undefined : value;
}

/** Undefined if the sum is not finite. */
export function addExtended(left: Extended, right: Extended): Finite | undefined {
  if (left === 'infinite' || right === 'infinite') return undefined;
  const exponent = Math.min(left.exponent, right.exponent);
  const aligned = (value: Finite): bigint => value.mantissa << BigInt(value.exponent - exponent);
  return nearest(aligned(left) + aligned(right), 1n, exponent);
}

/** Seventeen decimals, less the trailing zeros, and never an exponent. */
export function formatExtended({ mantissa, exponent }: Finite): string {
  const units = scaled(mantissa * 10n ** BigInt(DECIMALS), 1n, -exponent);
  const digits = `${magnitudeOf(units)}`.padStart(DECIMALS + 1, '0');
  const fraction = digits.slice(-DECIMALS).replace(/0+$/, '');
  return `${units < 0n ? '-' : ''}${digits.slice(0, -DECIMALS)}${fraction && `.${fraction}`}`;
}

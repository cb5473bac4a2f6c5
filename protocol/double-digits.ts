// The decimal digits that Redis gives a double. It uses Loitsch's Grisu2, which for about one number in a thousand
// gives other digits than JavaScript does, such as sixteen nines for 1e23.

/** `high` x 10^8 + `low`, times 10^`exponent`. */
export interface Decimal {
  readonly high: number;
  readonly low: number;
  readonly exponent: number;
}

export const LOW_LIMIT = 1e8;
/** The powers of ten that a double holds exactly. */
export const TENS = Float64Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));

const LOG10_OF_2 = Math.log10(2);
/** Grisu2's rounding errors stay well within this share of a gap. */
const DOUBT = 0.01;
const bits = new DataView(new ArrayBuffer(8));

/** For a finite number above zero. */
export function decimalOf(value: number): Decimal {
  return clearCutDecimalOf(value) ?? grisu2(value);
}

/** What rounding took from `left * right`, by Dekker's method. */
function productError(left: number, right: number): number {
  const leftSpread = 134_217_729 * left;
  const rightSpread = 134_217_729 * right;
  const leftHigh = leftSpread - (leftSpread - left);
  const rightHigh = rightSpread - (rightSpread - right);
  const leftLow = left - leftHigh;
  const rightLow = right - rightHigh;
  return leftHigh * rightHigh - left * right + leftHigh * rightLow + leftLow * rightHigh + leftLow * rightLow;
}

/** The shortest and nearest decimal, which is Grisu2's too unless it is a close call. This needs no bigint. */
function clearCutDecimalOf(value: number): Decimal | undefined {
  if (value < 1e-5 || value >= 1e16) return undefined;
  bits.setFloat64(0, value);
  const biasedExponent = bits.getInt32(0) >>> 20;
  const isPowerOfTwo = bits.getInt32(0) << 12 === 0 && bits.getInt32(4) === 0;
  let power = 16 - Math.floor((biasedExponent - 1023) * LOG10_OF_2);
  if (value * TENS[power] >= 1e17) power--;
  const scale = TENS[power];
  bits.setInt32(0, (biasedExponent - 53) << 20);
  bits.setInt32(4, 0);
  // With seventeen digits before the point, whatever reads back as this value is less than twelve away.
  const gap = bits.getFloat64(0) * scale;
  const doubt = DOUBT * gap;
  const high = Math.floor((value * scale) / LOW_LIMIT);
  const exact = value * scale - high * LOW_LIMIT + productError(value, scale);
  for (let step = 100; step >= 1; step /= 10) {
    const low = Math.round(exact / step) * step;
    const distance = Math.abs(low - exact);
    if (distance > gap + doubt) continue;
    if (distance > Math.min(isPowerOfTwo ? gap / 2 : gap, step / 2) - doubt) return undefined;
    const carry = Math.floor(low / LOW_LIMIT);
    return { high: high + carry, low: low - carry * LOW_LIMIT, exponent: -power };
  }
  return undefined;
}

/** 10^`decimal`, as 64 bits times 2^`binary`. */
interface Scale {
  readonly mantissa: bigint;
  readonly binary: number;
  readonly decimal: number;
}

const bitLength = (value: bigint): number => value.toString(2).length;
const scales: Scale[] = [];

/** Every eighth power of ten from 10^-348. */
function scaleAt(index: number): Scale {
  if (scales[index] === undefined) {
    const decimal = 8 * index - 348;
    const tens = 10n ** BigInt(Math.abs(decimal));
    const binary = decimal > 0 ? bitLength(tens) - 64 : -bitLength(tens) - 63;
    const doubled = decimal > 0 ? tens << BigInt(1 - binary) : (1n << BigInt(1 - binary)) / tens;
    scales[index] = { mantissa: (doubled + 1n) >> 1n, binary, decimal };
  }
  return scales[index];
}

/** One that leaves from 32 to 60 of 64 bits after the point. Where two would, this is the one that Redis takes. */
function scaleFor(binary: number): Scale {
  let index = Math.trunc((Math.trunc(-(binary + 87) * LOG10_OF_2) + 348) / 8);
  while (binary + scaleAt(index).binary + 64 < -60) index++;
  while (binary + scaleAt(index).binary + 64 > -32) index--;
  return scaleAt(index);
}

function grisu2(value: number): Decimal {
  bits.setFloat64(0, value);
  const biasedExponent = bits.getInt32(0) >>> 20;
  const fraction = BigInt.asUintN(52, bits.getBigUint64(0));
  const quarters = 4n * (biasedExponent > 0 ? fraction + (1n << 52n) : fraction);
  const shift = 64 - bitLength(quarters);
  const binary = Math.max(biasedExponent, 1) - 1077 - shift;
  const scale = scaleFor(binary);
  const scaled = (number: bigint): bigint => ((number << BigInt(shift)) * scale.mantissa + (1n << 63n)) >> 64n;
  // All between these bounds reads back as the value, whichever way the products were rounded.
  let top = scaled(quarters + 2n) - 1n;
  let bottom = scaled(quarters - (fraction === 0n ? 1n : 2n)) + 1n;
  let middle = scaled(quarters);

  let unit = 1_000_000_000n << BigInt(-(binary + scale.binary + 64));
  let place = 9;
  for (; top % unit > top - bottom - (place < 0 ? 1n : 0n); place--) {
    if (place > 0) unit /= 10n;
    else [top, bottom, middle] = [10n * top, 10n * bottom, 10n * middle];
  }
  let digits = top / unit;
  while ((digits - 1n) * unit >= bottom && (2n * digits - 1n) * unit > 2n * middle) digits--;
  const limit = BigInt(LOW_LIMIT);
  return { high: Number(digits / limit), low: Number(digits % limit), exponent: place - scale.decimal };
}

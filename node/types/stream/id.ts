// The ID of a stream's entry: two unsigned 64-bit numbers, kept as 32-bit halves so that no bigint is needed.
import { type Block, type Span, textOf } from '../../../protocol/bytes.ts';
import { writeInt64 } from '../../../protocol/integer.ts';

/** Stored big-endian, as Redis's payloads have it. */
export const ID_BYTES = 16;
export const LONGEST_ID_TEXT = 41;

const HALF = 2 ** 32;
const BILLION = 1e9;
/** With a high half up to this, the whole is exact as a double. */
const EXACT_HIGH = 2 ** 21 - 1;
const EXACT_DIGITS = 15;
const [ZERO, DASH] = Buffer.from('0-');

const wholeOf = (high: number, low: number): number => (high >>> 0) * HALF + (low >>> 0);
const exactOf = (high: number, low: number): bigint => (BigInt(high >>> 0) << 32n) | BigInt(low >>> 0);
const highOf = (value: number | bigint): number =>
  typeof value === 'number' ? (value / HALF) | 0 : Number(BigInt.asIntN(32, value >> 32n));
const lowOf = (value: number | bigint): number =>
  typeof value === 'number' ? value | 0 : Number(BigInt.asIntN(32, value));
const order = (one: number, other: number): number => (one >>> 0 < other >>> 0 ? -1 : 1);

export class StreamId {
  readonly msHigh: number;
  readonly msLow: number;
  readonly sequenceHigh: number;
  readonly sequenceLow: number;

  constructor(msHigh: number, msLow: number, sequenceHigh: number, sequenceLow: number) {
    this.msHigh = msHigh | 0;
    this.msLow = msLow | 0;
    this.sequenceHigh = sequenceHigh | 0;
    this.sequenceLow = sequenceLow | 0;
  }

  static of(ms: number | bigint, sequence: number | bigint): StreamId {
    return new StreamId(highOf(ms), lowOf(ms), highOf(sequence), lowOf(sequence));
  }

  static at(view: DataView, at: number): StreamId {
    return new StreamId(view.getInt32(at), view.getInt32(at + 4), view.getInt32(at + 8), view.getInt32(at + 12));
  }

  get isZero(): boolean {
    return (this.msHigh | this.msLow | this.sequenceHigh | this.sequenceLow) === 0;
  }

  get exactMs(): bigint {
    return exactOf(this.msHigh, this.msLow);
  }

  get exactSequence(): bigint {
    return exactOf(this.sequenceHigh, this.sequenceLow);
  }

  /** Rounded beyond 2^53. */
  get sequence(): number {
    return wholeOf(this.sequenceHigh, this.sequenceLow);
  }

  /** Rounded beyond 2^53, and negative if the other is later. */
  msSince(other: StreamId): number {
    return ((this.msHigh >>> 0) - (other.msHigh >>> 0)) * HALF + ((this.msLow >>> 0) - (other.msLow >>> 0));
  }

  /** Both numbers are below 2^31. */
  later(addedMs: number, sequence: number): StreamId {
    const low = (this.msLow >>> 0) + addedMs;
    return new StreamId(low < HALF ? this.msHigh : this.msHigh + 1, low, 0, sequence);
  }

  compare(other: StreamId): number {
    if (this.msHigh !== other.msHigh) return order(this.msHigh, other.msHigh);
    if (this.msLow !== other.msLow) return order(this.msLow, other.msLow);
    if (this.sequenceHigh !== other.sequenceHigh) return order(this.sequenceHigh, other.sequenceHigh);
    return this.sequenceLow === other.sequenceLow ? 0 : order(this.sequenceLow, other.sequenceLow);
  }

  /** Undefined after the greatest. */
  next(): StreamId | undefined {
    const { msHigh, msLow, sequenceHigh, sequenceLow } = this;
    if (sequenceLow !== -1) return new StreamId(msHigh, msLow, sequenceHigh, sequenceLow + 1);
    if (sequenceHigh !== -1) return new StreamId(msHigh, msLow, sequenceHigh + 1, 0);
    if (msLow !== -1) return new StreamId(msHigh, msLow + 1, 0, 0);
    return msHigh === -1 ? undefined : new StreamId(msHigh + 1, 0, 0, 0);
  }

  /** Undefined before 0-0. */
  previous(): StreamId | undefined {
    const { msHigh, msLow, sequenceHigh, sequenceLow } = this;
    if (sequenceLow !== 0) return new StreamId(msHigh, msLow, sequenceHigh, sequenceLow - 1);
    if (sequenceHigh !== 0) return new StreamId(msHigh, msLow, sequenceHigh - 1, -1);
    if (msLow !== 0) return new StreamId(msHigh, msLow - 1, -1, -1);
    return msHigh === 0 ? undefined : new StreamId(msHigh - 1, -1, -1, -1);
  }

  write(view: DataView, at: number): void {
    view.setInt32(at, this.msHigh);
    view.setInt32(at + 4, this.msLow);
    view.setInt32(at + 8, this.sequenceHigh);
    view.setInt32(at + 12, this.sequenceLow);
  }

  /** Returns where it ends. */
  writeText({ bytes }: Block, at: number): number {
    const dashAt = writeDigits(bytes, at, this.msHigh, this.msLow);
    bytes[dashAt] = DASH;
    return writeDigits(bytes, dashAt + 1, this.sequenceHigh, this.sequenceLow);
  }
}

export const ZERO_ID = new StreamId(0, 0, 0, 0);
export const GREATEST_ID = new StreamId(-1, -1, -1, -1);

function writeDigits(bytes: Buffer, at: number, high: number, low: number): number {
  if (high >>> 0 > EXACT_HIGH) return writeInt64(bytes, at, exactOf(high, low));
  const whole = wholeOf(high, low);
  if (whole < BILLION) return writeInt64(bytes, at, low);
  const billions = Math.floor(whole / BILLION) | 0;
  const end = writeInt64(bytes, at, billions) + 9;
  let rest = (whole - billions * BILLION) | 0;
  for (let place = end - 1; place >= end - 9; place--) {
    const tenth = (rest / 10) | 0;
    bytes[place] = ZERO + rest - tenth * 10;
    rest = tenth;
  }
  return end;
}

/** One of an ID's two numbers. Redis takes what C's `strtoull` does, except a plain negative 64-bit integer. */
export function parseIdNumber(span: Span): number | bigint | undefined {
  const { block, start, end } = span;
  let value = 0;
  let at = start;
  for (; at < end && block.bytes[at] >= ZERO && block.bytes[at] <= ZERO + 9; at++) {
    value = value * 10 + block.bytes[at] - ZERO;
  }
  if (at === end && end > start && end - start <= EXACT_DIGITS) return value;
  const [, spaces, sign, digits] = /^([ \t-\r]*)([+-]?)(\d+)$/.exec(textOf(span)) ?? [];
  if (digits === undefined || BigInt(digits) >= 2n ** 64n) return undefined;
  if (sign !== '-') return BigInt(digits);
  const isPlain = spaces === '' && digits[0] !== '0' && BigInt(digits) <= 2n ** 63n;
  return isPlain ? undefined : BigInt.asUintN(64, -BigInt(digits));
}

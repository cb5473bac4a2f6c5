// MurmurHash64A, which the stored forms of HyperLogLogs and Bloom filters depend on. It works in 32-bit halves, because
// bigint arithmetic allocates.
import type { Span } from '../../protocol/bytes.ts';

export const FACTOR_HIGH = 0xc6a4a793 | 0;
export const FACTOR_LOW = 0x5bd1e995;
/** A right shift by 47 moves the high half this far down into the low one. */
const FOLD_BITS = 15;

const lowOfProduct = (low: number): number => Math.imul(low, FACTOR_LOW);

/** The rounded product of the low halves is near enough to give the carry exactly, once its low word is taken off. */
function highOfProduct(high: number, low: number): number {
  const carry = Math.floor(((low >>> 0) * FACTOR_LOW - (lowOfProduct(low) >>> 0)) / 2 ** 32 + 0.5);
  return (Math.imul(high, FACTOR_LOW) + Math.imul(low, FACTOR_HIGH) + carry) | 0;
}

/** Puts the low half at `out[at]`, and the high one after it. */
export function murmur64(span: Span, seedHigh: number, seedLow: number, out: Int32Array, at: number): void {
  const { view } = span.block;
  const length = span.end - span.start;
  const tailAt = span.end - (length & 7);
  let high = seedHigh ^ highOfProduct(0, length);
  let low = seedLow ^ lowOfProduct(length);
  for (let from = span.start; from < span.end; from += 8) {
    if (from < tailAt) {
      const first = view.getInt32(from, true);
      const wordHigh = highOfProduct(view.getInt32(from + 4, true), first);
      const wordLow = lowOfProduct(first) ^ (wordHigh >>> FOLD_BITS);
      high ^= highOfProduct(wordHigh, wordLow);
      low ^= lowOfProduct(wordLow);
    } else {
      for (let index = 0; from + index < span.end; index++) {
        if (index < 4) low ^= view.getUint8(from + index) << (8 * index);
        else high ^= view.getUint8(from + index) << (8 * (index - 4));
      }
    }
    high = highOfProduct(high, low);
    low = lowOfProduct(low);
  }
  low ^= high >>> FOLD_BITS;
  high = highOfProduct(high, low);
  out[at] = lowOfProduct(low) ^ (high >>> FOLD_BITS);
  out[at + 1] = high;
}

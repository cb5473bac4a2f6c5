// How an element picks a register and a value, and how many elements the registers suggest. The estimator is the one in
// Otmar Ertl, "New cardinality estimation algorithms for HyperLogLog sketches" (2017).
import type { Span } from '../../../protocol/bytes.ts';
import { murmur64 } from '../murmur.ts';
import { forEachSet, REGISTER_COUNT } from './registers.ts';

const SEED = 0xadc83b19 | 0;
const INDEX_BITS = 14;
const RANK_BITS = 64 - INDEX_BITS;
/** How many registers have each value. */
const histogram = new Int32Array(64);
const hash = new Int32Array(2);

const trailingZeros = (word: number): number => 31 - Math.clz32(word & -word);

export const indexOf = (observation: number): number => observation & (REGISTER_COUNT - 1);
export const rankOf = (observation: number): number => observation >>> INDEX_BITS;

/** The element's register, and the value that it must be raised to, in one number. */
export function observationOf(element: Span): number {
  murmur64(element, 0, SEED, hash, 0);
  const [low, high] = [hash[0] >>> INDEX_BITS, hash[1]];
  const zeros = low !== 0 ? trailingZeros(low) : high !== 0 ? 32 - INDEX_BITS + trailingZeros(high) : RANK_BITS;
  return (zeros + 1) * REGISTER_COUNT + (hash[0] & (REGISTER_COUNT - 1));
}

function sigma(share: number): number {
  if (share === 1) return Number.POSITIVE_INFINITY;
  let sum = share;
  for (let power = share * share, weight = 1; sum + power * weight !== sum; power *= power, weight *= 2)
    sum += power * weight;
  return sum;
}

function tau(share: number): number {
  if (share === 0 || share === 1) return 0;
  let sum = 1 - share;
  for (let root = Math.sqrt(share), weight = 0.5; ; root = Math.sqrt(root), weight /= 2) {
    const next = sum - (1 - root) ** 2 * weight;
    if (next === sum) return sum / 3;
    sum = next;
  }
}

export function estimateOfRegisters(registers: Uint8Array): number {
  histogram.fill(0);
  for (let index = 0; index < REGISTER_COUNT; index++) histogram[registers[index]]++;
  return estimate();
}

function tally(_: number, value: number): void {
  histogram[0]--;
  histogram[value]++;
}

export function estimateOf(sketch: Span): number {
  histogram.fill(0)[0] = REGISTER_COUNT;
  forEachSet(sketch, tally);
  return estimate();
}

/** Below 2^63, however the registers were forged. */
function estimate(): number {
  let sum = REGISTER_COUNT * tau(1 - histogram[RANK_BITS + 1] / REGISTER_COUNT);
  for (let value = RANK_BITS; value >= 1; value--) sum = (sum + histogram[value]) / 2;
  sum += REGISTER_COUNT * sigma(histogram[0] / REGISTER_COUNT);
  return Math.min(Math.round(((0.5 / Math.LN2) * REGISTER_COUNT * REGISTER_COUNT) / sum), 2 ** 63 - 1024);
}

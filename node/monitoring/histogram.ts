// The spread of one command's times, to within a sixteenth of each.

const TICKS_PER_MICROSECOND = 16;
/** Each doubling of time is cut into 2 ** STEP_BITS buckets. */
const STEP_BITS = 4;
const STEPS = 1 << STEP_BITS;
/** A little over two minutes. Longer times count as this. */
const MAX_TICKS = 2 ** 31 - 1;

function bucketOf(ticks: number): number {
  const shift = Math.max(0, 31 - STEP_BITS - Math.clz32(ticks));
  return (shift << STEP_BITS) + (ticks >>> shift);
}

function endOf(bucket: number): number {
  const shift = Math.max(0, (bucket >> STEP_BITS) - 1);
  return ((bucket - shift * STEPS + 1) * 2 ** shift) / TICKS_PER_MICROSECOND;
}

export class Histogram {
  total = 0;
  readonly #counts = new Float64Array(bucketOf(MAX_TICKS) + 1);

  add(microseconds: number, count: number): void {
    this.#counts[bucketOf(Math.min(microseconds * TICKS_PER_MICROSECOND, MAX_TICKS) | 0)] += count;
    this.total += count;
  }

  /** The microseconds within which this share of the calls ended. */
  percentile(percent: number): number {
    const wanted = Math.max(1, Math.round((this.total * percent) / 100));
    let seen = 0;
    return endOf(
      this.#counts.findIndex((count) => {
        seen += count;
        return seen >= wanted;
      }),
    );
  }

  /** For each power of two of microseconds that adds any, how many calls ended within it. */
  cumulative(): Map<number, number> {
    const within = new Map<number, number>();
    let seen = 0;
    for (const [bucket, count] of this.#counts.entries()) {
      seen += count;
      if (count > 0) within.set(2 ** Math.max(0, Math.ceil(Math.log2(endOf(bucket)))), seen);
    }
    return within;
  }
}

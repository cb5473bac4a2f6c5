// Which keys `allkeys-lru2` evicts from: those seen once, twice, or more often. Lower levels go first, but keep a
// little of the memory, or no new key could stay long enough to be seen again.
import { LEVEL_COUNT, type Usage } from '../engine/usage.ts';
import type { Sample } from './victims.ts';

/** A level is evicted from while it and those below it hold this share of the memory. */
const KEPT_SHARES = [0.1, 0.3, 0];
/** Shares are averaged over up to this many samples, since one may miss the few keys that hold much. */
const AVERAGED_SAMPLES = 16;

export class Levels {
  /** By level, in recent samples. */
  readonly #bytes = new Float64Array(LEVEL_COUNT);

  /** Keeps the keys of the level that should shrink. `coverage` is the share of all keys that is in the samples. */
  narrow(samples: readonly Sample[], coverage: number, usage: Usage): Sample[] {
    const bytes = this.#bytes;
    const kept = Math.max(0, 1 - Math.max(coverage, 1 / AVERAGED_SAMPLES));
    for (let level = 0; level < LEVEL_COUNT; level++) bytes[level] *= kept;
    for (const { database, refs } of samples) {
      const { store } = database;
      for (const ref of refs) bytes[usage.levelOf(store.records.usageOf(ref))] += store.bytesOf(ref);
    }
    const totalBytes = bytes.reduce((sum, part) => sum + part);
    let level = 0;
    for (let lowerBytes = bytes[0]; lowerBytes < KEPT_SHARES[level] * totalBytes; ) lowerBytes += bytes[++level];
    return samples.map(({ database, refs }) => ({
      database,
      refs: refs.filter((ref) => usage.levelOf(database.store.records.usageOf(ref)) === level),
    }));
  }
}

// Chooses the keys to evict. Nothing keeps keys in order of use: a hand goes round the index, and the least valuable
// of each few hundred keys that it passes are next to go.
import type { Ref } from '../engine/arena.ts';
import type { Database } from '../engine/database.ts';
import type { Key } from '../engine/key.ts';
import { DATABASE_COUNT, type Keyspace } from '../engine/keyspace.ts';
import type { Cursor } from '../engine/records.ts';
import type { Use } from '../engine/usage.ts';
import { Levels } from './levels.ts';

const SAMPLE_KEYS = 320;
/** With fewer, the keys ahead of the hand would be much denser than those behind it, and crowd their tables. */
const MIN_KEYS_PER_VICTIM = 8;
/** Saving more than this in one go would hold up the clients. */
const LARGE_VALUE_BYTES = 128 * 1024;
/** Longer than any idle time. */
const FREQUENCY_WEIGHT_MS = 2 ** 40;

/** `held-up` is by a snapshot, which is saving the key in pieces. */
export type Progress = 'evicted' | 'searched' | 'held-up' | 'exhausted';

export interface Sample {
  readonly database: Database;
  readonly refs: Ref[];
}

interface Choice {
  readonly database: Database;
  readonly key: Key;
  readonly ref: Ref;
  readonly use: Use;
  readonly deadline: number;
}

interface Ranked {
  readonly database: Database;
  readonly ref: Ref;
  readonly worth: number;
}

export class Victims {
  readonly #keyspace: Keyspace;
  readonly #hands: Cursor[] = new Array(DATABASE_COUNT).fill(0);
  readonly #levels = new Levels();
  #isVolatile = false;
  /** How much a key is worth keeping. Absent where nothing may be evicted. */
  #worthOf: ((use: Use, deadline: number) => number) | undefined;
  /** The last is the next to go. */
  #chosen: Choice[] = [];

  constructor(keyspace: Keyspace) {
    this.#keyspace = keyspace;
    this.settingsChanged();
  }

  /** The keys that the policy could evict. */
  get count(): number {
    if (this.#worthOf === undefined) return 0;
    let count = 0;
    for (const database of this.#keyspace.databases) count += this.#countIn(database);
    return count;
  }

  settingsChanged(): void {
    const { settings, usage } = this.#keyspace;
    const [scope, order] = settings.maxmemoryPolicy.split('-');
    const byRecency = (use: Use): number => -usage.idleMsOf(use);
    const orders: Record<string, (use: Use, deadline: number) => number> = {
      lru: byRecency,
      lru2: byRecency,
      lfu: (use) => usage.frequencyOf(use) * FREQUENCY_WEIGHT_MS + byRecency(use),
      ttl: (_, deadline) => deadline,
      random: () => Math.random(),
    };
    this.#isVolatile = scope === 'volatile';
    this.#worthOf = orders[order];
    this.forget();
  }

  /** Choices go stale, and keep their pages from being freed. */
  forget(): void {
    this.#chosen = [];
  }

  /** Evicts a key, or else looks for some, which takes a fraction of a millisecond. */
  evictNext(): Progress {
    const choice = this.#take();
    if (choice === undefined) {
      if (this.count === 0) return 'exhausted';
      this.#choose();
      return 'searched';
    }
    const { database, key, use } = choice;
    const { usage } = this.#keyspace;
    if (database.store.isBeingSaved(key)) return 'held-up';
    usage.ghosts?.add(key.hash, usage.levelOf(use));
    database.evict(key);
    return 'evicted';
  }

  /** The next that has not been used or changed since it was chosen. */
  #take(): Choice | undefined {
    for (let choice = this.#chosen.pop(); choice !== undefined; choice = this.#chosen.pop()) {
      const { database, key, ref, use, deadline } = choice;
      const { records } = database.store;
      const isThere =
        records.arena.blockOf(ref) === key.block && records.holds(key, ref) && !records.isHidden(key.slot);
      if (isThere && records.usageOf(ref) === use && records.deadlineOf(ref) === deadline) return choice;
    }
    return undefined;
  }

  /** It may choose none this time, but while `count` is positive it soon will. */
  #choose(): void {
    const { databases, settings, usage } = this.#keyspace;
    const { count } = this;
    let samples = databases
      .filter((database) => this.#countIn(database) > 0)
      .map((database) => this.#sample(database, Math.ceil((SAMPLE_KEYS * this.#countIn(database)) / count)));
    let wanted = sizeOf(samples) / Math.max(MIN_KEYS_PER_VICTIM, 2 * settings.maxmemorySamples);
    if (usage.ghosts !== undefined) {
      usage.ghosts.fit(count);
      samples = this.#levels.narrow(samples, sizeOf(samples) / count, usage);
      wanted = Math.min(wanted, sizeOf(samples) / 2);
    }
    this.#chosen = this.#leastValuable(samples, Math.ceil(wanted)).map(({ database, ref }) => {
      const { records } = database.store;
      return { database, key: records.keyOf(ref), use: records.usageOf(ref), ref, deadline: records.deadlineOf(ref) };
    });
  }

  #countIn({ store: { records } }: Database): number {
    return this.#isVolatile ? records.shownExpiringCount : records.shownCount;
  }

  #sample(database: Database, share: number): Sample {
    const { index, store } = database;
    const count = this.#countIn(database);
    const refs: Ref[] = [];
    const collect = (from: Cursor, wanted: number): Cursor =>
      this.#isVolatile ? database.collectExpiring(from, wanted, refs) : store.records.collect(from, wanted, refs);
    const wanted = Math.min(share, count);
    const from = this.#hands[index];
    this.#hands[index] = collect(from, wanted);
    if (from !== 0 && this.#hands[index] === 0 && refs.length < wanted)
      this.#hands[index] = collect(0, wanted - refs.length);
    return { database, refs };
  }

  /** The most valuable of them comes first. */
  #leastValuable(samples: readonly Sample[], wanted: number): Ranked[] {
    const worthOf = this.#worthOf as (use: Use, deadline: number) => number;
    const least: Ranked[] = [];
    for (const { database, refs } of samples) {
      const { store } = database;
      for (const ref of refs) {
        const isCostly = store.awaitsSaving(ref) && store.bytesOf(ref) > LARGE_VALUE_BYTES;
        const deadline = this.#isVolatile ? store.records.deadlineOf(ref) : 0;
        const worth = isCostly ? Number.POSITIVE_INFINITY : worthOf(store.records.usageOf(ref), deadline);
        if (least.length === wanted && worth >= least[wanted - 1].worth) continue;
        let at = Math.min(least.length, wanted - 1);
        for (; at > 0 && least[at - 1].worth > worth; at--) least[at] = least[at - 1];
        least[at] = { database, ref, worth };
      }
    }
    return least.reverse();
  }
}

function sizeOf(samples: readonly Sample[]): number {
  return samples.reduce((sum, { refs }) => sum + refs.length, 0);
}

// Reclaims expired keys that no command touches, in slices short enough that clients do not notice.
import type { Ref } from './arena.ts';
import { DATABASE_COUNT, type Keyspace } from './keyspace.ts';

const SLICE_MS = 1;
const STEP_KEYS = 512;
/** Below this share of expired keys, sweeping on would cost more than the memory that it frees is worth. */
const WORTHWHILE_SHARE = 0.1;

export class ExpirySweep {
  readonly #keyspace: Keyspace;
  #database = 0;
  #cursor = 0;

  constructor(keyspace: Keyspace) {
    this.#keyspace = keyspace;
  }

  /** Returns true if another slice should follow at once. */
  runSlice(): boolean {
    const keyspace = this.#keyspace;
    const endsAt = performance.now() + SLICE_MS;
    let examinedCount = 0;
    let expiredCount = 0;
    keyspace.tick();
    for (let finished = 0; finished < DATABASE_COUNT; ) {
      const database = keyspace.databases[this.#database];
      const { store } = database;
      const { records } = store;
      const refs: Ref[] = [];
      const { next, examined } =
        records.expiringCount === 0 && !store.hasPartDeadlines
          ? { next: 0, examined: 0 }
          : records.collectExpired(this.#cursor, keyspace.now, STEP_KEYS, refs, (ref) => database.dueAt(ref));
      for (const ref of refs) database.reclaimDue(ref);
      examinedCount += examined;
      expiredCount += refs.length;
      this.#cursor = next;
      if (next === 0) {
        this.#database = (this.#database + 1) % DATABASE_COUNT;
        finished++;
      }
      if (performance.now() >= endsAt) return expiredCount > WORTHWHILE_SHARE * examinedCount;
    }
    return false;
  }
}

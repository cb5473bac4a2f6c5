// Reclaims expired keys that no command touches, in slices short enough that clients do not notice.
import type { Ref } from './arena.ts';
import type { Database } from './database.ts';
import { DATABASE_COUNT, type Keyspace } from './keyspace.ts';

const SLICE_MS = 1;
const STEP_EFFORT = 128;
/** Above this share of expired keys among those looked at, a sweep goes on for as long as it takes. */
const WORTHWHILE_SHARE = 0.1;
/** Below it, this many slices follow each other, and then the sweep rests until it is next called. */
const LEAN_SLICES = 10;

export class ExpirySweep {
  readonly #keyspace: Keyspace;
  #database = 0;
  #cursor = 0;
  /** The databases to finish before the sweep may rest. */
  #unfinishedCount = 0;
  #leanSliceCount = 0;
  #examinedCount = 0;
  #dueCount = 0;
  /** Something that was due has been left for the next round. */
  #isBehind = false;

  constructor(keyspace: Keyspace) {
    this.#keyspace = keyspace;
  }

  /** Returns true if another slice should follow at once. */
  runSlice(): boolean {
    const endsAt = performance.now() + SLICE_MS;
    this.#keyspace.tick();
    this.#examinedCount = this.#dueCount = 0;
    if (this.#unfinishedCount === 0) this.#startRound();
    do this.#step(this.#keyspace.databases[this.#database], endsAt);
    while (this.#unfinishedCount > 0 && performance.now() < endsAt);
    const isWorthwhile = this.#dueCount > WORTHWHILE_SHARE * this.#examinedCount;
    if (this.#isBehind || (this.#unfinishedCount > 0 && (isWorthwhile || ++this.#leanSliceCount < LEAN_SLICES)))
      return true;
    this.#leanSliceCount = 0;
    return false;
  }

  #startRound(): void {
    this.#unfinishedCount = DATABASE_COUNT;
    this.#isBehind = false;
  }

  #step(database: Database, endsAt: number): void {
    const { records, hasPartDeadlines } = database.store;
    const { now } = database;
    const due: Ref[] = [];
    const visit = (ref: Ref): number => {
      const dueAt = database.dueAt(ref);
      this.#examinedCount++;
      if (dueAt >= now) return dueAt;
      due.push(ref);
      return Number.POSITIVE_INFINITY;
    };
    const hasDeadlines = records.expiringCount > 0 || hasPartDeadlines;
    this.#cursor = hasDeadlines ? records.sweep(this.#cursor, now, STEP_EFFORT, visit) : 0;
    this.#dueCount += due.length;
    for (const [index, ref] of due.entries()) {
      // The parts of one value can take much of a slice.
      const isLate = hasPartDeadlines && index > 0 && performance.now() >= endsAt;
      if (isLate) database.postpone(ref);
      if (isLate || database.reclaimDue(ref)) this.#isBehind = true;
    }
    if (this.#cursor !== 0) return;
    this.#database = (this.#database + 1) % DATABASE_COUNT;
    this.#unfinishedCount--;
  }
}

// The care that memory needs between commands, on masters and replicas alike.
import type { Keyspace } from '../engine/keyspace.ts';
import { Ageing } from './ageing.ts';
import { compactStep } from './compaction.ts';
import type { Eviction } from './eviction.ts';
import { Release } from './release.ts';

const SLICE_MS = 1;
/** Between slices, so that clients keep most of the thread. */
const BUSY_PAUSE_MS = 2;
const IDLE_PAUSE_MS = 100;

export class Upkeep {
  readonly release = new Release();
  readonly #keyspace: Keyspace;
  readonly #eviction: Eviction;
  readonly #ageing: Ageing;

  constructor(keyspace: Keyspace, eviction: Eviction) {
    this.#keyspace = keyspace;
    this.#eviction = eviction;
    this.#ageing = new Ageing(keyspace);
    setTimeout(() => this.#runSlice(), IDLE_PAUSE_MS).unref();
  }

  #runSlice(): void {
    const keyspace = this.#keyspace;
    const endsAt = performance.now() + SLICE_MS;
    keyspace.readClock();
    keyspace.notePeak();
    // A node may be over its limit with no write to show it: after loading, a promotion or a pause.
    this.#eviction.catchUpSoon();
    // What a snapshot holds cannot be collected yet.
    this.release.consider(keyspace.usedBytes + keyspace.spareBytes, keyspace.isSaving);
    let isBusy: boolean;
    do isBusy = compactStep(keyspace) || this.#ageing.step();
    while (isBusy && performance.now() < endsAt);
    setTimeout(() => this.#runSlice(), isBusy ? BUSY_PAUSE_MS : IDLE_PAUSE_MS).unref();
  }
}

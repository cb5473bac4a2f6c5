// Goes round all keys now and then to restate when each was last used, before its short clock wraps around.
import type { Ref } from '../engine/arena.ts';
import { DATABASE_COUNT, type Keyspace } from '../engine/keyspace.ts';
import { AGEING_INTERVAL_MS } from '../engine/usage.ts';

const STEP_KEYS = 512;

export class Ageing {
  readonly #keyspace: Keyspace;
  #dueAtMs = AGEING_INTERVAL_MS;
  #database = 0;
  #cursor = 0;

  constructor(keyspace: Keyspace) {
    this.#keyspace = keyspace;
  }

  /** False if no round is due. */
  step(): boolean {
    const { usage, stores } = this.#keyspace;
    if (usage.elapsedMs < this.#dueAtMs) return false;
    const { records } = stores[this.#database];
    const refs: Ref[] = [];
    this.#cursor = records.collect(this.#cursor, STEP_KEYS, refs);
    for (const ref of refs) records.setUse(ref, usage.aged(records.usageOf(ref)));
    if (this.#cursor !== 0) return true;
    this.#database = (this.#database + 1) % DATABASE_COUNT;
    if (this.#database === 0) this.#dueAtMs = usage.elapsedMs + AGEING_INTERVAL_MS;
    return true;
  }
}

// Writers of unique values that record which were acknowledged, and check afterwards that all of those are there.
import { expect } from 'vitest';
import type { Deployment } from '../harness/deployment.ts';
import { sleep, until } from '../harness/lab.ts';
import { type Application, type Library, withApplication } from './clients.ts';

/** With two shards, the first tag is on shard 0 and the second on shard 1. */
export const TAGS = ['{b}', '{a}'];
const PROGRESS_COUNT = 25;
const CHECK_COUNT = 1000;
const BACK_OFF_MS = 10;

let ledgerCount = 0;

export class Ledger {
  readonly #name = `ledger-${++ledgerCount}`;
  /** One list for each writer. A key's value is its own name. */
  readonly #acknowledged: string[][] = [];
  readonly #writers: Promise<void>[];
  #lastError: unknown;
  #stopped = false;

  constructor(application: Application) {
    this.#writers = [...TAGS, ...TAGS].map((tag, writer) => this.#write(application, `${tag}${this.#name}:${writer}`));
  }

  /** Resolves once every writer has had more writes acknowledged. */
  async progress(): Promise<void> {
    const goals = this.#acknowledged.map(({ length }) => length + PROGRESS_COUNT);
    await until('writes to go on', () => {
      if (this.#acknowledged.every(({ length }, writer) => length >= goals[writer])) return true;
      throw this.#lastError;
    });
  }

  stop(): Promise<unknown> {
    this.#stopped = true;
    return Promise.all(this.#writers);
  }

  async lostKeys(application: Application): Promise<string[]> {
    const lost: string[] = [];
    for (const all of this.#acknowledged) {
      for (let first = 0; first < all.length; first += CHECK_COUNT) {
        const keys = all.slice(first, first + CHECK_COUNT);
        const values = await application.getAll(keys);
        lost.push(...keys.filter((key, index) => values[index] !== key));
      }
    }
    return lost;
  }

  async #write(application: Application, prefix: string): Promise<void> {
    const keys: string[] = [];
    this.#acknowledged.push(keys);
    for (let count = 0; !this.#stopped; count++) {
      const key = `${prefix}:${count}`;
      try {
        await application.set(key, key);
        keys.push(key);
      } catch (error) {
        this.#lastError = error;
        await sleep(BACK_OFF_MS);
      }
    }
  }
}

/** Writes before, during and after the incident, and expects every acknowledged write to be there at the end. */
export function expectNoLoss(
  deployment: Deployment,
  incident: (ledger: Ledger) => Promise<unknown>,
  library: Library = 'ioredis',
): Promise<void> {
  return withApplication(deployment, library, async (application) => {
    const ledger = new Ledger(application);
    try {
      await ledger.progress();
      await incident(ledger);
      await ledger.progress();
      await ledger.stop();
    } finally {
      void ledger.stop();
    }
    expect(await ledger.lostKeys(application)).toEqual([]);
  });
}

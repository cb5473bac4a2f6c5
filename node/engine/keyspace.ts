// All of a node's data: its databases, the journal that they log to, and the time that deadlines are judged by.
import { Database } from './database.ts';
import { Journal } from './journal.ts';
import { SNAPSHOT_MARKS } from './record.ts';
import { Store } from './store.ts';

export const DATABASE_COUNT = 16;

export class Keyspace {
  readonly journal = new Journal();
  /** Flushing and swapping replace entries here, so a snapshot that holds the old stores is not disturbed. */
  readonly stores: Store[] = [];
  readonly databases: readonly Database[];
  /** Whether keys are indexed by slot, as in a sharded group. */
  slotted = false;
  /** Only a master deletes expired keys. Other nodes hide them, and wait for its log. */
  deletesExpired = false;
  readonly freeMarks = [...SNAPSHOT_MARKS];
  hitCount = 0;
  missCount = 0;
  expiredCount = 0;
  #now = 0;

  constructor(slotted: boolean) {
    this.databases = Array.from({ length: DATABASE_COUNT }, (_, index) => new Database(this, index));
    this.clear(slotted);
  }

  /** Unix milliseconds. It stands still until `tick`, so a key cannot expire halfway through a command. */
  get now(): number {
    if (this.#now === 0) this.#now = Date.now();
    return this.#now;
  }

  get keyCount(): number {
    return this.stores.reduce((sum, store) => sum + store.records.count, 0);
  }

  tick(): void {
    this.#now = 0;
  }

  /** Drops everything, and logs nothing. */
  clear(slotted: boolean): void {
    this.slotted = slotted;
    for (let index = 0; index < DATABASE_COUNT; index++) this.emptyStore(index);
  }

  emptyStore(index: number): void {
    this.stores[index] = new Store(this.slotted);
  }

  swapStores(one: number, other: number): void {
    [this.stores[one], this.stores[other]] = [this.stores[other], this.stores[one]];
  }
}

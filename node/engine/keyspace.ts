// All of a node's data: its databases, the journal that they log to, and the time that deadlines are judged by.
import { defaultsOf, type Settings } from '../../protocol/options.ts';
import { Database } from './database.ts';
import { Journal } from './journal.ts';
import type { Key } from './key.ts';
import { Libraries } from './libraries.ts';
import type { KeyObserver, NoticeListener } from './notices.ts';
import { SNAPSHOT_MARKS } from './record.ts';
import { Store } from './store.ts';
import { Usage } from './usage.ts';

export const DATABASE_COUNT = 16;
/** About what the journal's stamps and the empty databases take. */
export const EMPTY_KEYSPACE_BYTES = 48 * 1024;

export class Keyspace {
  /** CONFIG SET changes these in place. */
  readonly settings: Settings<'node'>;
  readonly journal = new Journal();
  readonly libraries = new Libraries();
  readonly usage: Usage;
  /** Flushing and swapping replace entries here, so a snapshot that holds the old stores is not disturbed. */
  readonly stores: Store[] = [];
  readonly databases: readonly Database[];
  /** Whether keys are indexed by slot, as in a sharded group. */
  slotted = false;
  /** Only a master deletes expired keys. Other nodes hide them, and wait for its log. */
  deletesExpired = false;
  /** The change that observers are hearing of is an expiry or an eviction, and no client's doing. */
  isReclaiming = false;
  readonly freeMarks = [...SNAPSHOT_MARKS];
  noticeListener: NoticeListener = { wantedClasses: 0, notice: () => {} };
  /** A snapshot is done with a big collection, so writes to it need wait no longer. */
  onValueSaved = (): void => {};
  hitCount = 0;
  missCount = 0;
  expiredCount = 0;
  evictedCount = 0;
  #shownSlots: Uint8Array | undefined;
  #peakBytes = 0;
  #now = 0;
  #observers: readonly KeyObserver[] = [];

  constructor(slotted: boolean, settings = defaultsOf('node')) {
    this.settings = settings;
    this.usage = new Usage(settings);
    this.databases = Array.from({ length: DATABASE_COUNT }, (_, index) => new Database(this, index));
    this.clear(slotted);
  }

  /** Unix milliseconds. It stands still until `tick`, so a key cannot expire halfway through a command. */
  get now(): number {
    if (this.#now === 0) this.readClock();
    return this.#now;
  }

  /** Whether looking a key up counts as a use of it. */
  get isTouching(): boolean {
    return this.usage.isTouching;
  }

  set isTouching(isTouching: boolean) {
    this.usage.isTouching = isTouching;
  }

  /** What `maxmemory` limits: keys, values and their index. */
  get usedBytes(): number {
    const { stores } = this;
    let bytes = EMPTY_KEYSPACE_BYTES + (this.usage.ghosts?.usedBytes ?? 0);
    for (let index = 0; index < DATABASE_COUNT; index++) {
      const { records } = stores[index];
      if (records.count > 0) bytes += stores[index].usedBytes + records.indexSize.bytes;
    }
    return bytes;
  }

  /** Freed cells and pages that are still held. */
  get spareBytes(): number {
    return this.stores.reduce((sum, store) => sum + store.records.arena.spareBytes, 0);
  }

  get keyCount(): number {
    return this.stores.reduce((sum, store) => sum + store.records.count, 0);
  }

  get isSaving(): boolean {
    return this.freeMarks.length < SNAPSHOT_MARKS.length;
  }

  /** An observer costs every write a call, so it observes only while some key interests it. */
  setObserving(observer: KeyObserver, isObserving: boolean): void {
    if (this.#observers.includes(observer) === isObserving) return;
    this.#observers = isObserving ? [...this.#observers, observer] : this.#observers.filter((one) => one !== observer);
  }

  noteChange(database: number, key: Key): void {
    const observers = this.#observers;
    for (let index = 0; index < observers.length; index++) observers[index].changed(database, key);
  }

  /** Returns the most that has been in use at any call. */
  notePeak(): number {
    this.#peakBytes = Math.max(this.#peakBytes, this.usedBytes);
    return this.#peakBytes;
  }

  tick(): void {
    this.#now = 0;
  }

  /** As `tick`, but at once, which also brings the times of use up to date. */
  readClock(): void {
    this.#now = Date.now();
    this.usage.advance(this.#now);
  }

  /** The keys of other slots are on their way in or out. Nothing lists, expires or evicts them. No mask shows all. */
  showSlots(mask: Uint8Array | undefined): void {
    this.#shownSlots = mask;
    for (const { records } of this.stores) records.show(mask);
  }

  /** Drops everything, and logs nothing. */
  clear(slotted: boolean): void {
    this.slotted = slotted;
    this.libraries.clear();
    for (let index = 0; index < DATABASE_COUNT; index++) this.emptyStore(index);
  }

  emptyStore(index: number): void {
    const store = new Store(this.slotted, this.usage);
    store.records.show(this.#shownSlots);
    this.#replaceStore(index, store);
  }

  swapStores(one: number, other: number): void {
    const [first, second] = [this.stores[one], this.stores[other]];
    this.#replaceStore(one, second);
    this.#replaceStore(other, first);
  }

  #replaceStore(index: number, store: Store): void {
    const before = this.stores[index];
    this.stores[index] = store;
    if (store !== before) for (const observer of this.#observers) observer.replaced(index, before, store);
  }
}

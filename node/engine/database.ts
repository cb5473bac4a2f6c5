// One database as commands see it: expired keys are gone, types are checked, and every change is logged.
import { Slice, type Span } from '../../protocol/bytes.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import { NO_REF, type Ref } from './arena.ts';
import { Entry } from './entry.ts';
import type { Journal } from './journal.ts';
import { Key, MAX_KEY_BYTES } from './key.ts';
import type { Keyspace } from './keyspace.ts';
import { Notice } from './notices.ts';
import { NO_OPERANDS, type OperandWriter } from './operands.ts';
import { NO_DEADLINE, STRING, TYPE_NAMES } from './record.ts';
import type { Cursor } from './records.ts';
import type { Store } from './store.ts';
import type { GivenUsage } from './usage.ts';
import { VALUE_TYPES } from './value-types.ts';

/** The most records and tables that one search for keys with deadlines looks at. */
const SEARCH_EFFORT = 4096;
const SEARCH_STEP = 64;

export class Database {
  readonly index: number;
  readonly #keyspace: Keyspace;
  readonly #journal: Journal;

  constructor(keyspace: Keyspace, index: number) {
    this.index = index;
    this.#keyspace = keyspace;
    this.#journal = keyspace.journal;
  }

  get store(): Store {
    return this.#keyspace.stores[this.index];
  }

  get size(): number {
    return this.store.records.shownCount;
  }

  get now(): number {
    return this.#keyspace.now;
  }

  /** For a name that is no argument of the command. */
  keyOf({ block, start, end }: Span): Key {
    if (end - start > MAX_KEY_BYTES) throw refusals.keyTooLong;
    return Key.at(block, start, end, this.#keyspace.slotted);
  }

  /** Announces a keyspace event. Commands do this themselves, in Redis's order. */
  notify(noticeClass: number, event: string, key: Key): void {
    const listener = this.#keyspace.noticeListener;
    if (listener.wantedClasses & noticeClass) listener.notice(event, this.index, key);
  }

  /** A collection that the client asked to see, which counts as a hit or a miss. */
  read(key: Key, type: number): Entry {
    return this.#entryOf(key, type, this.#lookUp(key, true));
  }

  /** A collection that the command may change. A missing one is created by its first change. */
  write(key: Key, type: number): Entry {
    this.store.records.arena.requireRoom();
    return this.#entryOf(key, type, this.#use(key)).prepare();
  }

  /** An empty collection in place of whatever the key holds. The caller must fill it, with about `bytes`. */
  overwrite(key: Key, type: number, bytes: number): Entry {
    this.#journal.requireRoom(bytes);
    this.store.records.arena.requireRoom();
    const existed = this.delete(key);
    const entry = this.write(key, type);
    entry.isReplacement = existed;
    return entry;
  }

  /** Whatever the key holds, for reading; undefined if it is missing. It counts as nothing. */
  inspect(key: Key): Entry | undefined {
    const ref = this.#find(key);
    return ref === NO_REF ? undefined : this.#entryOf(key, this.store.typeOf(ref), ref);
  }

  /** For `Entry.log`. */
  logStep(entry: Entry, code: number): OperandWriter {
    return this.#noteChangeOf(entry.key) ? this.#journal.effects.step(this.index, entry, code) : NO_OPERANDS;
  }

  /** For `Entry.logQuietly`. */
  logQuietStep(entry: Entry, code: number): OperandWriter {
    return this.#noteChange() ? this.#journal.effects.step(this.index, entry, code) : NO_OPERANDS;
  }

  /** The type of whatever the client asked about, which counts as a hit or a miss. */
  readType(key: Key, isUse: boolean): number | undefined {
    const ref = this.#lookUp(key, isUse);
    return ref === NO_REF ? undefined : this.store.typeOf(ref);
  }

  /** As `deadlineOf`, but a hit or a miss. */
  readDeadline(key: Key): number | undefined {
    const ref = this.#lookUp(key, false);
    return ref === NO_REF ? undefined : this.store.records.deadlineOf(ref);
  }

  /** As `readString`, but undefined for a key of another type. */
  readIfString(key: Key): Slice | undefined {
    const ref = this.#lookUp(key, true);
    return ref !== NO_REF && this.store.typeOf(ref) === STRING ? this.store.stringOf(ref) : undefined;
  }

  /** Does nothing if the key is missing. */
  setUsage(key: Key, given: GivenUsage): void {
    const ref = this.#find(key);
    const { records } = this.store;
    if (ref !== NO_REF) records.setUse(ref, this.#keyspace.usage.given(records.usageOf(ref), given));
  }

  /** Like `deadlineOf`, it counts as nothing. */
  has(key: Key): boolean {
    return this.#find(key) !== NO_REF;
  }

  /** Undefined if the key is missing. */
  deadlineOf(key: Key): number | undefined {
    const ref = this.#find(key);
    return ref === NO_REF ? undefined : this.store.records.deadlineOf(ref);
  }

  /** Valid until the key changes. */
  string(key: Key): Slice | undefined {
    const ref = this.#use(key);
    if (ref === NO_REF) return undefined;
    const { store } = this;
    if (store.typeOf(ref) !== STRING) throw refusals.wrongType;
    return store.stringOf(ref);
  }

  /** As `string`, for a value that the client asked for, which counts as a hit or a miss. */
  readString(key: Key): Slice | undefined {
    const value = this.string(key);
    this.#countLookup(key, value !== undefined);
    return value;
  }

  setString(key: Key, value: Span, deadline: number): void {
    this.#announceIfNew(key);
    this.store.putString(key, value, deadline);
    if (!this.#noteChangeOf(key)) return;
    this.#journal.effects.putString(this.index, key, value, deadline);
    this.#journal.stamp(key.hash);
  }

  /** Keeps the key's deadline, if it has one. */
  updateString(key: Key, value: Span): void {
    this.setString(key, value, this.deadlineOf(key) ?? NO_DEADLINE);
  }

  /** Look the key up with `string` first, which checks its type and its deadline. */
  writeRange(key: Key, offset: number, bytes: Span): void {
    this.#announceIfNew(key);
    this.store.writeRange(key, offset, bytes);
    if (!this.#noteChangeOf(key)) return;
    this.#journal.effects.writeRange(this.index, key, offset, bytes);
    this.#journal.stamp(key.hash);
  }

  /** The key must exist. A deadline that has come deletes it. */
  expireAt(key: Key, deadline: number): void {
    if (deadline <= this.now) this.#remove(key);
    else this.#setDeadline(key, deadline);
  }

  persist(key: Key): boolean {
    const expires = (this.deadlineOf(key) ?? NO_DEADLINE) !== NO_DEADLINE;
    if (expires) this.#setDeadline(key, NO_DEADLINE);
    return expires;
  }

  delete(key: Key): boolean {
    const exists = this.has(key);
    if (exists) this.#remove(key);
    return exists;
  }

  /** When the record, or a part of its value, next expires; infinite if never. */
  dueAt(ref: Ref): number {
    const { store } = this;
    const deadline = store.records.deadlineOf(ref) || Number.POSITIVE_INFINITY;
    const parts = store.hasPartDeadlines ? VALUE_TYPES[store.typeOf(ref)]?.parts : undefined;
    if (!parts) return deadline;
    return Math.min(deadline, parts.nextDeadline(this.#entryOf(store.records.keyOf(ref), store.typeOf(ref), ref)));
  }

  /** Adds about `wanted` records that have a deadline, or as many as a short search finds. */
  collectExpiring(cursor: Cursor, wanted: number, refs: Ref[]): Cursor {
    const { records } = this.store;
    const enough = refs.length + wanted;
    const visit = (ref: Ref): number => {
      if (records.deadlineOf(ref) !== NO_DEADLINE) refs.push(ref);
      return this.dueAt(ref);
    };
    let next = cursor;
    for (let spent = 0; spent < SEARCH_EFFORT && refs.length < enough; spent += SEARCH_STEP) {
      next = records.sweep(next, Number.POSITIVE_INFINITY, SEARCH_STEP, visit);
      if (next === 0) break;
    }
    return next;
  }

  /** Deletes what has expired of a record that is due. True if more of it could be deleted at once. */
  reclaimDue(ref: Ref): boolean {
    const { store } = this;
    const found = store.records.keyOf(ref);
    if (store.isBeingSaved(found)) {
      this.postpone(ref);
      return false;
    }
    if (this.#isExpired(ref)) {
      this.#reclaim(found);
      return false;
    }
    // A copy, since the record may move or go.
    const key = this.keyOf(Slice.copyOf(found));
    const entry = this.#entryOf(key, store.typeOf(ref), ref);
    VALUE_TYPES[entry.type].parts?.reclaim(entry.prepare());
    if (!entry.exists) return false;
    const dueAt = this.dueAt(store.records.find(key));
    entry.noteDeadline(dueAt);
    return dueAt < this.now;
  }

  /** Leaves a record that is due to the next sweep. */
  postpone(ref: Ref): void {
    const { records } = this.store;
    const { slot, hash } = records.keyOf(ref);
    records.tableOf(slot, hash).noteDeadline(hash, this.dueAt(ref));
  }

  /** The key must be in the store. */
  evict(key: Key): void {
    this.#keyspace.evictedCount++;
    this.#discard(key, Notice.evicted, 'evicted');
  }

  /** For a key of a slot that is another shard's. It lives on there, so no event tells of its end. */
  disown(key: Key): void {
    this.#remove(key);
  }

  /** Copies or moves a key, which must exist, onto a different one. */
  transfer(key: Key, target: Database, targetKey: Key, keepSource: boolean): void {
    target.#announceIfNew(targetKey);
    this.store.transfer(key, target.store, targetKey, keepSource);
    if (!keepSource) this.#keyspace.noteChange(this.index, key);
    if (!target.#noteChangeOf(targetKey)) return;
    this.#journal.effects.transfer(this.index, key, target.index, targetKey, keepSource);
    this.#journal.stamp(key.hash);
    this.#journal.stamp(targetKey.hash);
  }

  flush(): void {
    if (this.store.records.count === 0) return;
    this.#keyspace.emptyStore(this.index);
    if (!this.#noteChange()) return;
    this.#journal.effects.flush(this.index);
    this.#journal.stampAll();
  }

  swapWith(other: Database): void {
    this.#keyspace.swapStores(this.index, other.index);
    if (!this.#noteChange()) return;
    this.#journal.effects.swap(this.index, other.index);
    this.#journal.stampAll();
  }

  /** Visits the live ones among about `wanted` keys. The names are valid until the next change. */
  scan(cursor: Cursor, wanted: number, visit: (name: Slice, type: string) => void): Cursor {
    const { store } = this;
    const refs: Ref[] = [];
    const next = store.records.collect(cursor, wanted, refs);
    for (const ref of refs) if (!this.#isExpired(ref)) visit(store.records.nameOf(ref), TYPE_NAMES[store.typeOf(ref)]);
    return next;
  }

  #find(key: Key): Ref {
    if (this.#journal.enabled) this.#journal.observe(key.hash);
    const ref = this.store.records.find(key);
    if (ref === NO_REF || !this.#isExpired(ref)) return ref;
    if (this.#keyspace.deletesExpired && !this.store.records.isHidden(key.slot)) this.#reclaim(key);
    return NO_REF;
  }

  #use(key: Key): Ref {
    const ref = this.#find(key);
    if (ref !== NO_REF) this.store.records.touch(key, ref);
    return ref;
  }

  #lookUp(key: Key, isUse: boolean): Ref {
    const ref = isUse ? this.#use(key) : this.#find(key);
    this.#countLookup(key, ref !== NO_REF);
    return ref;
  }

  #entryOf(key: Key, type: number, ref: Ref): Entry {
    const { store } = this;
    if (ref !== NO_REF && store.typeOf(ref) !== type) throw refusals.wrongType;
    return new Entry(this.#keyspace, store, key, type, ref, this);
  }

  #countLookup(key: Key, isHit: boolean): void {
    if (isHit) {
      this.#keyspace.hitCount++;
    } else {
      this.#keyspace.missCount++;
      this.notify(Notice.keyMiss, 'keymiss', key);
    }
  }

  #announceIfNew(key: Key): void {
    const isWanted = this.#keyspace.noticeListener.wantedClasses & (Notice.newKey | Notice.expired);
    if (isWanted && !this.has(key)) this.notify(Notice.newKey, 'new', key);
  }

  #reclaim(key: Key): void {
    this.#keyspace.expiredCount++;
    this.#discard(key, Notice.expired, 'expired');
  }

  #discard(key: Key, noticeClass: number, event: string): void {
    this.notify(noticeClass, event, key);
    this.#keyspace.isReclaiming = true;
    this.#remove(key);
    this.#keyspace.isReclaiming = false;
  }

  #isExpired(ref: Ref): boolean {
    const deadline = this.store.records.deadlineOf(ref);
    return deadline !== NO_DEADLINE && deadline < this.now;
  }

  #setDeadline(key: Key, deadline: number): void {
    this.store.setDeadline(key, deadline);
    if (!this.#noteChangeOf(key)) return;
    this.#journal.effects.setDeadline(this.index, key, deadline);
    this.#journal.stamp(key.hash);
  }

  /** Logs first, because the key's bytes may lie in the record that goes. */
  #remove(key: Key): void {
    if (this.#noteChangeOf(key)) {
      this.#journal.effects.remove(this.index, key);
      this.#journal.stamp(key.hash);
    }
    this.store.remove(key);
  }

  #noteChangeOf(key: Key): boolean {
    this.#keyspace.noteChange(this.index, key);
    return this.#noteChange();
  }

  /** Counts a change, and tells whether to log it. */
  #noteChange(): boolean {
    this.#journal.changeCount++;
    return this.#journal.enabled;
  }
}

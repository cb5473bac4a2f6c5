// The records of one database and their index. It knows nothing of value types, time, or the log.
import { copyBytes, Slice } from '../../protocol/bytes.ts';
import { SLOT_COUNT } from '../../protocol/slot.ts';
import { Arena, NO_REF, offsetOf, type Ref, sizeClassOf } from './arena.ts';
import { Key } from './key.ts';
import { KeyIndex } from './key-index.ts';
import { HASH_SPACE, type IndexSize, KeyTable, MIN_BITS } from './key-table.ts';
import * as record from './record.ts';
import type { Usage, Use } from './usage.ts';

/** A point in the order that walks follow: by slot, then by unsigned hash. A walk starts and ends at 0. */
export type Cursor = number;

const NO_TABLE = new KeyTable(0, MIN_BITS, { bytes: 0 });
/** Shared until a first key comes, since most databases never get one. */
const NO_SLOTS: (KeyIndex | undefined)[] = new Array(SLOT_COUNT).fill(undefined);

/** Returns the hash that it got to, or undefined to stop where it was to begin. */
type TableVisit = (table: KeyTable, from: number) => number | undefined;

function collecting(wanted: number, refs: Ref[]): TableVisit {
  const enough = refs.length + wanted;
  return (table, from) => {
    if (refs.length >= enough) return undefined;
    return table.count === 0 ? table.endAfter(from) : table.collect(from, 2 * (enough - refs.length), refs);
  };
}

export class Records {
  readonly slotted: boolean;
  readonly arena = new Arena();
  readonly indexSize: IndexSize = { bytes: 0 };
  /** Both with those that are hidden. */
  count = 0;
  expiringCount = 0;
  /** The hidden slots that have keys. */
  readonly hiddenSlots = new Set<number>();
  #shown: Uint8Array | undefined;
  #hiddenCount = 0;
  #hiddenExpiringCount = 0;
  readonly #usage: Usage;
  #indexes: (KeyIndex | undefined)[];

  constructor(slotted: boolean, usage: Usage) {
    this.#usage = usage;
    this.slotted = slotted;
    this.#indexes = slotted ? NO_SLOTS : NO_SLOTS.slice(0, 1);
  }

  get shownCount(): number {
    return this.count - this.#hiddenCount;
  }

  get shownExpiringCount(): number {
    return this.expiringCount - this.#hiddenExpiringCount;
  }

  /** The keys of the slots that the mask leaves out are hidden from `collect` and `sweep`. No mask shows all. */
  show(mask: Uint8Array | undefined): void {
    this.#shown = mask;
    this.hiddenSlots.clear();
    this.#hiddenCount = this.#hiddenExpiringCount = 0;
    if (mask === undefined || this.count === 0) return;
    for (let slot = 0; slot < this.#indexes.length; slot++) {
      const index = this.#indexes[slot];
      if (mask[slot] !== 0 || !index?.count) continue;
      this.hiddenSlots.add(slot);
      this.#hiddenCount += index.count;
      this.#hiddenExpiringCount += index.expiringCount;
    }
  }

  isHidden(slot: number): boolean {
    return this.#shown !== undefined && this.#shown[slot] === 0;
  }

  countIn(slot: number): number {
    return this.#indexes[slot]?.count ?? 0;
  }

  /** Of the slot's records, with their share of the index. */
  bytesIn(slot: number): number {
    const index = this.#indexes[slot];
    return index?.count ? index.cellBytes + Math.round((this.indexSize.bytes * index.count) / this.count) : 0;
  }

  /** For reading only: a slot that never had a key gives a shared empty table. */
  tableOf(slot: number, hash: number): KeyTable {
    const index = this.#indexes[slot];
    return index === undefined ? NO_TABLE : index.tableOf(hash);
  }

  find(key: Key): Ref {
    const table = this.tableOf(key.slot, key.hash);
    return table.refAt(table.locate(key, this.arena));
  }

  /** Whether a record that was found earlier is still there. */
  holds({ slot, hash }: Key, ref: Ref): boolean {
    const table = this.tableOf(slot, hash);
    return table.refAt(table.locateRef(hash, ref)) === ref;
  }

  viewOf(ref: Ref): DataView {
    return this.arena.blockOf(ref).view;
  }

  nameOf(ref: Ref): Slice {
    const block = this.arena.blockOf(ref);
    return new Slice(block, offsetOf(ref) + record.HEADER_BYTES, record.valueStartOf(block.view, offsetOf(ref)));
  }

  keyOf(ref: Ref): Key {
    const { block, start, end } = this.nameOf(ref);
    return Key.at(block, start, end, this.slotted);
  }

  /** The value as it lies in the record. */
  packedValueOf(ref: Ref): Slice {
    const block = this.arena.blockOf(ref);
    const start = record.valueStartOf(block.view, offsetOf(ref));
    return new Slice(block, start, start + record.valueLengthOf(block.view, offsetOf(ref)));
  }

  deadlineOf(ref: Ref): number {
    return record.deadlineOf(this.viewOf(ref), offsetOf(ref));
  }

  usageOf(ref: Ref): Use {
    return record.usageOf(this.viewOf(ref), offsetOf(ref));
  }

  setUse(ref: Ref, use: Use): void {
    record.setUse(this.viewOf(ref), offsetOf(ref), use);
  }

  touch(key: Key, ref: Ref): void {
    const view = this.viewOf(ref);
    const at = offsetOf(ref);
    record.setUse(view, at, this.#usage.next(record.usageOf(view, at), key));
  }

  /**
   * Gives the key a record of this shape, in place if its cell has the right size. The first `keptLength` bytes of the
   * old value stay, and the caller writes the rest.
   */
  reshape(key: Key, type: number, flags: number, valueLength: number, keptLength: number, deadline: number): Ref {
    const { arena } = this;
    const index = this.#indexOf(key.slot);
    const table = index.tableWithRoom(key.hash);
    const cell = table.locate(key, arena);
    const old = table.refAt(cell);
    const keyLength = key.end - key.start;
    const expires = deadline !== record.NO_DEADLINE;
    const size = record.recordBytes(keyLength, valueLength, expires);
    let ref = old;
    let use: Use;
    if (old === NO_REF) {
      use = this.#usage.first(key);
      ref = this.#allocate(index, size);
      copyBytes(key.block, key.start, key.end, arena.blockOf(ref), offsetOf(ref) + record.HEADER_BYTES);
      this.#countKey(key.slot, index, 1);
    } else {
      const block = arena.blockOf(old);
      const at = offsetOf(old);
      use = this.#usage.next(record.usageOf(block.view, at), key);
      if (sizeClassOf(size) !== sizeClassOf(record.sizeOf(block.view, at))) ref = this.#allocate(index, size);
      if (record.hasDeadline(block.view, at)) this.#countExpiring(key.slot, index, -1);
      if (ref !== old) {
        copyBytes(block, at, at + record.HEADER_BYTES + keyLength + keptLength, arena.blockOf(ref), offsetOf(ref));
        this.#free(index, old);
      }
    }
    if (ref !== old) table.fill(cell, key.hash, ref);
    record.writeShape(this.viewOf(ref), offsetOf(ref), type, use, flags, keyLength, valueLength, deadline);
    if (expires) {
      this.#countExpiring(key.slot, index, 1);
      table.noteDeadline(key.hash, deadline);
    }
    return ref;
  }

  /** Resizes part of a record's value, in place if its cell keeps the right size. The added bytes are left undefined. */
  splice(key: Key, old: Ref, offset: number, removedBytes: number, addedBytes: number): Ref {
    const { arena } = this;
    const block = arena.blockOf(old);
    const at = offsetOf(old);
    const size = record.sizeOf(block.view, at);
    const growth = addedBytes - removedBytes;
    const valueLength = record.valueLengthOf(block.view, at) + growth;
    const cut = record.valueStartOf(block.view, at) + offset;
    const tail = cut + removedBytes;
    let ref = old;
    const cellBytes = arena.cellBytesAt(old);
    // A cell that is a little too big is kept, or a value that shrinks and grows by turns would move each time.
    if (size + growth > cellBytes || (growth < 0 && size + growth < cellBytes - (cellBytes >> 2))) {
      const index = this.#indexOf(key.slot);
      ref = this.#allocate(index, size + growth);
      const table = this.tableOf(key.slot, key.hash);
      table.fill(table.locate(key, arena), key.hash, ref);
      copyBytes(block, at, cut, arena.blockOf(ref), offsetOf(ref));
      copyBytes(block, tail, at + size, arena.blockOf(ref), offsetOf(ref) + tail - at + growth);
      this.#free(index, old);
    } else if (growth !== 0 && tail < at + size) {
      block.bytes.copyWithin(tail + growth, tail, at + size);
    }
    record.setValueLength(this.viewOf(ref), offsetOf(ref), valueLength);
    return ref;
  }

  /** Moves a record to another cell. No snapshot may be walking the arena, and no command running. */
  relocate(old: Ref): void {
    const { arena } = this;
    const { block, slot, hash } = this.keyOf(old);
    const at = offsetOf(old);
    const size = record.sizeOf(block.view, at);
    const index = this.#indexOf(slot);
    const ref = this.#allocate(index, size);
    copyBytes(block, at, at + size, arena.blockOf(ref), offsetOf(ref));
    const table = this.tableOf(slot, hash);
    table.fill(table.locateRef(hash, old), hash, ref);
    this.#free(index, old);
  }

  remove(key: Key): void {
    const table = this.tableOf(key.slot, key.hash);
    const cell = table.locate(key, this.arena);
    const ref = table.refAt(cell);
    if (ref === NO_REF) return;
    const index = this.#indexOf(key.slot);
    if (record.hasDeadline(this.viewOf(ref), offsetOf(ref))) this.#countExpiring(key.slot, index, -1);
    this.#countKey(key.slot, index, -1);
    this.#free(index, ref);
    table.vacate(cell);
    if (table.isSparse) table.resize(table.count === 0 ? MIN_BITS : table.bits - 1);
  }

  /** Adds about `wanted` records from the cursor on. A key that exists throughout a walk is met exactly once. */
  collect(cursor: Cursor, wanted: number, refs: Ref[]): Cursor {
    return this.#walk(cursor, collecting(wanted, refs));
  }

  /** As `collect`, but only in the cursor's slot, hidden or not. At its end comes the start of the next. */
  collectInSlot(cursor: Cursor, wanted: number, refs: Ref[]): Cursor {
    const slot = Math.floor(cursor / HASH_SPACE);
    return slot * HASH_SPACE + this.#walkSlot(slot, cursor % HASH_SPACE, collecting(wanted, refs));
  }

  /**
   * Visits the records that may have a deadline before `before`, and their neighbours, until about `effort` records and
   * tables have been looked at. `visit` changes nothing, and gives the deadline to remember: infinite for none.
   */
  sweep(cursor: Cursor, before: number, effort: number, visit: (ref: Ref) => number): Cursor {
    let spent = 0;
    const counting = (ref: Ref): number => {
      spent++;
      return visit(ref);
    };
    return this.#walk(cursor, (table, from) => (spent++ < effort ? table.sweep(from, before, counting) : undefined));
  }

  #walk(cursor: Cursor, visit: TableVisit): Cursor {
    let from = cursor % HASH_SPACE;
    for (let slot = Math.floor(cursor / HASH_SPACE); slot < this.#indexes.length; slot++, from = 0) {
      if (this.#indexes[slot] === undefined || this.isHidden(slot)) continue;
      const reached = this.#walkSlot(slot, from, visit);
      if (reached < HASH_SPACE) return slot * HASH_SPACE + reached;
    }
    return 0;
  }

  #walkSlot(slot: number, start: number, visit: TableVisit): number {
    const index = this.#indexes[slot];
    for (let from = start; index !== undefined && from < HASH_SPACE; ) {
      const reached = visit(index.tableOf(from | 0), from);
      if (reached === undefined) return from;
      from = reached;
    }
    return HASH_SPACE;
  }

  #allocate(index: KeyIndex, bytes: number): Ref {
    const ref = this.arena.allocate(bytes);
    index.cellBytes += this.arena.cellBytesAt(ref);
    return ref;
  }

  #free(index: KeyIndex, ref: Ref): void {
    index.cellBytes -= this.arena.cellBytesAt(ref);
    this.arena.free(ref);
  }

  #countKey(slot: number, index: KeyIndex, change: number): void {
    this.count += change;
    index.count += change;
    if (!this.isHidden(slot)) return;
    this.#hiddenCount += change;
    if (index.count === 0) {
      this.hiddenSlots.delete(slot);
      this.#indexes[slot] = undefined;
    } else if (index.count === 1) {
      this.hiddenSlots.add(slot);
    }
  }

  #countExpiring(slot: number, index: KeyIndex, change: number): void {
    this.expiringCount += change;
    index.expiringCount += change;
    if (this.isHidden(slot)) this.#hiddenExpiringCount += change;
  }

  #indexOf(slot: number): KeyIndex {
    return this.#indexes[slot] ?? this.#addIndex(slot);
  }

  /** A move fills slot after slot, and most are about as big as the last, so their tables need not grow step by step. */
  #addIndex(slot: number): KeyIndex {
    if (this.#indexes === NO_SLOTS) this.#indexes = NO_SLOTS.slice();
    this.#indexes[slot] = new KeyIndex(this.indexSize, slot > 0 && this.isHidden(slot) ? this.countIn(slot - 1) : 0);
    return this.#indexes[slot];
  }
}

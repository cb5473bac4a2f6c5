// The orders in which a snapshot can walk a store.

import { SLOT_COUNT, slotOf } from '../../protocol/slot.ts';
import { maskOf, type Slots } from '../../protocol/slot-ranges.ts';
import { addressOf, type Ref } from './arena.ts';
import { hashOf } from './key.ts';
import { HASH_SPACE } from './key-table.ts';
import { touchRecords } from './lookahead.ts';
import type { Records } from './records.ts';

const STEP_KEYS = 64;
/** Where there are few records, a step looks at up to this many runs of cells, or slots. */
const STEP_RUNS = 32;

export interface Course {
  /** The records before it are saved. */
  position: number;
  /** The records from here on are too new, or not wanted. */
  readonly end: number;
  isAhead(ref: Ref): boolean;
  /** Adds the next few records, and returns the position after them. */
  collect(refs: Ref[]): number;
}

/** For a whole store. Following the index instead would miss the cache at every key. */
export class MemoryCourse implements Course {
  position = 0;
  readonly end: number;
  readonly #records: Records;

  constructor(records: Records) {
    this.#records = records;
    this.end = records.arena.endAddress;
  }

  isAhead(ref: Ref): boolean {
    return addressOf(ref) >= this.position && addressOf(ref) < this.end;
  }

  collect(refs: Ref[]): number {
    let next = this.position;
    for (let runs = 0; runs < STEP_RUNS && refs.length < STEP_KEYS && next < this.end; runs++)
      next = this.#records.arena.collect(next, STEP_KEYS, refs);
    return next;
  }
}

/** For some slots, at a cost that does not depend on the others. */
export class SlotCourse implements Course {
  position = 0;
  readonly end = SLOT_COUNT * HASH_SPACE;
  readonly #records: Records;
  readonly #wanted: Uint8Array;

  constructor(records: Records, slots: Slots) {
    this.#records = records;
    this.#wanted = maskOf(slots);
  }

  isAhead(ref: Ref): boolean {
    const { block, start, end } = this.#records.nameOf(ref);
    const slot = slotOf(block.bytes, start, end);
    return this.#wanted[slot] === 1 && slot * HASH_SPACE + (hashOf(block, start, end) >>> 0) >= this.position;
  }

  collect(refs: Ref[]): number {
    let next = this.position;
    for (let runs = 0; runs < STEP_RUNS && refs.length < STEP_KEYS && next < this.end; runs++) {
      const slot = this.#wanted.indexOf(1, Math.floor(next / HASH_SPACE));
      next = slot < 0 ? this.end : this.#records.collectInSlot(Math.max(next, slot * HASH_SPACE), STEP_KEYS, refs);
    }
    touchRecords(this.#records, refs, refs.length);
    return next;
  }
}

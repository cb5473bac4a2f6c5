// Deletes a master's keys in slots that its shard neither owns nor is taking in: those that it has handed over, and
// those of an import that was aborted. It needs no record of why they are there, so any successor carries on.
import { Alarm } from '../../runtime/alarm.ts';
import type { Ref } from '../engine/arena.ts';
import { HASH_SPACE } from '../engine/key-table.ts';
import { touchRecords } from '../engine/lookahead.ts';
import type { MoveHost } from './move-host.ts';

const SLICE_MS = 0.5;
const STEP_KEYS = 64;
/** Between slices. Nothing waits for these deletions but an import of the same slots, so clients come first. */
const REST_MS = 4;
/** The deletions that the replicas have yet to confirm stand before clients' writes. */
const WINDOW_BYTES = 32 * 1024;
/** Replicas hear of a handover from the sentinels. One that saw the deletions first would tell readers that keys are missing. */
const GRACE_MS = 250;
/** Deleting a key costs about as much as moving it, and nodes often share processors, so further moves go first. */
const LONGEST_GRACE_MS = 5000;

export interface PurgeParts extends MoveHost {
  isWanted(slot: number): boolean;
  /** More slots are to move, and none of them to this shard, which might need the room. */
  mayLinger(): boolean;
}

export class Purge {
  readonly #parts: PurgeParts;
  readonly #alarm = new Alarm(() => this.#runSlice());
  readonly #spared = new Set<Uint8Array>();
  #safeOffset = 0;
  #lastOffset = 0;
  /** Within the slot that is being cleared. Starting afresh each time would pass ever more empty cells. */
  #cursor = 0;
  #mayHaveWork = false;

  constructor(parts: PurgeParts) {
    this.#parts = parts;
  }

  /** Call when slots may have stopped being wanted. */
  lookAgain(): void {
    this.#mayHaveWork = true;
    this.#lastOffset = 0;
  }

  /** For slots that may just have been handed over. */
  spareBriefly(mask: Uint8Array, leftMs = LONGEST_GRACE_MS): void {
    this.#spared.add(mask);
    setTimeout(() => {
      if (leftMs > GRACE_MS && this.#parts.mayLinger()) return this.spareBriefly(mask, leftMs - GRACE_MS);
      this.#spared.delete(mask);
      this.lookAgain();
      this.advance(this.#safeOffset);
    }, GRACE_MS);
  }

  advance(safeOffset: number): void {
    this.#safeOffset = safeOffset;
    if (this.#mayWork) this.#alarm.ringBy(performance.now() + REST_MS);
  }

  /** Only a master that may write deletes expired keys, too. */
  get #mayWork(): boolean {
    const { deletesExpired, stores } = this.#parts.log.keyspace;
    if (!this.#mayHaveWork || !deletesExpired || stores[0].records.hiddenSlots.size === 0) return false;
    return this.#parts.knowsSlotsDurably() && this.#lastOffset < Math.max(0, this.#safeOffset) + WINDOW_BYTES;
  }

  #runSlice(): void {
    if (!this.#mayWork) return;
    const { log, logged } = this.#parts;
    const endsAt = performance.now() + SLICE_MS;
    this.#mayHaveWork = !this.#clearUntil(endsAt);
    this.#lastOffset = log.endOffset;
    logged();
  }

  /** True if nothing is left. */
  #clearUntil(endsAt: number): boolean {
    const [database] = this.#parts.log.keyspace.databases;
    const { store } = database;
    const { records } = store;
    const spared = [...this.#spared];
    for (const slot of records.hiddenSlots) {
      if (spared.some((mask) => mask[slot] === 1)) continue;
      while (records.countIn(slot) > 0 && !this.#parts.isWanted(slot)) {
        if (performance.now() >= endsAt) return false;
        const refs: Ref[] = [];
        const from = Math.floor(this.#cursor / HASH_SPACE) === slot ? this.#cursor : slot * HASH_SPACE;
        this.#cursor = records.collectInSlot(from, STEP_KEYS, refs);
        touchRecords(records, refs, refs.length);
        for (const ref of refs) {
          const key = records.keyOf(ref);
          if (store.isBeingSaved(key)) return false;
          database.disown(key);
        }
      }
    }
    return true;
  }
}

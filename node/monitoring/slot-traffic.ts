// What commands cost, by slot: totals for CLUSTER SLOT-STATS, and recent rates for balancing.
//
// A command adds to 16 bytes of its slot's, which lie in one cache line, and only once its run has been timed, in a
// loop where the misses overlap. Those small counters are folded into the rest once a second, if any has moved.
import { MAX_BATCH_COMMANDS } from '../../protocol/resp/request-batch.ts';
import { SLOT_COUNT } from '../../protocol/slot.ts';
import { type Slots, withoutSlots } from '../../protocol/slot-ranges.ts';

export const Counter = { commands: 0, microseconds: 1, bytesIn: 2, bytesOut: 3 } as const;
export type Counter = (typeof Counter)[keyof typeof Counter];
const COUNTERS = 4;

const FOLD_MS = 1000;
/** What happened this long ago counts 1/e as much in a rate. */
const MEMORY_MS = 10_000;

/** Pages that are never written take no memory, so a node without slots pays nothing. */
export class SlotTraffic {
  readonly #fresh = new Float32Array(COUNTERS * SLOT_COUNT);
  readonly #totals = new Float64Array(COUNTERS * SLOT_COUNT);
  /** Sums that fade, as of `#foldedAt`. */
  readonly #recent = new Float32Array(COUNTERS * SLOT_COUNT);
  /** When each slot's recent sums began. */
  readonly #begunAt = new Float64Array(SLOT_COUNT);
  /** The slot, the bytes in and the bytes out of each command that has yet to be timed. */
  readonly #untimed = new Int32Array(3 * MAX_BATCH_COMMANDS);
  #untimedEnd = 0;
  #hasFresh = false;
  #foldedAt = 0;
  #slots: Slots = [];
  #isMaster = false;

  /** For a command of a run, which `timeRun` must end. */
  addUntimed(slot: number, bytesIn: number, bytesOut: number): void {
    const untimed = this.#untimed;
    const at = this.#untimedEnd;
    untimed[at] = slot;
    untimed[at + 1] = bytesIn;
    untimed[at + 2] = bytesOut;
    this.#untimedEnd = at + 3;
  }

  timeRun(microsecondsEach: number): void {
    const untimed = this.#untimed;
    for (let at = 0; at < this.#untimedEnd; at += 3)
      this.add(untimed[at], 1, microsecondsEach, untimed[at + 1], untimed[at + 2]);
    this.#untimedEnd = 0;
  }

  add(slot: number, commands: number, microseconds: number, bytesIn: number, bytesOut: number): void {
    const fresh = this.#fresh;
    const at = COUNTERS * slot;
    fresh[at + Counter.commands] += commands;
    fresh[at + Counter.microseconds] += microseconds;
    fresh[at + Counter.bytesIn] += bytesIn;
    fresh[at + Counter.bytesOut] += bytesOut;
    this.#hasFresh = true;
  }

  /** Call often, with the shard's slots. One that comes or goes starts from nothing, as do a new master's rates. */
  advance(slots: Slots, isMaster: boolean, now: number): void {
    if (this.#hasFresh && now - this.#foldedAt >= FOLD_MS) this.fold(now);
    if (slots === this.#slots && isMaster === this.#isMaster) return;
    for (const [first, last] of withoutSlots(this.#slots, slots))
      for (const counters of [this.#fresh, this.#totals]) counters.fill(0, COUNTERS * first, COUNTERS * (last + 1));
    for (const [first, last] of isMaster === this.#isMaster ? withoutSlots(slots, this.#slots) : slots) {
      this.#recent.fill(0, COUNTERS * first, COUNTERS * (last + 1));
      this.#begunAt.fill(now, first, last + 1);
    }
    this.#slots = slots;
    this.#isMaster = isMaster;
  }

  fold(now: number): void {
    const [fresh, totals, recent] = [this.#fresh, this.#totals, this.#recent];
    const elapsedMs = now - this.#foldedAt;
    const kept = Math.exp(-elapsedMs / MEMORY_MS);
    // What is fresh came, on average, halfway since the last fold; after a quiet spell, just now.
    const freshKept = elapsedMs < 2 * FOLD_MS ? Math.sqrt(kept) : 1;
    for (const [first, last] of this.#slots) {
      for (let at = COUNTERS * first; at < COUNTERS * (last + 1); at++) {
        totals[at] += fresh[at];
        recent[at] = kept * recent[at] + freshKept * fresh[at];
        fresh[at] = 0;
      }
    }
    this.#foldedAt = now;
    this.#hasFresh = false;
  }

  totalOf(slot: number, counter: Counter): number {
    return Math.round(this.#totals[COUNTERS * slot + counter] + this.#fresh[COUNTERS * slot + counter]);
  }

  /** For each second, as of the last fold. A slot that has just come is judged by the time that it has been here. */
  rateOf(slot: number, counter: Counter): number {
    const ageMs = Math.max(FOLD_MS, this.#foldedAt - this.#begunAt[slot]);
    return (1000 * this.#recent[COUNTERS * slot + counter]) / (MEMORY_MS * -Math.expm1(-ageMs / MEMORY_MS));
  }

  /** The rates go on, so that whoever monitors a node does not upset its balancing. */
  resetTotals(now: number): void {
    this.fold(now);
    for (const [first, last] of this.#slots) this.#totals.fill(0, COUNTERS * first, COUNTERS * (last + 1));
  }
}

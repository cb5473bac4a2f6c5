// Decides when what has been logged becomes a frame. A frame costs each node as much as several commands do, so while
// one is on its way the next is given a moment to fill. A write to an idle log never waits.
import { Alarm } from '../../runtime/alarm.ts';
import type { Journal } from '../engine/journal.ts';

/** Short, so that a distant replica still has many frames on their way at once. */
const FILL_MS = 0.2;
/** A frame this large pays for itself. */
const FULL_BYTES = 4096;

export class FramePacer {
  readonly #journal: Journal;
  readonly #flush: () => void;
  /** Rings a millisecond late, so under load it is the next write or confirmation that ends the wait. */
  readonly #alarm = new Alarm(() => this.#state === 'filling' && this.#flush());
  #state: 'empty' | 'filling' | 'queued' = 'empty';
  #safeOffset = Number.POSITIVE_INFINITY;
  #flushedAt = Number.NEGATIVE_INFINITY;

  constructor(journal: Journal, flush: () => void) {
    this.#journal = journal;
    this.#flush = () => {
      this.#state = 'empty';
      this.#flushedAt = performance.now();
      flush();
    };
  }

  logGrew(): void {
    if (this.#state === 'queued') return;
    const { sealedOffset, effects } = this.#journal;
    const dueAt = this.#flushedAt + FILL_MS;
    if (sealedOffset > this.#safeOffset && effects.pendingBytes < FULL_BYTES && performance.now() < dueAt) {
      this.#state = 'filling';
      this.#alarm.ringBy(dueAt);
    } else {
      this.#queue();
    }
  }

  advance(safeOffset: number): void {
    this.#safeOffset = safeOffset;
    if (this.#state === 'filling' && safeOffset >= this.#journal.sealedOffset) this.#queue();
  }

  /** At the end of the turn, so that all its commands share a frame, a write and a round trip. */
  #queue(): void {
    this.#state = 'queued';
    setImmediate(this.#flush);
  }
}

// How the snapshots of one purpose have gone. Redis keeps saves and rewrites apart, and its clients watch them apart.

const FIRST_REST_MS = 5000;

export class SaveRecord {
  startCount = 0;
  /** To start as soon as the snapshot of the other purpose has ended. */
  isScheduled = false;
  /** Of the last one in the background; undefined before the first. */
  durationMs: number | undefined;
  /** Since the last success. */
  failureCount = 0;
  readonly #longestRestMs: number;
  #restsUntil = Number.NEGATIVE_INFINITY;

  constructor(longestRestMs: number) {
    this.#longestRestMs = longestRestMs;
  }

  /** After a failure, none starts unasked for a while. */
  get isResting(): boolean {
    return performance.now() < this.#restsUntil;
  }

  noteSuccess(): void {
    this.failureCount = 0;
    this.#restsUntil = Number.NEGATIVE_INFINITY;
  }

  noteFailure(): void {
    this.#restsUntil = performance.now() + Math.min(FIRST_REST_MS * 2 ** this.failureCount++, this.#longestRestMs);
  }
}

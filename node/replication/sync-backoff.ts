// Spaces out the full syncs of a replica whose streams keep being cut, since each try costs the master a snapshot. Pure.

const FIRST_DELAY_MS = 1000;
const LONGEST_DELAY_MS = 60_000;

interface Setback {
  readonly cause: string;
  readonly delayMs: number;
  readonly until: number;
}

export class SyncBackoff {
  /** By node id, so that a restart of the replica does not start the count again. */
  readonly #setbacks = new Map<string, Setback>();

  noteCut(id: string, cause: string, now: number): void {
    const earlierMs = this.#setbacks.get(id)?.delayMs;
    const delayMs = earlierMs === undefined ? FIRST_DELAY_MS : Math.min(2 * earlierMs, LONGEST_DELAY_MS);
    this.#setbacks.set(id, { cause, delayMs, until: now + delayMs });
  }

  noteCaughtUp(id: string): void {
    this.#setbacks.delete(id);
  }

  /** Why the replica gets no full sync yet, in words for its own log. */
  obstacleFor(id: string, now: number): string | undefined {
    const setback = this.#setbacks.get(id);
    if (!setback || now >= setback.until) return undefined;
    return `the master puts off this node's full sync for ${setback.delayMs / 1000} s, because ${setback.cause}`;
  }
}

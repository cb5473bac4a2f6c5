// Keeps a replica that comes and goes out of the wait set for longer each time, since each going holds up writes. Pure.

/** In units of `downAfterMs`: a stay shorter than this is a flap, and no rest is longer than this. */
const STEADY_PERIODS = 10;
const LONGEST_REST_PERIODS = 32;

interface Stays {
  flapCount: number;
  joinedAt: number;
  restsUntil: number;
}

export class Damping {
  /** By incarnation: a restart is usually someone's cure for the trouble. */
  readonly #records = new Map<string, Stays>();

  restsUntil(incarnation: string): number {
    return this.#records.get(incarnation)?.restsUntil ?? Number.NEGATIVE_INFINITY;
  }

  joined(incarnation: string, now: number): void {
    this.#records.set(incarnation, {
      flapCount: this.#records.get(incarnation)?.flapCount ?? 0,
      joinedAt: now,
      restsUntil: now,
    });
  }

  /** One flap is an accident, and costs nothing. */
  left(incarnation: string, downAfterMs: number, now: number): void {
    const record = this.#records.get(incarnation);
    if (!record) return;
    record.flapCount = now - record.joinedAt < STEADY_PERIODS * downAfterMs ? record.flapCount + 1 : 0;
    const periods = record.flapCount < 2 ? 0 : Math.min(2 ** (record.flapCount - 1), LONGEST_REST_PERIODS);
    record.restsUntil = now + periods * downAfterMs;
  }
}

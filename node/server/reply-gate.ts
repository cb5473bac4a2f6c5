// Holds replies until what they show is safe: their part of the log confirmed, and their reads covered by a lease.
import type { Mastership } from '../replication/mastership.ts';

/** In place of the time of a read, for replies that need no lease. */
export const NO_READ = Number.NEGATIVE_INFINITY;

export interface Holder {
  /** Sends what the gate now allows. Returns whether anything is still held. */
  release(): boolean;
  /** The fate of the held commands is unknown, and only a closed connection says that truthfully. */
  abandon(): void;
}

export class ReplyGate {
  /** Set while reads need a lease. */
  lessee: Mastership | undefined;
  #safeOffset = Number.POSITIVE_INFINITY;
  #leaseUntil = Number.POSITIVE_INFINITY;
  #holders: Holder[] = [];

  allows(offset: number, readAt: number): boolean {
    return offset <= this.#safeOffset && (readAt < this.#leaseUntil || readAt === NO_READ);
  }

  /** Call after reads have run, so that the lease is known to have covered them. */
  noteRead(): number {
    if (this.lessee === undefined) return NO_READ;
    const now = performance.now();
    this.lessee.noteRead(now);
    return now;
  }

  /** For a holder that held nothing until now. */
  add(holder: Holder): void {
    this.#holders.push(holder);
  }

  advance(safeOffset: number): void {
    const leaseUntil = this.lessee?.leaseUntil ?? Number.POSITIVE_INFINITY;
    const opened = safeOffset > this.#safeOffset || leaseUntil > this.#leaseUntil;
    this.#safeOffset = safeOffset;
    this.#leaseUntil = leaseUntil;
    if (opened && this.#holders.length > 0) this.#holders = this.#holders.filter((holder) => holder.release());
  }

  abandonAll(): void {
    for (const holder of this.#holders.splice(0)) holder.abandon();
  }
}

// Holds replies until what they show is safe: their part of the log confirmed, and their reads covered by a lease.
import type { OutputLimit } from '../../protocol/options.ts';
import type { Mastership } from '../replication/mastership.ts';

/** In place of the time of a read, for replies that need no lease. */
export const NO_READ = Number.NEGATIVE_INFINITY;

/** Far more than a round trip's worth of log, and less than the usual backlog, so that a replica in sync can resume. */
const MAX_WINDOW_BYTES = 8 << 20;

export interface Holder {
  /** Sends what the gate now allows. Returns whether anything is still held. */
  release(): boolean;
  /** The fate of the held commands is unknown, and only a closed connection says that truthfully. */
  abandon(): void;
}

export class ReplyGate {
  /** Set while reads need a lease. */
  lessee: Mastership | undefined;
  /** Writes wait while the log is longer than this, or it would pile up behind a slow replica or disk. */
  writableUntil = Number.POSITIVE_INFINITY;
  readonly #windowBytes: number;
  #safeOffset = Number.POSITIVE_INFINITY;
  #leaseUntil = Number.POSITIVE_INFINITY;
  #holders: Holder[] = [];

  /** Writers are stopped well before a replica that is waited for could be cut off. */
  constructor({ hardBytes, softBytes }: OutputLimit) {
    const limits = [hardBytes, softBytes].filter((bytes) => bytes > 0);
    this.#windowBytes = Math.min(MAX_WINDOW_BYTES, ...limits.map((bytes) => bytes / 2));
  }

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

  /** A negative `safeOffset` says that nothing is confirmed yet; the window then starts where the log ended. */
  advance(safeOffset: number, endOffset: number): void {
    if (safeOffset >= 0) this.writableUntil = safeOffset + this.#windowBytes;
    else if (this.#safeOffset >= 0) this.writableUntil = endOffset + this.#windowBytes;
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

// What a master knows of one replica: how far it has got, what it owes, and whether it keeps up. Pure.
import type { FollowRequest } from '../../protocol/link.ts';
import type { GroupSpec, Member } from '../../protocol/topology.ts';

const NEVER = Number.NEGATIVE_INFINITY;
/** A replica that keeps answering slowly for this many `downAfterMs` is holding the shard back. */
const SLOW_PERIODS = 10;
/** The slowest that a sound replica checks, writes and applies a large frame: about 50 MB a second. */
const BUSY_BYTES_PER_MS = 50_000;

export interface Acknowledgement {
  /** How far the replica's log is written; negative during a full sync. */
  readonly offset: number;
  /** The master's time on the latest question that it has seen, and on the latest lease that it has granted. */
  readonly answeredAt: number;
  readonly grantedAt: number;
  /** How far its log is on disk; negative if it keeps none. */
  readonly syncedOffset?: number;
  /** It is getting on with a huge value, and will work through this much more before it speaks again. */
  readonly busyBytes?: number;
}

/** What had been sent at some moment, and is not answered yet. */
interface Debt {
  readonly offset: number;
  readonly askedAt: number;
  since: number;
}

export class Follower {
  readonly member: Member;
  /** Its request to follow, until that is granted. */
  request: FollowRequest | undefined;
  streaming = false;
  remote = false;
  /** In the wait set. */
  waited = false;
  /** Gone, overdue or slow. Only a prompt answer clears it. */
  failing = false;
  /** Its latest answer was prompt. */
  prompt = false;
  /** It may be proposed once it has this much, which is all that was confirmed without it. */
  joinOffset = 0;
  /** The latest shard version at which it was proposed. */
  proposedAtVersion = 0;
  ackedOffset = -1;
  syncedOffset = -1;
  grantedAt = NEVER;
  askedAt = NEVER;
  leaseAskedAt = NEVER;
  #answeredAt = NEVER;
  #releasedAt = NEVER;
  #doubtedAt = NEVER;
  #debt: Debt | undefined;
  #busyBytes = 0;
  #slowSince = NEVER;
  #lastSlowAt = NEVER;

  constructor(member: Member) {
    this.member = member;
  }

  get hasCaughtUp(): boolean {
    return this.ackedOffset >= this.joinOffset && this.#answeredAt >= this.#doubtedAt;
  }

  /** What it has acknowledged counts again once it has answered a new question. */
  doubt(now: number): void {
    this.#doubtedAt = now;
    this.askedAt = NEVER;
  }

  startStream(): void {
    this.request = undefined;
    this.streaming = true;
    this.syncedOffset = -1;
    this.#busyBytes = 0;
    this.askedAt = NEVER;
    this.leaseAskedAt = NEVER;
  }

  endStream(): void {
    this.streaming = false;
    this.failing = true;
    this.prompt = false;
    this.#debt = undefined;
  }

  /** It is not failing yet, and owes an answer that only a new stream can bring. */
  interruptStream(now: number): void {
    this.streaming = false;
    this.askedAt = now;
  }

  /** One debt at a time is enough: the link is ordered, so the oldest is the one to go overdue first. */
  charge(sentOffset: number, now: number): void {
    if (this.#debt || (this.ackedOffset >= sentOffset && this.#answeredAt >= this.askedAt)) return;
    this.#debt = { offset: sentOffset, askedAt: this.askedAt, since: now };
  }

  acknowledge(acknowledgement: Acknowledgement, downAfterMs: number, now: number): void {
    const { offset, answeredAt, grantedAt, syncedOffset = -1, busyBytes = 0 } = acknowledgement;
    // Time spent on a huge value is work, not delay.
    if (this.#debt && busyBytes + this.#busyBytes > 0) this.#debt.since = now;
    this.#busyBytes = busyBytes;
    this.syncedOffset = syncedOffset;
    this.ackedOffset = offset;
    this.#answeredAt = answeredAt;
    if (grantedAt > this.#releasedAt) this.grantedAt = Math.max(this.grantedAt, grantedAt);
    const debt = this.#debt;
    if (!debt || offset < debt.offset || answeredAt < debt.askedAt) return;
    this.#debt = undefined;
    this.prompt = now - debt.since <= downAfterMs / 5;
    // A spell of slowness ends only with a whole period free of it, since slow answers come in bursts with quick ones.
    if (debt.since - this.#lastSlowAt > downAfterMs) this.#slowSince = now;
    if (!this.prompt) this.#lastSlowAt = now;
    if (this.#lastSlowAt - this.#slowSince > SLOW_PERIODS * downAfterMs) this.failing = true;
    else if (this.prompt) this.failing = false;
  }

  /** Grants that are still on their way are dropped too. */
  dropLease(now: number): void {
    this.#releasedAt = now;
    this.grantedAt = NEVER;
    this.leaseAskedAt = NEVER;
  }

  /** How long its oldest unanswered write or question has waited. */
  lagMs(now: number): number {
    return this.#debt ? now - this.#debt.since : 0;
  }

  overdueAt({ downAfterMs, busyAfterMs }: Pick<GroupSpec, 'downAfterMs' | 'busyAfterMs'>): number {
    if (!this.#debt || this.failing) return Number.POSITIVE_INFINITY;
    const workMs = this.#busyBytes === 0 ? 0 : Math.min(this.#busyBytes / BUSY_BYTES_PER_MS, busyAfterMs);
    return this.#debt.since + downAfterMs + workMs;
  }

  /** For time that the master itself lost. */
  forgive(now: number): void {
    this.#lastSlowAt = NEVER;
    if (this.#debt) this.#debt.since = now;
  }
}

// The source's side of one move: how fast it may send, when it pauses the slots, and when it asks for the abort. Pure.
import type { GroupSpec } from '../../protocol/topology.ts';
import { NO_VOLUME, type Volume } from './move-frames.ts';

/** What the target has yet to work through stands before its own clients' writes, so it is kept to a few milliseconds. */
const WINDOW_BYTES = 384 * 1024;
/** The snapshot's window starts here, and shrinks again when it is slow to be held, or a replica would pass for failed. */
const LEAST_WINDOW_BYTES = 12 * 1024;
const PROMPT_SHARE_OF_DOWN_AFTER = 0.2;
const FRAMES_PER_WINDOW = 3;
/** Writes that come faster than the target takes them pile up here. The largest frame does not count. */
const MAX_UNHELD_BYTES = 256 << 20;
/** How long the pause is put off in the hope that the target catches up, and so makes it short. */
const CATCH_UP_MS = 1000;
/** How long the slots may be paused before the abort is asked for. */
const DECISION_MS = 1000;

export type Pace = Pick<GroupSpec, 'moveBytesPerSecond' | 'downAfterMs' | 'busyAfterMs'>;

export class Departure {
  /** Nothing undoes it. Only the decision ends it, and this object with it. */
  isPaused = false;
  error: string | undefined;
  sent = NO_VOLUME;
  pace: Pace;
  #held = NO_VOLUME;
  #windowBytes = LEAST_WINDOW_BYTES;
  /** The frame whose way to the target's in-sync set is being timed. */
  #timed: { readonly end: number; readonly sentAt: number } | undefined;
  #hasAnswered = false;
  #largestFrameBytes = 0;
  /** What was sent ahead of the rate limit. */
  #debtBytes = 0;
  #paidAt: number;
  /** Since when the target has owed an answer. */
  #owedSince: number;
  #walkedAt = Number.POSITIVE_INFINITY;

  constructor(pace: Pace, now: number) {
    this.pace = pace;
    this.#paidAt = this.#owedSince = now;
  }

  get hasWalked(): boolean {
    return Number.isFinite(this.#walkedAt);
  }

  get frameBytes(): number {
    return this.#windowBytes / FRAMES_PER_WINDOW;
  }

  fail(reason: string): void {
    this.error ??= reason;
  }

  noteSent(kind: keyof Volume, bytes: number, now: number): void {
    if (this.#isAllHeld) [this.#owedSince, this.#largestFrameBytes] = [now, 0];
    this.#largestFrameBytes = Math.max(this.#largestFrameBytes, bytes);
    this.sent = { ...this.sent, [kind]: this.sent[kind] + bytes };
    if (kind === 'snapshot') this.#debtBytes = this.#debtAt(now) + bytes;
    if (kind === 'snapshot') this.#timed ??= { end: this.sent.snapshot, sentAt: now };
    if (this.#unheld('changes') - this.#largestFrameBytes > MAX_UNHELD_BYTES)
      this.fail('the slots are written faster than the target takes them in');
  }

  noteHeld(held: Volume, now: number): void {
    const isPossible = (kind: keyof Volume): boolean => this.#held[kind] <= held[kind] && held[kind] <= this.sent[kind];
    if (isPossible('snapshot') && isPossible('changes')) this.#held = held;
    else this.fail('the target reports other amounts than were sent');
    this.#hasAnswered = true;
    this.#owedSince = now;
    if (!this.#timed || this.#held.snapshot < this.#timed.end) return;
    const isPrompt = now - this.#timed.sentAt < PROMPT_SHARE_OF_DOWN_AFTER * this.pace.downAfterMs;
    this.#windowBytes = Math.min(WINDOW_BYTES, Math.max(LEAST_WINDOW_BYTES, this.#windowBytes * (isPrompt ? 2 : 0.5)));
    this.#timed = undefined;
  }

  noteWalked(now: number): void {
    this.#walkedAt = now;
  }

  /** A write that waits for a big value is not kept waiting by the rate limit. */
  mayWalk(isAwaited: boolean, now: number): boolean {
    return this.#unheld('snapshot') < this.#windowBytes && (isAwaited || this.#debtAt(now) === 0);
  }

  /** Call often, with whether the rest of the node could let the slots go. True if the slots have just been paused. */
  settle(mayLetGo: boolean, now: number): boolean {
    const { downAfterMs, busyAfterMs } = this.pace;
    const owedMs = now - this.#owedSince;
    if (this.isPaused && owedMs > Math.max(DECISION_MS, 2 * downAfterMs)) this.fail('it was not decided in time');
    const owesAnswer = !this.#hasAnswered || !this.#isAllHeld;
    if (owesAnswer && owedMs > downAfterMs + busyAfterMs) this.fail('the target does not answer');
    if (this.isPaused || this.error !== undefined || !this.hasWalked) return false;
    const isClose = this.#unheld('changes') < WINDOW_BYTES || now > this.#walkedAt + CATCH_UP_MS;
    this.isPaused = mayLetGo && isClose && this.#unheld('snapshot') === 0 && this.#debtAt(now) === 0;
    if (this.isPaused) this.#owedSince = now;
    return this.isPaused;
  }

  get #isAllHeld(): boolean {
    return this.#unheld('snapshot') + this.#unheld('changes') === 0;
  }

  #unheld(kind: keyof Volume): number {
    return this.sent[kind] - this.#held[kind];
  }

  #debtAt(now: number): number {
    const rate = this.pace.moveBytesPerSecond;
    this.#debtBytes = rate === 0 ? 0 : Math.max(0, this.#debtBytes - ((now - this.#paidAt) * rate) / 1000);
    this.#paidAt = now;
    return this.#debtBytes;
  }
}

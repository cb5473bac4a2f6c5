// A member's log, ballot and commit index, and how much of them is on its disk.
// One write is in flight at a time, so everything that happens during a sync shares the next one.
import { invariant } from '../../runtime/invariant.ts';
import { Log } from './log.ts';
import type { Ballot, Entry, Write } from './records.ts';
import type { Settings } from './settings.ts';

export class Journal {
  readonly log = new Log();
  ballot: Ballot = { term: 0 };
  readonly #settings: Settings;
  #commitIndex = 0;
  #durableBallot: Ballot;
  #durableIndex: number;
  /** Entries up to here are durable, or are in the write in flight. */
  #writtenIndex: number;
  #writtenCommitIndex: number;
  #writtenAtMs = Number.NEGATIVE_INFINITY;
  #inFlight: Write | undefined;

  constructor(stored: Iterable<Write>, settings: Settings) {
    this.#settings = settings;
    for (const { ballot, entries, commitIndex } of stored) {
      this.ballot = ballot;
      this.log.put(entries);
      this.commit(commitIndex);
    }
    this.#durableBallot = this.ballot;
    this.#durableIndex = this.#writtenIndex = this.log.lastIndex;
    this.#writtenCommitIndex = this.#commitIndex;
  }

  get commitIndex(): number {
    return this.#commitIndex;
  }

  get durableIndex(): number {
    return this.#durableIndex;
  }

  get isBallotDurable(): boolean {
    return this.ballot === this.#durableBallot;
  }

  commit(index: number): void {
    invariant(index <= this.log.lastIndex, 'only entries that are held are committed');
    this.#commitIndex = Math.max(this.#commitIndex, index);
  }

  put(entries: readonly Entry[]): void {
    const keptIndex = entries[0].index - 1;
    invariant(keptIndex >= this.#commitIndex, 'a committed entry is never replaced');
    this.log.put(entries);
    // The write in flight may hold replaced entries, and must not vouch for their successors.
    this.#writtenIndex = Math.min(this.#writtenIndex, keptIndex);
    this.#durableIndex = Math.min(this.#durableIndex, keptIndex);
  }

  beginWrite(nowMs: number): Write | undefined {
    if (this.#inFlight || !this.#needsWrite(nowMs)) return undefined;
    const entries = this.log.range(this.#writtenIndex + 1, this.log.lastIndex);
    this.#inFlight = { ballot: this.ballot, commitIndex: this.#commitIndex, entries };
    this.#writtenIndex = this.log.lastIndex;
    this.#writtenCommitIndex = this.#commitIndex;
    this.#writtenAtMs = nowMs;
    return this.#inFlight;
  }

  finishWrite(): void {
    invariant(this.#inFlight, 'a write was in flight');
    this.#durableBallot = this.#inFlight.ballot;
    this.#durableIndex = this.#writtenIndex;
    this.#inFlight = undefined;
  }

  #needsWrite(nowMs: number): boolean {
    if (!this.isBallotDurable || this.#writtenIndex < this.log.lastIndex) return true;
    // Commits come in bursts, and a sync for the commit index alone would delay the next entry's.
    const isIdle = nowMs - this.#writtenAtMs >= this.#settings.commitRecordDelayMs;
    return isIdle && this.#writtenCommitIndex < this.#commitIndex;
  }
}

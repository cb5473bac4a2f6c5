// A member's log, ballot and commit index, and how much of them is on its disk.
// One write is in flight at a time, so everything that happens during a sync shares the next one.
import { invariant } from '../../runtime/invariant.ts';
import { Log } from './log.ts';
import type { Ballot, Entry, Snapshot, Write } from './records.ts';
import type { Settings } from './settings.ts';

export class Journal {
  readonly log = new Log();
  ballot: Ballot = { term: 0 };
  /** The disk may be an old copy, which has forgotten votes and entries that others still count on. */
  isUnsure = false;
  readonly #settings: Settings;
  #commitIndex = 0;
  #durableBallot: Ballot;
  #durableIndex: number;
  /** Entries up to here are durable, or are in the write in flight. */
  #writtenIndex: number;
  #writtenCommitIndex: number;
  #writtenAtMs = Number.NEGATIVE_INFINITY;
  #writtenSnapshot: Snapshot;
  #inFlight: Write | undefined;

  constructor(stored: Iterable<Write>, settings: Settings) {
    this.#settings = settings;
    for (const { ballot, snapshot, entries, commitIndex } of stored) {
      this.ballot = ballot;
      if (snapshot) this.log.restartAt(snapshot, entries);
      else this.log.put(entries);
      this.commit(commitIndex);
    }
    this.#durableBallot = this.ballot;
    this.#writtenSnapshot = this.log.snapshot;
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
    this.#distrustAfter(keptIndex);
  }

  /** Replaces the entries up to a committed index with the state that they led to. */
  compact(index: number, state: string): void {
    const { log } = this;
    const snapshot = { last: log.positionAt(index), membership: log.configurationAt(index), state };
    log.restartAt(snapshot, log.range(index + 1, log.lastIndex));
  }

  /** Replaces the whole log with a leader's snapshot. */
  install(snapshot: Snapshot): void {
    this.#distrustAfter(this.#commitIndex);
    this.log.restartAt(snapshot, []);
    this.commit(snapshot.last.index);
  }

  beginWrite(nowMs: number): Write | undefined {
    if (this.#inFlight || !this.#needsWrite(nowMs)) return undefined;
    const { snapshot, baseIndex, lastIndex } = this.log;
    const isRewrite = snapshot !== this.#writtenSnapshot;
    const entries = this.log.range((isRewrite ? baseIndex : this.#writtenIndex) + 1, lastIndex);
    this.#inFlight = { ballot: this.ballot, commitIndex: this.#commitIndex, ...(isRewrite && { snapshot }), entries };
    this.#writtenSnapshot = snapshot;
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

  /** The write in flight may hold replaced entries, and must not vouch for their successors. */
  #distrustAfter(index: number): void {
    this.#writtenIndex = Math.min(this.#writtenIndex, index);
    this.#durableIndex = Math.min(this.#durableIndex, index);
  }

  #needsWrite(nowMs: number): boolean {
    if (this.log.snapshot !== this.#writtenSnapshot) return true;
    if (!this.isBallotDurable || this.#writtenIndex < this.log.lastIndex) return true;
    // Commits come in bursts, and a sync for the commit index alone would delay the next entry's.
    const isIdle = nowMs - this.#writtenAtMs >= this.#settings.commitRecordDelayMs;
    return isIdle && this.#writtenCommitIndex < this.#commitIndex;
  }
}

// What a leader knows of one follower's log, and what it sends that follower next: entries, a probe or a snapshot.
import type { Journal } from './journal.ts';
import type { Accepted, PieceTaken, Rejected } from './messages.ts';
import type { Outbox } from './outbox.ts';
import { type Entry, lengthOf, type Snapshot } from './records.ts';
import { batchCount, type Settings } from './settings.ts';

/** Heartbeats queue behind a piece on a slow link, so one answer without progress does not mean that it was lost. */
const ANSWERS_BEFORE_RESENDING = 4;

interface Transfer {
  /** Kept to the end, so that a leader that compacts often does not start over for ever. */
  readonly snapshot: Snapshot;
  /** Undefined until the follower has answered. */
  takenLength: number | undefined;
  idleAnswers: number;
}

export class Progress {
  readonly id: string;
  matchIndex = 0;
  isUnsure = false;
  confirmedRound = 0;
  /** Counted in heartbeats and not in time, so a leader that was stalled does not blame its followers. */
  silentHeartbeats = 0;
  readonly #term: number;
  readonly #journal: Journal;
  readonly #outbox: Outbox;
  readonly #settings: Settings;
  #nextIndex: number;
  /** While the place where the logs agree is unknown, no entries are sent. */
  #isProbing = false;
  /** The last index of each batch that is not yet acknowledged. */
  #inFlight: number[] = [];
  #toldCommitIndex = 0;
  #transfer: Transfer | undefined;

  constructor(id: string, nextIndex: number, journal: Journal, outbox: Outbox, settings: Settings) {
    this.id = id;
    this.#nextIndex = nextIndex;
    this.#term = journal.ballot.term;
    this.#journal = journal;
    this.#outbox = outbox;
    this.#settings = settings;
  }

  /** Carries no data. The answer says from where to go on. */
  probe(): void {
    const { snapshot, baseIndex } = this.#journal.log;
    if (this.#nextIndex > baseIndex) {
      this.#send([]);
      return;
    }
    if (this.#transfer?.takenLength === undefined)
      this.#transfer = { snapshot, takenLength: undefined, idleAnswers: 0 };
    this.#sendPiece(this.#transfer, 0);
  }

  /** What was in flight is lost, and the follower may have come back with an older disk. */
  reconnected(): void {
    this.matchIndex = 0;
    this.probe();
  }

  accepted({ matchIndex }: Accepted): void {
    if (matchIndex >= this.#nextIndex - 1) {
      this.#isProbing = false;
      this.#nextIndex = matchIndex + 1;
    }
    if (this.#transfer && this.#nextIndex > this.#transfer.snapshot.last.index) this.#transfer = undefined;
    if (matchIndex <= this.matchIndex) return;
    this.matchIndex = matchIndex;
    this.#inFlight = this.#inFlight.filter((lastIndex) => lastIndex > matchIndex);
  }

  rejected({ previousIndex, hint }: Rejected): void {
    // Every batch behind a lost one is rejected too, and only the first rejection is news.
    if (previousIndex === 0 || (this.#isProbing && previousIndex !== this.#nextIndex - 1)) return;
    // Either this was delayed or the follower has lost what it acknowledged. Asking again is right for both.
    if (previousIndex <= this.matchIndex) this.matchIndex = 0;
    const agreedIndex = Math.min(this.#journal.log.lastPossibleMatch(hint).index, previousIndex - 1);
    this.#nextIndex = Math.max(this.matchIndex, agreedIndex) + 1;
    this.#isProbing = true;
    this.#inFlight = [];
    this.probe();
  }

  pieceTaken({ index, length }: PieceTaken): void {
    const transfer = this.#transfer;
    if (transfer?.snapshot.last.index !== index) return;
    if (length === transfer.takenLength && ++transfer.idleAnswers < ANSWERS_BEFORE_RESENDING) return;
    transfer.takenLength = length;
    transfer.idleAnswers = 0;
    this.#sendPiece(transfer, this.#settings.batchLength);
  }

  /** Sends what is new, whether or not it is on the leader's own disk yet. */
  replicate(): void {
    const { log, commitIndex } = this.#journal;
    const { batchEntries, batchesInFlight } = this.#settings;
    if (this.#isProbing || this.#nextIndex <= log.baseIndex) return;
    while (this.#nextIndex <= log.lastIndex && this.#inFlight.length < batchesInFlight) {
      const entries = log.range(this.#nextIndex, this.#nextIndex + batchEntries - 1);
      entries.length = batchCount(entries, lengthOf, this.#settings);
      this.#send(entries);
      this.#nextIndex += entries.length;
      this.#inFlight.push(this.#nextIndex - 1);
    }
    if (this.#toldCommitIndex < commitIndex) {
      this.#toldCommitIndex = commitIndex;
      this.#outbox.send(this.id, { type: 'commit', term: this.#term, commitIndex });
    }
  }

  #send(entries: readonly Entry[]): void {
    const { log, commitIndex } = this.#journal;
    const previous = log.positionAt(this.#nextIndex - 1);
    this.#toldCommitIndex = commitIndex;
    this.#outbox.send(this.id, { type: 'append', term: this.#term, previous, entries, commitIndex });
  }

  #sendPiece({ snapshot: { last, membership, state }, takenLength: offset = 0 }: Transfer, length: number): void {
    const piece = { offset, text: state.slice(offset, offset + length), totalLength: state.length };
    this.#outbox.send(this.id, { type: 'piece', term: this.#term, last, membership, ...piece });
  }
}

// Following one leader in one term: taking its entries and snapshots, acknowledging the durable ones, and passing it proposals.
import type { Journal } from './journal.ts';
import type { Append, Piece, Request } from './messages.ts';
import type { Outbox } from './outbox.ts';
import { batchCount, type Settings } from './settings.ts';

export class Following {
  readonly leader: string;
  heardAtMs = 0;
  /** The leader's log contradicts what this member knows to be committed, so a majority has forgotten it. */
  hasDiverged = false;
  readonly #term: number;
  readonly #journal: Journal;
  readonly #outbox: Outbox;
  readonly #settings: Settings;
  readonly #proposals: string[] = [];
  /** Up to here the log is known to be the leader's. What follows may be left over from another term. */
  #verifiedIndex = 0;
  #acknowledgedIndex = 0;
  #arriving = { index: 0, state: '' };

  constructor(leader: string, journal: Journal, outbox: Outbox, settings: Settings) {
    this.leader = leader;
    this.#term = journal.ballot.term;
    this.#journal = journal;
    this.#outbox = outbox;
    this.#settings = settings;
  }

  append({ previous, entries, commitIndex }: Append): void {
    const { log } = this.#journal;
    this.hasDiverged ||= [previous, ...entries].some((at) => at.index <= this.#journal.commitIndex && !log.has(at));
    if (this.hasDiverged) return;
    if (!log.has(previous)) {
      const hint = log.lastPossibleMatch(previous);
      this.#outbox.send(this.leader, { type: 'rejected', term: this.#term, previousIndex: previous.index, hint });
      return;
    }
    // A delayed append must not cut off what later ones added, so entries that are already held stay.
    const firstNew = entries.findIndex((entry) => !log.has(entry));
    if (firstNew >= 0) this.#journal.put(entries.slice(firstNew));
    this.#verifiedIndex = Math.max(this.#verifiedIndex, previous.index + entries.length);
    this.commit(commitIndex);
    // A heartbeat is answered even during a sync, so a slow disk is not taken for a lost follower.
    if (firstNew < 0) this.#acknowledge();
  }

  takePiece({ last, membership, offset, text, totalLength }: Piece): void {
    const { log, commitIndex } = this.#journal;
    if (!log.has(last)) {
      this.hasDiverged ||= last.index <= commitIndex;
      if (this.hasDiverged) return;
      if (this.#arriving.index !== last.index) this.#arriving = { index: last.index, state: '' };
      if (offset === this.#arriving.state.length) this.#arriving.state += text;
      const { index, state } = this.#arriving;
      if (state.length < totalLength) {
        this.#outbox.send(this.leader, { type: 'piece-taken', term: this.#term, index, length: state.length });
        return;
      }
      this.#journal.install({ last, membership, state });
      this.#arriving = { index: 0, state: '' };
    }
    this.#verifiedIndex = Math.max(this.#verifiedIndex, last.index);
    this.commit(last.index);
    this.#acknowledge();
  }

  confirm(round: number): void {
    this.#outbox.send(this.leader, { type: 'confirmed', term: this.#term, round, isUnsure: this.#journal.isUnsure });
  }

  request(request: Request): void {
    this.#outbox.send(this.leader, { ...request, term: this.#term });
  }

  commit(commitIndex: number): void {
    this.#journal.commit(Math.min(commitIndex, this.#verifiedIndex));
  }

  persisted(): void {
    if (this.#matchIndex > this.#acknowledgedIndex) this.#acknowledge();
  }

  propose(command: string): boolean {
    if (this.#proposals.length >= this.#settings.uncommittedEntries) return false;
    this.#proposals.push(command);
    return true;
  }

  flush(): void {
    // The outbox would keep only the last batch.
    if (!this.#journal.isBallotDurable) return;
    while (this.#proposals.length > 0) {
      const count = batchCount(this.#proposals, (command) => command.length, this.#settings);
      this.#outbox.send(this.leader, { type: 'forward', term: this.#term, commands: this.#proposals.splice(0, count) });
    }
  }

  get #matchIndex(): number {
    return Math.min(this.#verifiedIndex, this.#journal.durableIndex);
  }

  #acknowledge(): void {
    this.#acknowledgedIndex = this.#matchIndex;
    const { isUnsure } = this.#journal;
    this.#outbox.send(this.leader, { type: 'accepted', term: this.#term, matchIndex: this.#matchIndex, isUnsure });
  }
}

// Following one leader in one term: taking its entries, acknowledging the durable ones, and passing it proposals.
import type { Journal } from './journal.ts';
import type { Append } from './messages.ts';
import type { Outbox } from './outbox.ts';
import { batchCount, type Settings } from './settings.ts';

export class Following {
  readonly leader: string;
  heardAtMs = 0;
  readonly #term: number;
  readonly #journal: Journal;
  readonly #outbox: Outbox;
  readonly #settings: Settings;
  readonly #proposals: string[] = [];
  /** Up to here the log is known to be the leader's. What follows may be left over from another term. */
  #verifiedIndex = 0;
  #acknowledgedIndex = 0;

  constructor(leader: string, journal: Journal, outbox: Outbox, settings: Settings) {
    this.leader = leader;
    this.#term = journal.ballot.term;
    this.#journal = journal;
    this.#outbox = outbox;
    this.#settings = settings;
  }

  append({ previous, entries, commitIndex }: Append): void {
    const { log } = this.#journal;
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

  forwardProposals(): void {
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
    this.#outbox.send(this.leader, { type: 'accepted', term: this.#term, matchIndex: this.#acknowledgedIndex });
  }
}

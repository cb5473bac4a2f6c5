// One round of asking for pre-votes or for votes.
import { isQuorum } from './configuration.ts';
import type { Journal } from './journal.ts';
import type { VoteReply, VoteRequest } from './messages.ts';
import type { Outbox } from './outbox.ts';

export class Campaign {
  /** A candidate that this one outranks stands in the same term. */
  hasLesserRival = false;
  readonly #request: VoteRequest;
  readonly #journal: Journal;
  readonly #outbox: Outbox;
  readonly #grants = new Map<string, boolean>();

  constructor(type: VoteRequest['type'], id: string, journal: Journal, outbox: Outbox, isInvited: boolean) {
    const term = journal.ballot.term + (type === 'pre-vote' ? 1 : 0);
    this.#request = { type, term, last: journal.log.last, isInvited };
    this.#journal = journal;
    this.#outbox = outbox;
    this.#grants.set(id, journal.isUnsure);
    for (const voter of journal.log.configuration.voters) this.ask(voter.id);
  }

  get term(): number {
    return this.#request.term;
  }

  get isPreVote(): boolean {
    return this.#request.type === 'pre-vote';
  }

  /** The candidate's own vote, like any other, counts only once it is durable. */
  get isWon(): boolean {
    return isQuorum(this.#journal.log.configuration, this.#grants) && this.#journal.isBallotDurable;
  }

  ask(id: string): void {
    if (!this.#grants.has(id)) this.#outbox.send(id, this.#request);
  }

  count(from: string, { type, term, granted, isUnsure = false }: VoteReply): void {
    if (granted && term === this.#request.term && type === `${this.#request.type}-reply`)
      this.#grants.set(from, isUnsure);
  }

  /** The voter may come back with an older disk, and vote again. */
  discount(id: string): void {
    this.#grants.delete(id);
  }
}

// Messages on their way out. Each speaks for its sender's term and vote, so none leaves before those are durable.
import type { Journal } from './journal.ts';
import type { Envelope, Message } from './messages.ts';

export class Outbox {
  readonly #journal: Journal;
  /** Only the newest of each type for each member, so a stuck disk cannot fill the memory. */
  readonly #held = new Map<string, Envelope>();
  #ready: Envelope[] = [];

  constructor(journal: Journal) {
    this.#journal = journal;
  }

  send(to: string, message: Message): void {
    if (this.#journal.isBallotDurable) this.#ready.push({ to, message });
    else this.#held.set(`${message.type} ${to}`, { to, message });
  }

  take(): Envelope[] {
    const ready = this.#ready;
    this.#ready = [];
    if (this.#held.size === 0 || !this.#journal.isBallotDurable) return ready;
    const released = [...this.#held.values(), ...ready];
    this.#held.clear();
    return released;
  }
}

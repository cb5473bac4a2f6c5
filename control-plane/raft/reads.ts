// A member's side of ReadIndex: it asks the leader how far the log went, and a read is ready once that much is applied.
// One question is open at a time, and stands for every read that began before it was asked.

interface Question {
  readonly ticket: number;
  readonly token: string;
  index: number | undefined;
}

export class Reads {
  /** Every read up to this ticket is ready. */
  readyTicket = 0;
  /** Keeps an answer to an earlier run from being taken for this one's. */
  readonly #run: string;
  #lastTicket = 0;
  #question: Question | undefined;

  constructor(run: string) {
    this.#run = run;
  }

  begin(): number {
    return ++this.#lastTicket;
  }

  /** The token of the question that is due, if one is. It is handed out once, until `repeat`. */
  ask(): string | undefined {
    if (this.#question || this.readyTicket === this.#lastTicket) return undefined;
    this.#question = { ticket: this.#lastTicket, token: `${this.#run} ${this.#lastTicket}`, index: undefined };
    return this.#question.token;
  }

  get unansweredToken(): string | undefined {
    return this.#question?.index === undefined ? this.#question?.token : undefined;
  }

  /** A new leader has not heard the question, and its log may never reach an old leader's answer. */
  repeat(): void {
    this.#question = undefined;
  }

  answered(token: string, index: number): void {
    if (this.#question?.token === token) this.#question.index ??= index;
  }

  applied(index: number): void {
    if (this.#question?.index === undefined || index < this.#question.index) return;
    this.readyTicket = this.#question.ticket;
    this.#question = undefined;
  }
}

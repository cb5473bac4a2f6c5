// Virtual time, and ordered connections that can be cut. As with TCP, a cut delays messages and loses none.

export interface Endpoint {
  readonly name: string;
  readonly isRunning: boolean;
}

export class Network {
  now = 0;
  readonly #cuts = new Set<string>();
  readonly #queues = new Map<string, { to: Endpoint; messages: { at: number; deliver: () => void }[] }>();

  send(from: Endpoint, to: Endpoint, deliver: () => void) {
    const key = `${from.name}>${to.name}`;
    const queue = this.#queues.get(key) ?? { to, messages: [] };
    this.#queues.set(key, queue);
    queue.messages.push({ at: this.now + 1, deliver });
  }

  cutOneWay(from: Endpoint, to: Endpoint) {
    this.#cuts.add(`${from.name}>${to.name}`);
  }

  cut(one: Endpoint, ...others: Endpoint[]) {
    for (const other of others) {
      this.cutOneWay(one, other);
      this.cutOneWay(other, one);
    }
  }

  heal() {
    this.#cuts.clear();
  }

  deliver() {
    for (const [key, { to, messages }] of this.#queues) {
      while (!this.#cuts.has(key) && to.isRunning && messages[0]?.at <= this.now) messages.shift()?.deliver();
    }
  }
}

// A client's RESP connection over the simulated network.
import type { Process } from './os/machine.ts';
import type { Endpoint } from './os/network.ts';

export type Reply = string | number | null | { error: string } | Reply[];

/** Returns the reply at `at` and where it ends, or undefined if it has not all arrived. */
function parse(text: string, at: number): [Reply, number] | undefined {
  const lineEnd = text.indexOf('\r\n', at);
  if (lineEnd < 0) return undefined;
  const line = text.slice(at + 1, lineEnd);
  let end = lineEnd + 2;
  if (text[at] === '+') return [line, end];
  if (text[at] === '-') return [{ error: line }, end];
  if (text[at] === ':') return [Number(line), end];
  if (line === '-1') return [null, end];
  if (text[at] === '$')
    return text.length < end + +line + 2 ? undefined : [text.slice(end, end + +line), end + +line + 2];
  const items: Reply[] = [];
  while (items.length < +line) {
    const item = parse(text, end);
    if (!item) return undefined;
    items.push(item[0]);
    end = item[1];
  }
  return [items, end];
}

const encode = (words: string[]): string =>
  `*${words.length}\r\n${words.map((word) => `$${word.length}\r\n${word}\r\n`).join('')}`;

export class Connection {
  readonly endpoint: Endpoint;
  #input = '';
  #changed = (): void => {};

  private constructor(endpoint: Endpoint) {
    this.endpoint = endpoint;
    const close = (): void => this.close();
    const data = (bytes): void => {
      this.#input += bytes.toString('latin1');
      this.#changed();
    };
    endpoint.reader = { data, end: close, reset: close };
  }

  static open(process: Process, host: string, port: number, limitMs: number): Promise<Connection | undefined> {
    const { scheduler, machine, main } = process;
    return new Promise((resolve) => {
      const timer = scheduler.at(scheduler.now + limitMs, () => finish(undefined), main);
      const finish = (endpoint: Endpoint | undefined): void => {
        timer.run = undefined;
        resolve(endpoint && new Connection(endpoint));
      };
      machine.network.connect(main, host, port, () => timer.run !== undefined, finish);
    });
  }

  get isOpen(): boolean {
    return !this.endpoint.isClosed;
  }

  /** Resolves with the replies that came before the connection closed, which it does at the limit. */
  send(commands: string[][], limitMs: number): Promise<Reply[]> {
    const { scheduler, main } = this.endpoint.process;
    const replies: Reply[] = [];
    const timer = scheduler.at(scheduler.now + limitMs, () => this.close(), main);
    this.endpoint.send(Buffer.from(commands.map(encode).join(''), 'latin1'));
    return new Promise((resolve) => {
      this.#changed = () => {
        for (let next = parse(this.#input, 0); next; next = parse(this.#input, 0)) {
          replies.push(next[0]);
          this.#input = this.#input.slice(next[1]);
        }
        if (replies.length < commands.length && this.isOpen) return;
        timer.run = undefined;
        resolve(replies);
      };
      this.#changed();
    });
  }

  close(): void {
    this.endpoint.close();
    this.#changed();
  }
}

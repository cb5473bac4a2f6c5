// A bare socket that shows a server's replies byte for byte, as text of one character per byte.
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import type { Address } from '../../protocol/address.ts';
import type { Lab } from '../harness/lab.ts';

export type Words = readonly (string | number)[];

export const bulk = (text: string): string => `$${text.length}\r\n${text}\r\n`;
export const encode = (words: Words): string => `*${words.length}\r\n${words.map((word) => bulk(`${word}`)).join('')}`;

/** Where the reply that starts at `at` ends; undefined if it is not all there. */
function replyEnd(text: string, at: number): number | undefined {
  const lineEnd = text.indexOf('\r\n', at);
  if (lineEnd < 0) return undefined;
  const type = text[at];
  const count = Number(text.slice(at + 1, lineEnd));
  let end: number | undefined = lineEnd + 2;
  if ('$='.includes(type) && count >= 0) return end + count + 2 <= text.length ? end + count + 2 : undefined;
  const items = '*~>'.includes(type) ? count : type === '%' ? 2 * count : 0;
  for (let item = 0; item < items && end !== undefined; item++) end = replyEnd(text, end);
  return end;
}

/** The replies inside an array, set or map. */
export function itemsOf(reply: string): string[] {
  const items: string[] = [];
  for (let at = reply.indexOf('\r\n') + 2; at < reply.length; at += items[items.length - 1].length) {
    items.push(reply.slice(at, replyEnd(reply, at)));
  }
  return items;
}

export class RawConnection {
  readonly socket: Socket;
  #unread = '';
  #closed = false;
  #wake = (): void => {};

  private constructor(socket: Socket) {
    this.socket = socket.setNoDelay(true).setEncoding('latin1');
    socket.on('error', () => {});
    socket.on('data', (text: string) => {
      this.#unread += text;
      this.#wake();
    });
    socket.on('close', () => {
      this.#closed = true;
      this.#wake();
    });
  }

  static async open(lab: Lab, { host, port }: Address): Promise<RawConnection> {
    const connection = new RawConnection(connect({ host, port }));
    lab.defer(() => connection.socket.destroy());
    await once(connection.socket, 'connect');
    return connection;
  }

  send(text: string): this {
    this.socket.write(text, 'latin1');
    return this;
  }

  async reply(): Promise<string> {
    for (;;) {
      const end = replyEnd(this.#unread, 0);
      if (end !== undefined) return this.#take(end);
      if (this.#closed) throw new Error(`the connection closed after ${JSON.stringify(this.#unread.slice(0, 200))}`);
      await this.#change();
    }
  }

  call(...words: Words): Promise<string> {
    return this.send(encode(words)).reply();
  }

  async pipeline(commands: readonly Words[]): Promise<string[]> {
    this.send(commands.map(encode).join(''));
    const replies: string[] = [];
    while (replies.length < commands.length) replies.push(await this.reply());
    return replies;
  }

  /** Everything unread, once the connection has closed. */
  async untilClosed(): Promise<string> {
    while (!this.#closed) await this.#change();
    return this.#take(this.#unread.length);
  }

  #take(length: number): string {
    const text = this.#unread.slice(0, length);
    this.#unread = this.#unread.slice(length);
    return text;
  }

  #change(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }
}

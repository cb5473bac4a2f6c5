// A load generator for any commands: connections that each send a batch, and wait for all its replies.
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import type { Address } from '../protocol/address.ts';
import { encode, type Words } from '../test/node/raw-connection.ts';

const [ARRAY, BULK, ERROR, MINUS, ZERO, CR] = Buffer.from('*$--0\r');

export interface Batch {
  readonly bytes: Buffer;
  readonly count: number;
}

export function batchOf(commands: readonly Words[]): Batch {
  return { bytes: Buffer.from(commands.map(encode).join(''), 'latin1'), count: commands.length };
}

export class Pipeline {
  readonly #socket: Socket;
  #unread = Buffer.alloc(0);
  /** RESP2 values still to come, with the items of the arrays that have begun. */
  #awaitedCount = 0;
  #done = (): void => {};

  private constructor(socket: Socket) {
    this.#socket = socket.setNoDelay(true).on('data', (bytes) => this.#read(bytes));
  }

  static async open({ host, port }: Address): Promise<Pipeline> {
    const socket = connect({ host, port });
    await once(socket, 'connect');
    return new Pipeline(socket);
  }

  run({ bytes, count }: Batch): Promise<void> {
    this.#awaitedCount = count;
    this.#socket.write(bytes);
    return new Promise((resolve) => {
      this.#done = resolve;
    });
  }

  close(): void {
    this.#socket.destroy();
  }

  #read(chunk: Buffer): void {
    const bytes = this.#unread.length > 0 ? Buffer.concat([this.#unread, chunk]) : chunk;
    let at = 0;
    while (at < bytes.length) {
      let [lineEnd, length] = [at + 1, 0];
      for (; lineEnd < bytes.length && bytes[lineEnd] !== CR; lineEnd++) length = 10 * length + bytes[lineEnd] - ZERO;
      const isNull = bytes[at + 1] === MINUS;
      const end = lineEnd + 2 + (bytes[at] === BULK && !isNull ? length + 2 : 0);
      if (end > bytes.length) break;
      if (bytes[at] === ERROR) throw new Error(bytes.toString('latin1', at, lineEnd));
      this.#awaitedCount += (bytes[at] === ARRAY && !isNull ? length : 0) - 1;
      at = end;
    }
    this.#unread = Buffer.from(bytes.subarray(at));
    if (this.#awaitedCount === 0) this.#done();
  }
}

/** Shares the batches among some connections. */
export async function runBatches(server: Address, batches: Iterable<Batch>, connectionCount: number): Promise<void> {
  const iterator = batches[Symbol.iterator]();
  const work = async (): Promise<void> => {
    const pipeline = await Pipeline.open(server);
    for (let next = iterator.next(); !next.done; next = iterator.next()) await pipeline.run(next.value);
    pipeline.close();
  };
  await Promise.all(Array.from({ length: connectionCount }, work));
}

export function* inBatches(count: number, size: number, commandAt: (index: number) => Words): Generator<Batch> {
  for (let first = 0; first < count; first += size)
    yield batchOf(Array.from({ length: Math.min(size, count - first) }, (_, offset) => commandAt(first + offset)));
}

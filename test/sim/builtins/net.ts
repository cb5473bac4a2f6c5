// As much of `node:net` as the product's wires and listeners use, over the simulated network.
import { EventEmitter } from 'node:events';
import type { Endpoint, Reader } from '../os/network.ts';
import { running } from '../os/scheduler.ts';
import { queueMicrotask, setImmediate } from './globals.ts';

export { BlockList, isIP } from 'node:net';

export class Socket extends EventEmitter {
  connecting = false;
  /** The socket stands for its own descriptor. */
  _handle: { fd: Socket; endpoint?: Endpoint } | null = null;
  readonly #onread;
  readonly #allowHalfOpen: boolean;
  readonly #unsent: { bytes: Buffer; done?(error?: Error): void }[] = [];
  #isDestroyed = false;
  #isEnding = false;
  #hasEnded = false;
  #hasPeerEnded = false;

  constructor({ handle, onread, allowHalfOpen = false }) {
    super();
    this.#onread = onread;
    this.#allowHalfOpen = allowHalfOpen;
    if (handle) this.attach(handle.endpoint);
  }

  get remoteAddress(): string | undefined {
    return this._handle?.endpoint?.peer.process.machine.host;
  }

  get isWanted(): boolean {
    return !this.#isDestroyed;
  }

  setNoDelay(): this {
    return this;
  }

  setKeepAlive(): this {
    return this;
  }

  /** The product's only use is far longer than a run. */
  setTimeout(): this {
    return this;
  }

  attach(endpoint: Endpoint): void {
    this._handle = { fd: this, endpoint };
    this.connecting = false;
    if (this.#onread) this.resume();
    this.#flush();
  }

  pause(): void {
    if (this._handle?.endpoint) this._handle.endpoint.reader = undefined;
  }

  resume(): void {
    const endpoint = this._handle?.endpoint;
    if (!endpoint) return;
    endpoint.reader = this.#reader;
    endpoint.readSoon();
  }

  /** Returns how much the kernel took. */
  writeNow(bytes: Buffer): number {
    const endpoint = this._handle?.endpoint;
    if (!endpoint) return 0;
    const count = Math.max(
      0,
      Math.min(bytes.length, endpoint.process.machine.network.windowBytes - endpoint.unreadBytes),
    );
    if (count > 0 && endpoint.process.enterSystem()) endpoint.send(Buffer.from(bytes.subarray(0, count)));
    return count;
  }

  write(bytes: Buffer, done?: (error?: Error) => void): void {
    this.#unsent.push({ bytes, done });
    this.#flush();
  }

  end(): this {
    this.#isEnding = true;
    this.#flush();
    return this;
  }

  destroy(error?: Error): void {
    if (this.#isDestroyed) return;
    this.#isDestroyed = true;
    this._handle?.endpoint?.close();
    this._handle = null;
    if (this.listenerCount('close') === 0) return;
    setImmediate(() => {
      for (const { done } of this.#unsent.splice(0)) done?.(new Error('the socket was destroyed'));
      if (error) this.emit('error', error);
      this.emit('close');
    });
  }

  fail(code: string): void {
    this.destroy({ name: 'Error', message: code, code } as Error);
  }

  #flush(): void {
    const endpoint = this._handle?.endpoint;
    if (!endpoint) return;
    for (let first = this.#unsent[0]; first; first = this.#unsent[0]) {
      first.bytes = first.bytes.subarray(this.writeNow(first.bytes));
      endpoint.isAwaitingRoom = first.bytes.length > 0;
      if (endpoint.isAwaitingRoom) return;
      this.#unsent.shift();
      if (first.done) queueMicrotask(first.done);
    }
    if (this.#isEnding && !this.#hasEnded) endpoint.shutDown();
    this.#hasEnded = this.#isEnding;
    if (this.#hasEnded && this.#hasPeerEnded) this.destroy();
  }

  readonly #reader: Reader = {
    data: (payload) => this.#onread.callback((payload as Buffer).copy(this.#onread.buffer)),
    end: () => {
      this.#hasPeerEnded = true;
      this.emit('end');
      this.#isEnding ||= !this.#allowHalfOpen;
      this.#flush();
    },
    reset: (code) => this.fail(code),
    writable: () => this.#flush(),
  };
}

export function connect({ host, port, onread }): Socket {
  const socket = new Socket({ handle: undefined, onread });
  socket.connecting = true;
  running.thread.process.machine.network.connect(
    running.thread,
    host,
    port,
    () => socket.isWanted,
    (endpoint) => (endpoint ? socket.attach(endpoint) : socket.fail('ECONNREFUSED')),
  );
  return socket;
}

export function createServer(_: object, accepted: (socket: Socket) => void) {
  const { process } = running.thread;
  const { listeners } = process.machine;
  let boundPort = 0;
  return Object.assign(new EventEmitter(), {
    listen({ port }, listening: () => void): void {
      boundPort = port;
      const accept = (endpoint: Endpoint): void => accepted(new Socket({ handle: { endpoint }, onread: undefined }));
      if (process.isAlive) listeners.set(port, { process, accept });
      queueMicrotask(listening);
    },
    close(): void {
      if (process.isAlive) listeners.delete(boundPort);
    },
  });
}

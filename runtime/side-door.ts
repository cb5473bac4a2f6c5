// Accepts connections while the main thread is kept from its event loop. Node can only accept in an event loop, so a
// thread does that on the same listening socket, and hands the descriptors over.
import type { Server } from 'node:net';
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { type Acceptor, accept, BACKLOG } from './listener.ts';
import type { Logger } from './logger.ts';
import { descriptorOf } from './wire.ts';

export interface DoorSetup {
  readonly descriptor: number;
  readonly backlog: number;
  /** Holds 1 while the thread should accept. */
  readonly isOpen: Int32Array;
  readonly port: MessagePort;
}

export class SideDoor {
  readonly #server: Server;
  readonly #acceptor: Acceptor;
  readonly #logger: Logger;
  readonly #isOpen = new Int32Array(new SharedArrayBuffer(4));
  #port: MessagePort | undefined;

  constructor(server: Server, acceptor: Acceptor, logger: Logger) {
    this.#server = server;
    this.#acceptor = acceptor;
    this.#logger = logger;
  }

  open(): void {
    if (!this.#server.listening) return;
    Atomics.store(this.#isOpen, 0, 1);
    Atomics.notify(this.#isOpen, 0);
    this.#port ??= this.#startThread();
  }

  /** Takes in what has been accepted so far. */
  admit(): void {
    if (!this.#port) return;
    for (let next = receiveMessageOnPort(this.#port); next; next = receiveMessageOnPort(this.#port))
      accept(next.message, this.#acceptor);
  }

  close(): void {
    Atomics.store(this.#isOpen, 0, 0);
    this.#port?.postMessage('park');
  }

  #startThread(): MessagePort {
    const { port1, port2: port } = new MessageChannel();
    const descriptor = descriptorOf(this.#server);
    const workerData: DoorSetup = { descriptor, backlog: BACKLOG, isOpen: this.#isOpen, port };
    new Worker(new URL('./side-door-thread.js', import.meta.url), { workerData, transferList: [port] })
      .on('error', (error) => this.#logger.error(`cannot accept connections during a busy script: ${error.message}`))
      .unref();
    // The thread may accept one more before it parks.
    port1.on('message', (accepted: number) => accept(accepted, this.#acceptor)).unref();
    return port1;
  }
}

// A TCP connection without the stream machinery on its hot path. All use of Node's private socket handle is here.
import { readSync, writeSync } from 'node:fs';
import { connect, type Server, Socket, type SocketConstructorOpts } from 'node:net';
import type { Address } from '../protocol/address.ts';
import { Block } from '../protocol/bytes.ts';
import { SendQueue } from './send-queue.ts';

const READ_BYTES = 256 * 1024;
/** How long a closing peer gets to read what it was sent last. */
const LINGER_MS = 2000;
const KEEPALIVE_MS = 60_000;

/** Every connection of the thread reads into this one block. */
const readBlock = Block.allocate(READ_BYTES);

/** For reads made while a command that came in `readBlock` is still running. */
let pollBlock: Block | undefined;

export interface WireListener {
  /** The bytes are valid only during the call. */
  received(block: Block, length: number): void;
  /** The peer will send no more, but may still be reading. */
  ended(): void;
  /** Everything written has been handed to the kernel. */
  drained(): void;
  closed(error: NodeJS.ErrnoException | undefined): void;
}

interface HandleOwner {
  _handle: { readonly fd: number } | null;
}

/** Negative once it has closed. */
export function descriptorOf(owner: Socket | Server): number {
  return (owner as unknown as HandleOwner)._handle?.fd ?? -1;
}

/** Ends the socket and leaves its connection open. */
export function takeHandle(socket: Socket): unknown {
  const owner = socket as unknown as HandleOwner;
  const handle = owner._handle;
  owner._handle = null;
  socket.destroy();
  return handle;
}

type ReadOptions = { readonly buffer: Buffer; callback(length: number): boolean };

export class Wire {
  listener: WireListener;
  /** Written, and not yet taken by the kernel. */
  backlogBytes = 0;
  /** How much of all the backlog so far the kernel has taken. It stands still while the peer does not read. */
  drainedBytes = 0;
  /** What the listener is being given was read in the middle of a command. */
  isPolled = false;
  readonly socket: Socket;
  readonly #queue = new SendQueue();
  #open = true;
  #reading = true;
  #error: NodeJS.ErrnoException | undefined;

  private constructor(listener: WireListener, create: (onread: ReadOptions) => Socket) {
    this.listener = listener;
    const callback = (length: number): boolean => {
      if (this.#open) this.listener.received(readBlock, length);
      return true;
    };
    this.socket = create({ buffer: readBlock.bytes, callback })
      .setNoDelay(true)
      .setKeepAlive(true, KEEPALIVE_MS)
      .on('end', () => this.listener.ended())
      .on('error', (error) => {
        this.#error = error;
      })
      .on('close', () => {
        this.#open = false;
        this.#queue.clear();
        this.listener.closed(this.#error);
      });
  }

  static dial({ host, port }: Address, listener: WireListener): Wire {
    return new Wire(listener, (onread) => connect({ host, port, onread }));
  }

  /** Only a socket made with `onread` can reuse one read buffer, so an accepted socket's handle moves to a new one. */
  static adopt(accepted: Socket | number, listener: WireListener): Wire {
    const source: object = typeof accepted === 'number' ? { fd: accepted } : { handle: takeHandle(accepted) };
    return new Wire(
      listener,
      (onread) => new Socket({ ...source, onread, allowHalfOpen: true } as SocketConstructorOpts),
    );
  }

  get isOpen(): boolean {
    return this.#open;
  }

  get descriptor(): number {
    return descriptorOf(this.socket);
  }

  /** Reads what has arrived, without the event loop. False if no more will, of which the listener is not told. */
  poll(): boolean {
    if (!this.#open || !this.#reading) return this.#open;
    pollBlock ??= Block.allocate(READ_BYTES);
    const length = this.#readNow(pollBlock.bytes);
    if (length === undefined || length === 0) return length === undefined;
    this.isPolled = true;
    this.listener.received(pollBlock, length);
    this.isPolled = false;
    return this.#open;
  }

  /** The caller may reuse the bytes at once: whatever the kernel does not take now is copied. */
  write(bytes: Buffer, start: number, end: number): void {
    if (!this.#open) return;
    const taken = this.backlogBytes === 0 && !this.socket.connecting ? this.#writeNow(bytes, start, end) : 0;
    if (start + taken < end) this.#writeLater(bytes, start + taken, end);
  }

  /** While it is off, input stays in the kernel, and TCP makes the peer wait. */
  setReading(reading: boolean): void {
    if (reading === this.#reading) return;
    this.#reading = reading;
    if (reading) this.socket.resume();
    else this.socket.pause();
  }

  /** Closes after what was written has gone. Input is drained meanwhile, since unread input would reset the peer. */
  finish(): void {
    if (!this.#open) return;
    this.#open = false;
    this.setReading(true);
    for (let piece = this.#queue.take(); piece; piece = this.#queue.take()) this.socket.write(piece);
    const timer = setTimeout(() => this.socket.destroy(), LINGER_MS).unref();
    this.socket.end().once('close', () => clearTimeout(timer));
  }

  destroy(): void {
    this.#open = false;
    this.socket.destroy();
  }

  /** Undefined if nothing has come yet, and zero at the end or on a failure. */
  #readNow(bytes: Buffer): number | undefined {
    try {
      return readSync(this.descriptor, bytes, 0, bytes.length, null);
    } catch (error) {
      return (error as NodeJS.ErrnoException).code === 'EAGAIN' ? undefined : 0;
    }
  }

  #writeNow(bytes: Buffer, start: number, end: number): number {
    try {
      return writeSync(this.descriptor, bytes, start, Math.min(end - start, 1 << 30));
    } catch {
      // A full socket and a broken one both take the slow path, which waits for the first and reports the second.
      return 0;
    }
  }

  #writeLater(bytes: Buffer, start: number, end: number): void {
    const isIdle = this.backlogBytes === 0;
    this.backlogBytes += end - start;
    this.#queue.append(bytes, start, end);
    if (isIdle) this.#sendPiece();
  }

  #sendPiece(): void {
    const piece = this.#queue.take() as Buffer;
    this.socket.write(piece, (error) => {
      if (error || !this.#open) return;
      this.backlogBytes -= piece.length;
      this.drainedBytes += piece.length;
      if (this.backlogBytes > 0) this.#sendPiece();
      else this.listener.drained();
    });
  }
}

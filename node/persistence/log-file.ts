// Appends to one log file, and knows how far the log is written and how far it is on disk.
import { closeSync, fdatasync, openSync, rmSync, writeFileSync, writeSync } from 'node:fs';
import { promisify } from 'node:util';
import { ByteQueue } from '../../protocol/byte-queue.ts';
import type { Span } from '../../protocol/bytes.ts';
import { withPath } from '../../runtime/durable-file.ts';
import { headerFrame, MAX_TRANSFER_BYTES } from '../../runtime/frame-file.ts';
import type { FrameSink } from '../log/log.ts';
import { LOG_FILE, type LogHeader } from './data-files.ts';

const RETRY_MS = 100;
export const syncData = promisify(fdatasync);

export interface LogFileListener {
  /** An offset or the error changed by itself, outside a call to `append`. */
  progressed(): void;
  /** After a failed sync the kernel may have dropped the data, so trying again would prove nothing. */
  syncFailed(error: Error): void;
}

/** Returns its descriptor, or leaves no file: one that was made and never used would not continue the log. */
export function createLogFile(path: string, header: LogHeader): number {
  const descriptor = openSync(path, 'w', 0o600);
  try {
    writeFileSync(descriptor, headerFrame(LOG_FILE, header));
    return descriptor;
  } catch (error) {
    closeSync(descriptor);
    rmSync(path, { force: true });
    throw withPath(error, path);
  }
}

export class LogFile implements FrameSink {
  writtenOffset: number;
  syncedOffset = -1;
  /** Why writes are failing. What could not be written is kept and tried again. */
  error: string | undefined;
  readonly #descriptor: number;
  readonly #listener: LogFileListener;
  readonly #unwritten = new ByteQueue(0);
  #endOffset: number;
  #syncing: Promise<void>;
  #syncQueued = false;
  #retryTimer: NodeJS.Timeout | undefined;

  /** Nothing here counts as synced before `after`, which stands for the earlier files and this one's name. */
  constructor(descriptor: number, endOffset: number, after: Promise<unknown>, listener: LogFileListener) {
    this.#descriptor = descriptor;
    this.writtenOffset = this.#endOffset = endOffset;
    this.#listener = listener;
    this.#syncing = after.then(() => {}, listener.syncFailed);
  }

  append({ block, start, end }: Span): void {
    this.#endOffset += end - start;
    const stop = this.error === undefined ? this.#write(block.bytes, start, end) : start;
    if (stop < end) this.#unwritten.append(block, stop, end);
  }

  /** Calls made while a sync runs share the next one. */
  requestSync(): void {
    if (this.#syncQueued || this.syncedOffset === this.writtenOffset) return;
    this.#syncQueued = true;
    this.#syncing = this.#syncing.then(() => this.#sync()).catch(this.#listener.syncFailed);
  }

  async close(): Promise<void> {
    clearTimeout(this.#retryTimer);
    this.requestSync();
    await this.#syncing;
    closeSync(this.#descriptor);
  }

  async #sync(): Promise<void> {
    const offset = this.writtenOffset;
    this.#syncQueued = false;
    if (offset === this.syncedOffset) return;
    await syncData(this.#descriptor);
    this.syncedOffset = offset;
    // Outside the promise, so that a fault in what follows is not taken for a failed sync.
    process.nextTick(this.#listener.progressed);
  }

  /** Returns where writing stopped. */
  #write(bytes: Buffer, start: number, end: number): number {
    let at = start;
    try {
      while (at < end) at += writeSync(this.#descriptor, bytes, at, Math.min(end - at, MAX_TRANSFER_BYTES));
      this.writtenOffset = this.#endOffset;
      this.error = undefined;
    } catch (error) {
      this.#retryTimer = setTimeout(() => this.#retry(), this.error === undefined ? 0 : RETRY_MS);
      this.error = (error as Error).message;
    }
    return at;
  }

  #retry(): void {
    const { block, start, end } = this.#unwritten;
    this.#unwritten.consume(this.#write(block.bytes, start, end) - start);
    this.#listener.progressed();
  }
}

// Appends to one log file, and knows how far the log is written and how far it is on disk.
import { closeSync, fdatasync, openSync, rmSync, writeFileSync, writeSync } from 'node:fs';
import { promisify } from 'node:util';
import { ByteQueue } from '../../protocol/byte-queue.ts';
import { Slice, type Span } from '../../protocol/bytes.ts';
import { withPath } from '../../runtime/durable-file.ts';
import { headerFrame, MAX_TRANSFER_BYTES } from '../../runtime/frame-file.ts';
import type { FrameSink } from '../log/log.ts';
import { LOG_FILE, type LogHeader } from './data-files.ts';
import { syncMark } from './sync-mark.ts';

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

export interface LogFileParts {
  /** Tried again, like a write, until it succeeds. */
  open(): number;
  /** Why nothing may be written now, whatever room there is. */
  obstacle(): string | undefined;
  syncName(): Promise<void>;
  /** Settles when the files before this one are on disk. Nothing here counts as synced until then. */
  readonly earlierFiles: Promise<void> | undefined;
  readonly listener: LogFileListener;
}

export class LogFile implements FrameSink {
  writtenOffset: number;
  syncedOffset = -1;
  isSyncing = false;
  /** Why writes are failing. What could not be written is kept and tried again. */
  error: string | undefined;
  readonly #parts: LogFileParts;
  readonly #unwritten = new ByteQueue(0);
  #descriptor: number | undefined;
  #endOffset: number;
  #markedOffset: number;
  #syncing: Promise<void>;
  /** Settles when the file's name is on disk. */
  #named: Promise<void> | undefined;
  #syncQueued = false;
  #retryTimer: NodeJS.Timeout | undefined;

  constructor(endOffset: number, parts: LogFileParts) {
    this.writtenOffset = this.#endOffset = this.#markedOffset = endOffset;
    this.#parts = parts;
    this.#syncing = Promise.resolve(parts.earlierFiles).catch(parts.listener.syncFailed);
    this.#add(this.#unwritten);
  }

  get unwrittenBytes(): number {
    return this.#unwritten.length;
  }

  append(frames: Span): void {
    this.#endOffset += frames.end - frames.start;
    this.#add(frames);
  }

  /** Notes in the file how much of it is on disk, if that is news. */
  markSynced(): void {
    if (this.syncedOffset <= this.#markedOffset || this.error !== undefined) return;
    this.#markedOffset = this.syncedOffset;
    this.#add(Slice.of(syncMark(this.syncedOffset)));
  }

  /** Calls made while a sync runs share the next one. */
  requestSync(): void {
    if (this.#syncQueued || this.syncedOffset === this.writtenOffset) return;
    this.#syncQueued = true;
    this.#afterSyncs(() => this.#sync());
  }

  /** Syncs even if the offset has not moved, since a mark may follow it. */
  async close(): Promise<void> {
    clearTimeout(this.#retryTimer);
    this.#afterSyncs(() => this.#syncUpTo(this.writtenOffset));
    await this.#syncing;
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
  }

  #afterSyncs(step: () => Promise<void>): void {
    this.#syncing = this.#syncing.then(step).catch(this.#parts.listener.syncFailed);
  }

  async #sync(): Promise<void> {
    this.#syncQueued = false;
    if (this.writtenOffset !== this.syncedOffset) await this.#syncUpTo(this.writtenOffset);
  }

  async #syncUpTo(offset: number): Promise<void> {
    this.isSyncing = true;
    await this.#named;
    if (this.#descriptor !== undefined) await syncData(this.#descriptor);
    this.isSyncing = false;
    this.syncedOffset = offset;
    // Outside the promise, so that a fault in what follows is not taken for a failed sync.
    process.nextTick(this.#parts.listener.progressed);
  }

  #add({ block, start, end }: Span): void {
    const stop = this.error === undefined ? this.#write(block.bytes, start, end) : start;
    if (stop < end) this.#unwritten.append(block, stop, end);
  }

  /** Returns where writing stopped. */
  #write(bytes: Buffer, start: number, end: number): number {
    let at = start;
    try {
      const obstacle = this.#parts.obstacle();
      if (obstacle !== undefined) throw new Error(obstacle);
      const descriptor = this.#descriptor ?? this.#open();
      while (at < end) at += writeSync(descriptor, bytes, at, Math.min(end - at, MAX_TRANSFER_BYTES));
      this.writtenOffset = this.#endOffset;
      this.error = undefined;
    } catch (error) {
      this.#retryTimer = setTimeout(() => this.#retry(), this.error === undefined ? 0 : RETRY_MS);
      this.error = (error as Error).message;
    }
    return at;
  }

  #open(): number {
    this.#descriptor = this.#parts.open();
    this.#named = this.#parts.syncName().catch(this.#parts.listener.syncFailed);
    return this.#descriptor;
  }

  #retry(): void {
    const { block, start, end } = this.#unwritten;
    this.#unwritten.consume(this.#write(block.bytes, start, end) - start);
    this.#parts.listener.progressed();
  }
}

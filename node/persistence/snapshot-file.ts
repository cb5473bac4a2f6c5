// A snapshot on its way to disk. It gets its real name only once it is complete and durable.
import { closeSync, fdatasyncSync, openSync, renameSync, rmSync, writeSync } from 'node:fs';
import { Slice, type Span } from '../../protocol/bytes.ts';
import { withPath } from '../../runtime/durable-file.ts';
import { headerFrame, MAX_TRANSFER_BYTES } from '../../runtime/frame-file.ts';
import { type DataFiles, SNAPSHOT_FILE, type SnapshotHeader } from './data-files.ts';
import { syncData } from './log-file.ts';

/** Syncing as it grows leaves little for the end, and little for the log's syncs to queue behind. */
const SYNC_STEP_BYTES = 8 << 20;

export class SnapshotFile {
  readonly generation: number;
  readonly offset: number;
  sizeBytes = 0;
  /** The first failure. Later writes do nothing, and syncing throws it. */
  error: Error | undefined;
  readonly #path: string;
  readonly #temporaryPath: string;
  readonly #descriptor: number;
  #syncing: Promise<void> | undefined;
  #syncDueAtBytes = SYNC_STEP_BYTES;

  constructor(files: DataFiles, header: SnapshotHeader) {
    this.generation = files.newGeneration();
    this.offset = header.offset;
    this.#path = files.pathOf(this.generation, 'snapshot');
    this.#temporaryPath = files.pathOf(this.generation, 'snapshot.tmp');
    this.#descriptor = openSync(this.#temporaryPath, 'w', 0o600);
    this.append(Slice.of(headerFrame(SNAPSHOT_FILE, header)));
  }

  append({ block, start, end }: Span): void {
    if (this.error) return;
    try {
      for (let at = start; at < end; )
        at += writeSync(this.#descriptor, block.bytes, at, Math.min(end - at, MAX_TRANSFER_BYTES));
      this.sizeBytes += end - start;
    } catch (error) {
      this.#fail(error);
    }
  }

  /** Not before `syncNow`, which could not learn of a failure that the kernel had reported here. */
  syncAhead(): void {
    if (this.#syncing || this.sizeBytes < this.#syncDueAtBytes) return;
    this.#syncDueAtBytes = this.sizeBytes + SYNC_STEP_BYTES;
    this.#startSync();
  }

  async sync(): Promise<void> {
    await this.#syncing;
    if (!this.error) await this.#startSync();
    if (this.error) throw this.error;
  }

  syncNow(): void {
    try {
      if (!this.error) fdatasyncSync(this.#descriptor);
    } catch (error) {
      this.#fail(error);
    }
    if (this.error) throw this.error;
  }

  /** Call once it is synced, and sync the directory afterwards. */
  publish(): void {
    renameSync(this.#temporaryPath, this.#path);
    closeSync(this.#descriptor);
  }

  discard(): void {
    const close = (): void => closeSync(this.#descriptor);
    rmSync(this.#temporaryPath, { force: true });
    if (this.#syncing) this.#syncing.then(close);
    else close();
  }

  #startSync(): Promise<void> {
    this.#syncing = syncData(this.#descriptor)
      .catch((error) => this.#fail(error))
      .then(() => {
        this.#syncing = undefined;
      });
    return this.#syncing;
  }

  #fail(error: unknown): void {
    this.error ??= withPath(error, this.#temporaryPath);
  }
}

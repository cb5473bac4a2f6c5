// A snapshot on its way to disk. It gets its real name only once it is complete and durable.
import { closeSync, fdatasyncSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { bufferOf, Slice, type Span } from '../../protocol/bytes.ts';
import { syncPath, withPath } from '../../runtime/durable-file.ts';
import { headerFrame } from '../../runtime/frame-file.ts';
import { type DataFiles, SNAPSHOT_FILE, type SnapshotHeader } from './data-files.ts';
import { syncData } from './log-file.ts';

export class SnapshotFile {
  readonly generation: number;
  readonly offset: number;
  sizeBytes = 0;
  /** The first failure. Later writes do nothing, and committing throws it. */
  error: Error | undefined;
  readonly #files: DataFiles;
  readonly #temporaryPath: string;
  readonly #descriptor: number;

  constructor(files: DataFiles, header: SnapshotHeader) {
    this.generation = files.newGeneration();
    this.offset = header.offset;
    this.#files = files;
    this.#temporaryPath = files.pathOf(this.generation, 'snapshot.tmp');
    this.#descriptor = openSync(this.#temporaryPath, 'w', 0o600);
    this.append(Slice.of(headerFrame(SNAPSHOT_FILE, header)));
  }

  append(frames: Span): void {
    if (this.error) return;
    try {
      writeFileSync(this.#descriptor, bufferOf(frames));
      this.sizeBytes += frames.end - frames.start;
    } catch (error) {
      this.error = error as Error;
    }
  }

  async commit(): Promise<void> {
    await syncData(this.#descriptor).catch((error) => {
      this.error ??= error;
    });
    this.#publish(() => {});
    await this.#files.syncNames();
  }

  commitNow(): void {
    this.#publish(() => fdatasyncSync(this.#descriptor));
    syncPath(this.#files.dir);
  }

  discard(): void {
    rmSync(this.#temporaryPath, { force: true });
    closeSync(this.#descriptor);
  }

  #publish(sync: () => void): void {
    try {
      if (this.error) throw this.error;
      sync();
      renameSync(this.#temporaryPath, this.#files.pathOf(this.generation, 'snapshot'));
    } catch (error) {
      throw withPath(error, this.#temporaryPath);
    } finally {
      this.discard();
    }
  }
}

// Decides when to write a snapshot, and writes it. A snapshot replaces all the log before it, so it is the log's rewrite too.
import type { Settings } from '../../protocol/options.ts';
import type { Logger } from '../../runtime/logger.ts';
import { Snapshot } from '../engine/snapshot.ts';
import type { Log } from '../log/log.ts';
import type { DataFiles } from './data-files.ts';
import { SnapshotFile } from './snapshot-file.ts';

const RETRY_AFTER_FAILURE_MS = 5000;

export interface SaverHost {
  /** Why no snapshot can start now. */
  obstacle(): string | undefined;
  /** Sends what is logged from now on to a new file. */
  startLog(generation: number): void;
}

interface Saving {
  readonly snapshot: Snapshot;
  readonly file: SnapshotFile;
  readonly changeCount: number;
  /** Set once the walk is over and the file is being made durable. */
  committed?: Promise<void>;
}

export class Saver {
  /** Unix milliseconds. */
  savedAt = Date.now();
  failedAt: number | undefined;
  readonly #settings: Settings<'node'>;
  readonly #log: Log;
  readonly #files: DataFiles;
  readonly #logger: Logger;
  readonly #host: SaverHost;
  #saving: Saving | undefined;
  /** Settles when the files that the last `saveNow` replaced are gone. */
  #tidied: Promise<void> | undefined;
  #savedChangeCount = 0;
  #snapshotOffset = 0;
  #snapshotBytes = 0;

  constructor(settings: Settings<'node'>, log: Log, files: DataFiles, logger: Logger, host: SaverHost) {
    this.#settings = settings;
    this.#log = log;
    this.#files = files;
    this.#logger = logger;
    this.#host = host;
  }

  get isSaving(): boolean {
    return this.#saving !== undefined;
  }

  get unsavedChangeCount(): number {
    return this.#log.keyspace.journal.changeCount - this.#savedChangeCount;
  }

  noteSnapshot(offset: number, sizeBytes: number, changeCount = this.#log.keyspace.journal.changeCount): void {
    this.#snapshotOffset = offset;
    this.#snapshotBytes = sizeBytes;
    this.#savedChangeCount = changeCount;
  }

  saveIfDue(): void {
    const resting = this.failedAt !== undefined && Date.now() - this.failedAt < RETRY_AFTER_FAILURE_MS;
    if (this.isSaving || resting || this.#host.obstacle() !== undefined || !this.#isDue()) return;
    try {
      this.saveInBackground();
    } catch (error) {
      this.#failed(error as Error);
    }
  }

  /** Throws if it cannot start. */
  saveInBackground(): void {
    const saving = this.#start(() => {
      saving.committed = saving.file
        .commit()
        .then(() => this.#succeeded(saving))
        .catch((error) => this.#failed(error))
        .finally(() => this.#forget(saving));
    });
  }

  /** Throws if it fails. */
  saveNow(): void {
    const saving = this.#start(() => {});
    saving.snapshot.complete();
    this.#forget(saving);
    try {
      saving.file.commitNow();
    } catch (error) {
      this.failedAt = Date.now();
      throw error;
    }
    this.#tidied = this.#succeeded(saving).catch((error) => this.#failed(error));
  }

  /** A snapshot that is already being committed goes through: it is a true earlier state. */
  cancel(): void {
    const saving = this.#saving;
    if (!saving || saving.committed) return;
    saving.snapshot.abandon();
    saving.file.discard();
    this.#forget(saving);
  }

  /** Without a log, the last snapshot is all that a restart will have. */
  async close(): Promise<void> {
    this.cancel();
    await this.#saving?.committed;
    if (!this.#settings.appendonly && this.#settings.save.length > 0 && this.unsavedChangeCount > 0) this.saveNow();
    await this.#tidied;
  }

  #isDue(): boolean {
    const { appendonly, save, autoAofRewriteMinSize, autoAofRewritePercentage } = this.#settings;
    if (!appendonly) {
      const seconds = (Date.now() - this.savedAt) / 1000;
      return save.some((rule) => seconds >= rule.seconds && this.unsavedChangeCount >= Math.max(1, rule.changes));
    }
    const allowedBytes = Math.max(autoAofRewriteMinSize, (this.#snapshotBytes * autoAofRewritePercentage) / 100);
    return autoAofRewritePercentage > 0 && this.#log.sealedOffset - this.#snapshotOffset >= allowedBytes;
  }

  #start(finished: () => void): Saving {
    const log = this.#log;
    log.seal();
    const obstacle = this.#host.obstacle();
    if (obstacle !== undefined) throw new Error(obstacle);
    const file = new SnapshotFile(this.#files, { offset: log.sealedOffset, history: log.history });
    try {
      this.#host.startLog(file.generation);
      const write = file.append.bind(file);
      const snapshot = Snapshot.start(log.keyspace, { write, isCongested: () => false, finished });
      if (!snapshot) throw new Error('too many snapshots are in progress');
      this.#saving = { snapshot, file, changeCount: log.keyspace.journal.changeCount };
      return this.#saving;
    } catch (error) {
      file.discard();
      throw error;
    }
  }

  #forget(saving: Saving): void {
    if (this.#saving === saving) this.#saving = undefined;
  }

  async #succeeded({ file, changeCount }: Saving): Promise<void> {
    this.noteSnapshot(file.offset, file.sizeBytes, changeCount);
    this.savedAt = Date.now();
    this.failedAt = undefined;
    this.#logger.debug({ bytes: file.sizeBytes }, 'snapshot saved');
    await this.#files.removeBefore(file.generation);
  }

  #failed(error: Error): void {
    this.failedAt = Date.now();
    this.#logger.error(`the snapshot failed, and the earlier files are kept: ${error.message}`);
  }
}

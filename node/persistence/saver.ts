// Decides when to write a snapshot, and writes it. A snapshot replaces all the log before it, so a save and a rewrite
// of the log are the same work, and differ only in what is recorded of them.
import type { Span } from '../../protocol/bytes.ts';
import type { SaveRule, Settings } from '../../protocol/options.ts';
import { syncPath } from '../../runtime/durable-file.ts';
import type { Logger } from '../../runtime/logger.ts';
import { Snapshot } from '../engine/snapshot.ts';
import type { Log } from '../log/log.ts';
import type { DataFiles } from './data-files.ts';
import type { Base } from './recovery.ts';
import { whenThereIsRoom } from './room.ts';
import { SaveRecord } from './save-record.ts';
import { SnapshotFile } from './snapshot-file.ts';

export type Purpose = 'save' | 'rewrite';

export interface SaverHost {
  /** Why no snapshot can start now. */
  obstacle(): string | undefined;
  /** Sends what is logged from now on to a new file. */
  startLog(generation: number): void;
  /** `stopsWrites` may have changed. */
  changed(): void;
}

export interface Saving {
  readonly purpose: Purpose;
  /** On the monotonic clock. */
  readonly startedAt: number;
  readonly snapshot: Snapshot;
  readonly file: SnapshotFile;
  readonly changeCount: number;
  /** Set once the walk is over and the file is being made durable. */
  committed?: Promise<void>;
}

export class Saver {
  /** Unix milliseconds. As in Redis, a rewrite does not move it. */
  savedAt = Date.now();
  base: Base = { generation: 0, offset: 0, sizeBytes: 0 };
  /** The one in the background. */
  saving: Saving | undefined;
  /** A rewrite that does not fit fills the disk under the log, so its tries grow rare. */
  readonly records: Record<Purpose, SaveRecord> = { save: new SaveRecord(5000), rewrite: new SaveRecord(600_000) };
  /** Set by SHUTDOWN, in place of what the options say. */
  savesAtClose: boolean | undefined;
  readonly #settings: Settings<'node'>;
  readonly #log: Log;
  readonly #files: DataFiles;
  readonly #logger: Logger;
  readonly #host: SaverHost;
  /** Settles when the files that the last snapshot replaced are gone. */
  #tidied: Promise<void> | undefined;
  #savedChangeCount = 0;
  #isClosed = false;

  constructor(settings: Settings<'node'>, log: Log, files: DataFiles, logger: Logger, host: SaverHost) {
    this.#settings = settings;
    this.#log = log;
    this.#files = files;
    this.#logger = logger;
    this.#host = host;
  }

  get unsavedChangeCount(): number {
    return this.#log.keyspace.journal.changeCount - this.#savedChangeCount;
  }

  /** Snapshots are all that keeps the data, and they are failing. */
  get stopsWrites(): boolean {
    return this.records.save.failureCount > 0 && this.followsRules;
  }

  get followsRules(): boolean {
    return !this.#settings.appendonly && this.#settings.save.length > 0;
  }

  /** The keyspace has just been filled from this snapshot and the log after it. */
  noteLoaded(base: Base): void {
    this.base = base;
    this.#savedChangeCount = this.#log.keyspace.journal.changeCount;
  }

  saveIfDue(): void {
    if (this.saving || this.#isClosed || this.#host.obstacle() !== undefined) return;
    const purpose = (['rewrite', 'save'] as const).find((purpose) => this.#isDue(purpose));
    if (purpose) this.saveInBackground(purpose);
  }

  /** Starts it after the present turn, or else after the one that is running. */
  schedule(purpose: Purpose): void {
    if (!this.records[purpose].isScheduled) setImmediate(() => this.saveIfDue());
    this.records[purpose].isScheduled = true;
  }

  /** None may be running. Returns why it could not start. */
  saveInBackground(purpose: Purpose): Error | undefined {
    this.records[purpose].isScheduled = false;
    try {
      const saving = this.#start(purpose, {
        wrote: () => (saving.file.error ? this.#giveUp(saving) : saving.file.syncAhead()),
        finished: () => {
          saving.committed ??= this.#commit(saving);
        },
      });
      this.saving = saving;
      return undefined;
    } catch (error) {
      this.#failed(purpose, error as Error);
      return error as Error;
    }
  }

  /** Throws if it fails. A rewrite may be running. */
  saveNow(): void {
    const saving = this.#start('save', { wrote: () => {}, finished: () => {} });
    saving.snapshot.complete();
    try {
      saving.file.syncNow();
      saving.file.publish();
    } catch (error) {
      saving.file.discard();
      throw error;
    }
    syncPath(this.#files.dir);
    this.#succeeded(saving);
  }

  /** A snapshot that is already being committed goes through: it is a true earlier state. */
  cancel(): void {
    const { saving } = this;
    if (!saving || saving.committed) return;
    saving.snapshot.abandon();
    saving.file.discard();
    this.saving = undefined;
  }

  /** Without a log, the last snapshot is all that a restart will have, so the node waits for room to write it. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.cancel();
    await this.saving?.committed;
    if ((this.savesAtClose ?? this.followsRules) && this.unsavedChangeCount > 0) {
      await whenThereIsRoom(
        () => this.saveNow(),
        ({ message }) => this.#logger.error(`waiting for room to save before stopping: ${message}`),
      );
    }
    await this.#tidied;
  }

  #isDue(purpose: Purpose): boolean {
    const { isScheduled, isResting } = this.records[purpose];
    if (isScheduled || isResting) return isScheduled;
    const { appendonly, save, autoAofRewriteMinSize, autoAofRewritePercentage } = this.#settings;
    if (purpose === 'rewrite') {
      const allowedBytes = Math.max(autoAofRewriteMinSize, (this.base.sizeBytes * autoAofRewritePercentage) / 100);
      return appendonly && autoAofRewritePercentage > 0 && this.#log.sealedOffset - this.base.offset >= allowedBytes;
    }
    const seconds = (Date.now() - this.savedAt) / 1000;
    const isMet = (rule: SaveRule): boolean =>
      seconds >= rule.seconds && this.unsavedChangeCount >= Math.max(1, rule.changes);
    return this.stopsWrites || (!appendonly && save.some(isMet));
  }

  #start(purpose: Purpose, { wrote, finished }: { wrote(): void; finished(): void }): Saving {
    const log = this.#log;
    this.records[purpose].startCount++;
    log.seal();
    const obstacle = this.#host.obstacle();
    if (obstacle !== undefined) throw new Error(obstacle);
    const file = new SnapshotFile(this.#files, { offset: log.sealedOffset, history: log.history });
    try {
      this.#host.startLog(file.generation);
      const write = (frame: Span): void => {
        file.append(frame);
        wrote();
      };
      const snapshot = Snapshot.start(log.keyspace, { write, isCongested: () => false, finished });
      if (!snapshot) throw new Error('too many snapshots are in progress');
      return { purpose, startedAt: performance.now(), snapshot, file, changeCount: log.keyspace.journal.changeCount };
    } catch (error) {
      file.discard();
      throw error;
    }
  }

  /** At once, since the log may need the room that the file has taken. */
  #giveUp(saving: Saving): void {
    saving.snapshot.abandon();
    saving.committed ??= this.#commit(saving);
  }

  async #commit(saving: Saving): Promise<void> {
    const { file, purpose } = saving;
    try {
      try {
        await file.sync();
        file.publish();
      } catch (error) {
        file.discard();
        throw error;
      }
      await this.#files.syncNames();
      this.#succeeded(saving);
    } catch (error) {
      this.#failed(purpose, error as Error);
    }
    this.records[purpose].durationMs = performance.now() - saving.startedAt;
    this.saving = undefined;
    if (this.records.save.isScheduled || this.records.rewrite.isScheduled) this.saveIfDue();
  }

  #succeeded({ purpose, file, changeCount }: Saving): void {
    const { generation, offset, sizeBytes } = file;
    // A SAVE or a full sync may have overtaken it.
    if (generation > this.base.generation) this.base = { generation, offset, sizeBytes };
    if (purpose === 'save') {
      this.savedAt = Date.now();
      this.#savedChangeCount = Math.max(this.#savedChangeCount, changeCount);
    }
    this.records[purpose].noteSuccess();
    this.#logger.debug({ bytes: sizeBytes }, 'snapshot saved');
    this.#host.changed();
    this.#tidied = this.#files
      .removeBefore(this.base.generation)
      .catch(({ message }) => this.#logger.warn(`a replaced file cannot be removed: ${message}`));
  }

  #failed(purpose: Purpose, error: Error): void {
    this.records[purpose].noteFailure();
    this.#logger.error(`the snapshot failed, and the earlier files are kept: ${error.message}`);
    this.#host.changed();
  }
}

// Keeps the log on disk: recovery, the sync policy, and the change of files when a snapshot or a full sync begins.
import { openSync, renameSync, rmSync } from 'node:fs';
import type { Span } from '../../protocol/bytes.ts';
import type { Settings } from '../../protocol/options.ts';
import type { Logger } from '../../runtime/logger.ts';
import type { Log } from '../log/log.ts';
import { DataFiles, type SnapshotHeader } from './data-files.ts';
import type { Identity } from './identity.ts';
import { createLogFile, LogFile, type LogFileListener } from './log-file.ts';
import { recover } from './recovery.ts';
import { Saver } from './saver.ts';
import { SnapshotFile } from './snapshot-file.ts';

const SYNC_INTERVAL_MS = 1000;

/** A full sync whose snapshot is still arriving. */
interface IncomingCopy {
  readonly file: SnapshotFile | undefined;
  readonly load: (frame: Span) => void;
}

export class Storage {
  readonly saver: Saver;
  readonly #settings: Settings<'node'>;
  readonly #log: Log;
  readonly #identity: Identity;
  readonly #logger: Logger;
  readonly #listener: LogFileListener;
  readonly #files: DataFiles;
  readonly #timer = setInterval(() => this.#everySecond(), SYNC_INTERVAL_MS);
  #logFile: LogFile | undefined;
  #copy: IncomingCopy | undefined;
  /** Settles when a full sync's files have their real names. Until then a restart would not find its data. */
  #adoption: Promise<void> | undefined;

  constructor(settings: Settings<'node'>, log: Log, identity: Identity, logger: Logger, listener: LogFileListener) {
    this.#settings = settings;
    this.#log = log;
    this.#identity = identity;
    this.#logger = logger;
    this.#listener = listener;
    this.#files = new DataFiles(settings.dir);
    this.saver = new Saver(settings, log, this.#files, logger, {
      obstacle: () => this.error ?? (this.#copy || this.#adoption ? 'a full sync is under way' : undefined),
      startLog: (generation) => this.#startLog(this.#files.pathOf(generation, 'log')),
    });
    this.#load();
  }

  get error(): string | undefined {
    return this.#logFile?.error;
  }

  get isCopying(): boolean {
    return this.#copy !== undefined;
  }

  /** How far the log may be acknowledged. Asking for the disk starts the sync that it needs. */
  safeOffset(needsDisk: boolean): number {
    const file = this.#logFile;
    if (this.#copy || this.#adoption) return -1;
    if (!file) return this.#log.sealedOffset;
    if (!needsDisk && this.#settings.appendfsync !== 'always') return file.writtenOffset;
    file.requestSync();
    return file.syncedOffset;
  }

  /** Empties the keyspace for a full sync. The old files stay until the new ones are complete. May throw. */
  beginCopy(header: SnapshotHeader): void {
    if (this.#adoption) throw new Error('the last full sync is still being stored');
    this.saver.cancel();
    const file = this.#settings.appendonly ? new SnapshotFile(this.#files, header) : undefined;
    this.#copy = { file, load: this.#log.restartAt(header.offset, header.history, () => this.#finishCopy(file)) };
    if (file) this.#startLog(this.#files.pathOf(file.generation, 'log.tmp'));
  }

  /** Throws if the frame cannot be stored. */
  copyFrame(frame: Span): void {
    const { file, load } = this.#copy as IncomingCopy;
    file?.append(frame);
    if (file?.error) throw file.error;
    load(frame);
  }

  /** Goes back to the data from before the full sync, so that half a copy is never served or promoted. */
  abandonCopy(): void {
    if (!this.#copy) return;
    const { file } = this.#copy;
    this.#copy = undefined;
    file?.discard();
    if (file) rmSync(this.#files.pathOf(file.generation, 'log.tmp'), { force: true });
    this.#load();
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    this.#log.seal();
    await this.#adoption;
    if (!this.#copy) await this.saver.close();
    await this.#logFile?.close();
    if (this.error === undefined) this.#identity.noteCleanStop();
  }

  #load(): void {
    const { snapshotBytes, snapshotOffset, lastLog } = recover(this.#files, this.#log, this.#identity, this.#logger);
    this.#identity.begin();
    this.saver.noteSnapshot(snapshotOffset, snapshotBytes);
    if (!this.#settings.appendonly) return;
    if (lastLog) this.#appendTo(openSync(lastLog, 'a'));
    else this.#startLog(this.#files.pathOf(this.#files.newGeneration(), 'log'));
  }

  #startLog(path: string): void {
    if (!this.#settings.appendonly) return;
    this.#appendTo(createLogFile(path, { startOffset: this.#log.sealedOffset }));
  }

  /** Takes a file that is already open, because nothing may fail once the last one is being closed. */
  #appendTo(descriptor: number): void {
    const after = Promise.all([this.#logFile?.close(), this.#files.syncNames()]);
    this.#log.file = this.#logFile = new LogFile(descriptor, this.#log.sealedOffset, after, this.#listener);
  }

  #finishCopy(file: SnapshotFile | undefined): void {
    this.#copy = undefined;
    if (!file) return;
    this.#adoption = this.#adopt(file).then(() => {
      this.#adoption = undefined;
      process.nextTick(this.#listener.progressed);
    }, this.#listener.syncFailed);
  }

  /** The snapshot is named first: alone it is an earlier state, while the log alone would follow nothing. */
  async #adopt(file: SnapshotFile): Promise<void> {
    const files = this.#files;
    await file.commit();
    renameSync(files.pathOf(file.generation, 'log.tmp'), files.pathOf(file.generation, 'log'));
    await files.syncNames();
    this.saver.noteSnapshot(file.offset, file.sizeBytes);
    await files.removeBefore(file.generation);
  }

  #everySecond(): void {
    if (this.#settings.appendfsync === 'everysec') this.#logFile?.requestSync();
    this.saver.saveIfDue();
  }
}

// Keeps the log on disk: recovery, the sync policy, and the change of files when a snapshot or a full sync begins.
import { openSync, renameSync, rmSync } from 'node:fs';
import type { Span } from '../../protocol/bytes.ts';
import type { Settings } from '../../protocol/options.ts';
import { DamageError } from '../../runtime/durable-file.ts';
import type { Logger } from '../../runtime/logger.ts';
import type { Log } from '../log/log.ts';
import { DataFiles, type SnapshotHeader } from './data-files.ts';
import type { Identity } from './identity.ts';
import { createLogFile, LogFile, type LogFileListener } from './log-file.ts';
import { quarantineSuffix } from './quarantine.ts';
import { recover } from './recovery.ts';
import { whenThereIsRoom } from './room.ts';
import { Saver } from './saver.ts';
import { SnapshotFile } from './snapshot-file.ts';

const SYNC_INTERVAL_MS = 1000;
/** A full sync that did not fit is not tried again for this long, since each try ends in reloading the old files. */
const COPY_REST_MS = 5000;
/** Redis's words. */
const SAVES_FAILING =
  "Redis is configured to save RDB snapshots, but it's currently unable to persist to disk. Commands that may modify " +
  'the data set are disabled, because this instance is configured to report errors during writes if RDB snapshotting ' +
  'fails (stop-writes-on-bgsave-error option). Please check the Redis logs for details about the RDB error.';

/** A full sync whose snapshot is still arriving. */
interface IncomingCopy {
  readonly file: SnapshotFile | undefined;
  readonly load: (frame: Span) => void;
}

export class Storage {
  readonly saver: Saver;
  /** By the last start. */
  readonly loadedKeyCount: number;
  readonly #settings: Settings<'node'>;
  readonly #log: Log;
  readonly #identity: Identity;
  readonly #logger: Logger;
  readonly #listener: LogFileListener;
  readonly #files: DataFiles;
  readonly #timer: NodeJS.Timeout;
  #logFile: LogFile | undefined;
  #copy: IncomingCopy | undefined;
  #misfitAt = Number.NEGATIVE_INFINITY;
  /** Settles when a full sync's files have their real names. Until then a restart would not find its data. */
  #adoption: Promise<void> | undefined;
  #adoptionError: string | undefined;

  constructor(settings: Settings<'node'>, log: Log, identity: Identity, logger: Logger, listener: LogFileListener) {
    this.#settings = settings;
    this.#log = log;
    this.#identity = identity;
    this.#logger = logger;
    this.#listener = listener;
    this.#files = new DataFiles(settings.dir);
    this.saver = new Saver(settings, log, this.#files, logger, {
      obstacle: () => this.#logFile?.error ?? (this.#copy || this.#adoption ? 'a full sync is under way' : undefined),
      startLog: (generation) => this.#switchLog(this.#files.pathOf(generation, 'log')),
      changed: () => process.nextTick(listener.progressed),
    });
    const lastLog = this.#load();
    this.loadedKeyCount = log.keyspace.keyCount;
    if (identity.isCopy) logger.warn('this directory was copied or restored, so it may lack acknowledged writes');
    identity.begin();
    this.#continueLog(lastLog);
    this.#timer = setInterval(() => this.#everySecond(), SYNC_INTERVAL_MS);
  }

  /** Why the node can take no writes. */
  get error(): string | undefined {
    return this.logError ?? (this.saver.stopsWrites ? SAVES_FAILING : undefined);
  }

  /** The same, in the words that Redis gives a client. */
  get refusal(): string | undefined {
    return this.logError === undefined ? this.error : `Errors writing to the AOF file: ${this.logError}`;
  }

  /** Until then it takes no full sync, because there is no room for one. */
  get restsUntil(): number {
    return this.#identity.error === undefined ? this.#misfitAt + COPY_REST_MS : performance.now() + SYNC_INTERVAL_MS;
  }

  get logError(): string | undefined {
    return this.#identity.error ?? this.#logFile?.error ?? this.#adoptionError;
  }

  get unwrittenBytes(): number {
    return this.#logFile?.unwrittenBytes ?? 0;
  }

  get isSyncing(): boolean {
    return this.#logFile?.isSyncing ?? false;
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

  /** Call before `appendfsync` changes, or the next start would trust the log too far. Returns why it must not. */
  prepareSyncPolicy(policy: Settings<'node'>['appendfsync']): string | undefined {
    if (policy === 'always') return undefined;
    this.#identity.stopSyncingAlways(policy);
    return this.#identity.error;
  }

  compactSoon(): void {
    this.saver.schedule(this.#settings.appendonly ? 'rewrite' : 'save');
  }

  /** Empties the keyspace for a full sync. The old files stay until the new ones are complete. May throw. */
  beginCopy(header: SnapshotHeader): void {
    if (this.#adoption) throw new Error('the last full sync is still being stored');
    if (this.#identity.error !== undefined) throw new Error(this.#identity.error);
    this.saver.cancel();
    const file = this.#settings.appendonly ? new SnapshotFile(this.#files, header) : undefined;
    try {
      if (file) this.#switchLog(this.#files.pathOf(file.generation, 'log.tmp'), header.offset);
    } catch (error) {
      this.#misfitAt = performance.now();
      file?.discard();
      throw error;
    }
    this.#copy = { file, load: this.#log.restartAt(header.offset, header.history, () => this.#finishCopy(file)) };
  }

  /** Throws if the frame cannot be stored. */
  copyFrame(frame: Span): void {
    const { file, load } = this.#copy as IncomingCopy;
    file?.append(frame);
    file?.syncAhead();
    if (file?.error) throw file.error;
    load(frame);
  }

  /** Goes back to the data from before the full sync, so that half a copy is never served or promoted. */
  abandonCopy(): void {
    if (!this.#copy) return;
    const { file } = this.#copy;
    if (file?.error || this.#logFile?.error !== undefined) this.#misfitAt = performance.now();
    this.#copy = undefined;
    file?.discard();
    if (file) rmSync(this.#files.pathOf(file.generation, 'log.tmp'), { force: true });
    this.#continueLog(this.#reload());
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    this.#log.seal();
    // A full sync that is waiting for room has acknowledged nothing, and can be left.
    if (this.#adoptionError !== undefined) return;
    await this.#adoption;
    if (!this.#copy) await this.saver.close();
    await this.#logFile?.close();
    if (this.#logFile?.error === undefined) this.#identity.noteCleanStop();
  }

  /** Returns the log file to go on with. */
  #load(): string | undefined {
    const { base, lastLog } = recover(this.#files, this.#log, this.#identity, this.#logger);
    this.saver.noteLoaded(base);
    return lastLog;
  }

  /** Only a node outside the in-sync set takes a full sync, so nothing rests on these files and it can keep its id. */
  #reload(): string | undefined {
    if (!this.#settings.appendonly) this.#identity.setDoubt(true);
    try {
      return this.#load();
    } catch (error) {
      if (!(error instanceof DamageError)) throw error;
      const suffix = quarantineSuffix();
      this.#logger.error(`${error.finding}; the files are kept as *${suffix}, and the node goes on empty`);
      this.#identity.setDoubt(true);
      this.#files.setAside(suffix);
      return this.#load();
    }
  }

  /** Cannot fail: with no room, the file is opened when there is some. */
  #continueLog(lastLog: string | undefined): void {
    if (!this.#settings.appendonly) return;
    const startOffset = this.#log.sealedOffset;
    const path = lastLog ?? this.#files.pathOf(this.#files.newGeneration(), 'log');
    this.#appendTo(() => (lastLog ? openSync(path, 'a') : createLogFile(path, { startOffset })), startOffset);
  }

  /** Throws, and stays with the present file, if the new one cannot be made. */
  #switchLog(path: string, startOffset = this.#log.sealedOffset): void {
    if (!this.#settings.appendonly) return;
    if (this.#identity.error !== undefined) throw new Error(this.#identity.error);
    const descriptor = createLogFile(path, { startOffset });
    this.#appendTo(() => descriptor, startOffset);
  }

  #appendTo(open: () => number, endOffset: number): void {
    this.#log.file = this.#logFile = new LogFile(endOffset, {
      open,
      obstacle: () => this.#identity.error,
      syncName: () => this.#files.syncNames(),
      earlierFiles: this.#logFile?.close(),
      listener: this.#listener,
    });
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
    const { generation, offset, sizeBytes } = file;
    await file.sync();
    await this.#rename(() => file.publish());
    await this.#rename(() => renameSync(files.pathOf(generation, 'log.tmp'), files.pathOf(generation, 'log')));
    this.saver.noteLoaded({ generation, offset, sizeBytes });
    await files.removeBefore(generation);
  }

  /** Even a name can need a block. */
  async #rename(step: () => void): Promise<void> {
    await whenThereIsRoom(step, ({ message }) => {
      this.#adoptionError = message;
      process.nextTick(this.#listener.progressed);
    });
    this.#adoptionError = undefined;
    await this.#files.syncNames();
  }

  #everySecond(): void {
    if (this.#identity.error !== undefined) {
      this.#identity.retry();
      this.#listener.progressed();
    }
    this.#logFile?.markSynced();
    if (this.#settings.appendfsync === 'everysec') this.#logFile?.requestSync();
    this.saver.saveIfDue();
  }
}

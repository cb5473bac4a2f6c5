// One data directory, which knows what of it would survive a power cut.
import type { Chance } from '../chance.ts';

const SECTOR_BYTES = 512;

export class File {
  bytes = Buffer.alloc(0);
  size = 0;
  syncedSize = 0;
  /** As a change time would, this tells a file from its copy. */
  stamp: number;

  constructor(stamp: number) {
    this.stamp = stamp;
  }

  get content(): Buffer {
    return this.bytes.subarray(0, this.size);
  }

  append(data: Uint8Array): void {
    if (this.size + data.length > this.bytes.length)
      this.bytes = Buffer.concat([this.content], 2 * (this.size + data.length));
    this.bytes.set(data, this.size);
    this.size += data.length;
  }

  truncate(size: number): void {
    this.size = size;
    this.syncedSize = Math.min(this.syncedSize, size);
  }
}

export type Backup = ReadonlyMap<string, { readonly content: Buffer; readonly stamp: number }>;

export class Disk {
  files = new Map<string, File>();
  isFull = false;
  /** Syncs fail, after which nothing can be assumed about what was unsynced. */
  isFailing = false;
  readonly syncMs: number;
  slowdown = 1;
  readonly #chance: Chance;
  #stampCount = 0;
  /** The directory after each change since it was last synced. A journalling file system keeps them in order. */
  #states = [this.files];

  constructor(chance: Chance) {
    this.#chance = chance;
    this.syncMs = chance.scale(0.2, 10);
  }

  get durableFiles(): ReadonlyMap<string, File> {
    return this.#states[0];
  }

  create(path: string): File {
    const file = new File(++this.#stampCount);
    this.change((files) => files.set(path, file));
    return file;
  }

  change(edit: (files: Map<string, File>) => unknown): void {
    this.files = new Map(this.files);
    edit(this.files);
    this.#states.push(this.files);
  }

  /** Returns what to call when the sync is over. It covers only what was there when it began. */
  beginSync(file: File | undefined): () => void {
    const [size, names] = [file?.size ?? 0, this.files];
    return () => {
      if (file) file.syncedSize = Math.max(file.syncedSize, Math.min(size, file.size));
      else this.#states.splice(0, this.#states.indexOf(names));
    };
  }

  losePower(): void {
    const chance = this.#chance;
    this.files = chance.of(0.5) ? this.#states[0] : chance.pick(this.#states);
    this.#states = [this.files];
    for (const file of this.files.values()) {
      const kept = file.syncedSize + (chance.of(0.5) ? 0 : chance.below(file.size - file.syncedSize + 1));
      // A file's length can reach the disk before its data does, and a later sector before an earlier one.
      const sectorEnd = Math.min(file.size, (Math.floor(file.syncedSize / SECTOR_BYTES) + 1) * SECTOR_BYTES);
      const fate = chance.fraction();
      if (fate < 0.15) file.bytes.fill(0, file.syncedSize, sectorEnd);
      else if (fate < 0.35) file.bytes.fill(0, kept, file.size);
      else file.size = kept;
      file.syncedSize = file.size;
    }
  }

  backUp(): Backup {
    return new Map(
      Array.from(this.files, ([path, file]) => [path, { content: Buffer.from(file.content), stamp: file.stamp }]),
    );
  }

  /** The rollback of a volume keeps the files' times, where a copy does not. */
  restore(backup: Backup, isRollback = false): void {
    this.files = new Map();
    for (const [path, { content, stamp }] of backup) {
      const file = this.create(path);
      if (isRollback) file.stamp = stamp;
      file.append(content);
      file.syncedSize = file.size;
    }
    this.#states = [this.files];
  }
}

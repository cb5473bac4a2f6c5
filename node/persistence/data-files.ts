// The names of a node's files. Its data is the newest snapshot, then the logs of that generation and later ones.
import { closeSync, fsync, openSync, readdirSync, renameSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { syncPath } from '../../runtime/durable-file.ts';
import type { FileKind } from '../../runtime/frame-file.ts';
import type { History } from '../log/history.ts';

export const LOG_FILE: FileKind = { kind: 'picket-log', format: 1 };
export const SNAPSHOT_FILE: FileKind = { kind: 'picket-snapshot', format: 1 };

export interface LogHeader {
  readonly startOffset: number;
}

export interface SnapshotHeader {
  readonly offset: number;
  readonly history: History;
}

type Extension = 'log' | 'snapshot' | 'log.tmp' | 'snapshot.tmp';

export class DataFiles {
  readonly dir: string;
  /** Kept open, since a sync that failed for want of a descriptor would be taken for a failed disk. */
  readonly #descriptor: number;
  #lastGeneration: number;

  constructor(dir: string) {
    this.dir = dir;
    this.#descriptor = openSync(dir, 'r');
    this.#lastGeneration = Math.max(0, ...this.generations('log'), ...this.generations('snapshot'));
  }

  pathOf(generation: number, extension: Extension): string {
    return join(this.dir, `${String(generation).padStart(8, '0')}.${extension}`);
  }

  /** Those on disk, oldest first. */
  generations(extension: Extension): number[] {
    const matches = readdirSync(this.dir).map((name) => /^(\d{8,})\.(.+)$/.exec(name));
    return matches.flatMap((match) => (match?.[2] === extension ? [Number(match[1])] : [])).sort((a, b) => a - b);
  }

  newGeneration(): number {
    return ++this.#lastGeneration;
  }

  /** Off the main thread, where a directory's sync can wait behind all of the file system's other writes. */
  syncNames(): Promise<void> {
    return promisify(fsync)(this.#descriptor);
  }

  async removeBefore(generation: number): Promise<void> {
    for (const extension of ['snapshot', 'log'] as const) {
      for (const old of this.generations(extension)) {
        if (old < generation) await rm(this.pathOf(old, extension), { force: true });
      }
    }
  }

  /** Renames the data out of the way, newest first, so that an interruption leaves an earlier state. */
  setAside(suffix: string): void {
    for (const extension of ['log', 'snapshot'] as const) {
      const paths = this.generations(extension).map((generation) => this.pathOf(generation, extension));
      for (const path of paths.reverse()) renameSync(path, `${path}${suffix}`);
    }
    syncPath(this.dir);
  }

  close(): void {
    closeSync(this.#descriptor);
  }
}

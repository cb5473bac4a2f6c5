// A durable file that can also be replaced without waiting for the disk, whose sync may stand behind all of a busy log.
// The new content lies beside the file until it is synced, so it outlasts the process at once, and a power cut soon.
import { readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { replaceFile, syncPathInBackground } from '../../runtime/durable-file.ts';

export class InterimFile {
  readonly path: string;
  /** The paths of the contents that have yet to take the file's place, oldest first. */
  waiting: readonly string[];
  #count: number;
  #settled: Promise<unknown> = Promise.resolve();

  constructor(path: string) {
    const prefix = `${basename(path)}.next-`;
    const numbers = readdirSync(dirname(path))
      .flatMap((name) => (name.startsWith(prefix) ? Number(name.slice(prefix.length)) || [] : []))
      .sort((left, right) => left - right);
    this.path = path;
    this.waiting = numbers.map((number) => join(dirname(path), prefix + number));
    this.#count = numbers.at(-1) ?? 0;
  }

  replace(content: string): void {
    replaceFile(this.path, content);
    this.#dropFirst(this.waiting.length);
  }

  /** Throws if the content cannot be written, and rejects if it cannot be synced. */
  replaceSoon(content: string): Promise<void> {
    const next = `${this.path}.next-${++this.#count}`;
    this.waiting = [...this.waiting, next];
    try {
      writeFileSync(next, content, { mode: 0o600 });
    } catch (error) {
      this.waiting = this.waiting.slice(0, -1);
      rmSync(next, { force: true });
      throw error;
    }
    const done = this.#settled.then(() => this.#promote(next));
    this.#settled = done.catch(() => undefined);
    return done;
  }

  async #promote(next: string): Promise<void> {
    if (this.waiting.includes(next)) await syncPathInBackground(next);
    if (!this.waiting.includes(next)) return;
    renameSync(next, this.path);
    this.#dropFirst(this.waiting.indexOf(next) + 1);
    await syncPathInBackground(dirname(this.path));
  }

  #dropFirst(count: number): void {
    for (const path of this.waiting.slice(0, count)) rmSync(path, { force: true });
    this.waiting = this.waiting.slice(count);
  }
}

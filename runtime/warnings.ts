// Warnings about conditions that last, which every redial would otherwise repeat.
import type { Logger } from './logger.ts';

const REPEAT_AFTER_MS = 30_000;
const MAX_REMEMBERED = 64;

export class Warnings {
  readonly #logger: Logger;
  readonly #loggedAtMs = new Map<string, number>();

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  warn(text: string): void {
    const nowMs = performance.now();
    for (const [earlier, atMs] of this.#loggedAtMs) {
      if (nowMs - atMs >= REPEAT_AFTER_MS) this.#loggedAtMs.delete(earlier);
    }
    if (this.#loggedAtMs.has(text) || this.#loggedAtMs.size >= MAX_REMEMBERED) return;
    this.#loggedAtMs.set(text, nowMs);
    this.#logger.warn(text);
  }
}

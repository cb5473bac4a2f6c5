// Which keys must exist and which must not. A flush begins a new era for its slots, whose keys have new names, so
// that the history of each key ends at the flush.
import { tagOf } from './tags.ts';

export class Ledger {
  /** By tag, a key that was acknowledged lately and is never overwritten. */
  readonly latestKeys = new Map<string, string>();
  /** Keys that were there before a flush that was acknowledged. */
  readonly flushedKeys: string[] = [];
  /** Each flush that ran, with what it must remove if it is acknowledged. */
  readonly flushes: { node: object; keys: string[] }[] = [];
  readonly #eras = new Map<string, number>();

  prefixOf(tag: string): string {
    return `${tag}${this.#eras.get(tag) ?? 0}:`;
  }

  isCurrent(key: string): boolean {
    return key.startsWith(this.prefixOf(tagOf(key)));
  }

  noteFlush(node: object, tags: string[]): void {
    this.flushes.push({ node, keys: tags.flatMap((tag) => this.latestKeys.get(tag) ?? []) });
    for (const tag of tags) {
      this.#eras.set(tag, (this.#eras.get(tag) ?? 0) + 1);
      this.latestKeys.delete(tag);
    }
  }

  /** `flushCount` had run when this one was sent. */
  noteFlushAcknowledged(node: object | undefined, flushCount: number): void {
    this.flushedKeys.push(...(this.flushes.slice(flushCount).find((flush) => flush.node === node)?.keys ?? []));
  }
}

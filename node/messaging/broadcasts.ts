// Tracking by prefix. The keys that change in one turn are announced together, once for each prefix.
import { equalBytes, type Slice, type Span, sliceOfText, textOf } from '../../protocol/bytes.ts';
import type { Client } from '../server/client.ts';
import type { Tracker } from './tracker.ts';

/** A turn that changes more than this is announced in parts. */
const MAX_PENDING_BYTES = 256 * 1024;

interface Prefix {
  readonly bytes: Slice;
  readonly trackers: Set<Tracker>;
  /** With the client that made all the changes to each, if one did. */
  readonly changedKeys: Map<string, Client | undefined>;
}

export class Broadcasts {
  readonly #prefixes = new Map<string, Prefix>();
  readonly #pending = new Set<Prefix>();
  readonly #byTracker = new Map<Tracker, readonly string[]>();
  #pendingBytes = 0;

  get prefixCount(): number {
    return this.#prefixes.size;
  }

  countWith(texts: readonly string[]): number {
    return this.#prefixes.size + texts.filter((text) => !this.#prefixes.has(text)).length;
  }

  /** In order. */
  prefixesOf(tracker: Tracker | undefined): readonly string[] {
    return (tracker && this.#byTracker.get(tracker)) ?? [];
  }

  add(tracker: Tracker, texts: readonly string[]): void {
    this.#byTracker.set(tracker, Array.from(new Set(texts)).sort());
    for (const text of texts) {
      const prefix = this.#prefixes.get(text) ?? {
        bytes: sliceOfText(text),
        trackers: new Set(),
        changedKeys: new Map(),
      };
      prefix.trackers.add(tracker);
      this.#prefixes.set(text, prefix);
    }
  }

  remove(tracker: Tracker): void {
    this.#announce();
    for (const text of this.prefixesOf(tracker)) {
      const { trackers } = this.#prefixes.get(text) as Prefix;
      trackers.delete(tracker);
      if (trackers.size === 0) this.#prefixes.delete(text);
    }
    this.#byTracker.delete(tracker);
  }

  changed(key: Span, writer: Client | undefined): void {
    for (const prefix of this.#prefixes.values()) {
      const { block, length } = prefix.bytes;
      if (length > key.end - key.start || !equalBytes(block, 0, key.block, key.start, length)) continue;
      const { changedKeys } = prefix;
      const name = textOf(key);
      if (this.#pending.size === 0) process.nextTick(this.#announce);
      this.#pending.add(prefix);
      this.#pendingBytes += name.length;
      changedKeys.set(name, changedKeys.has(name) && changedKeys.get(name) !== writer ? undefined : writer);
    }
    if (this.#pendingBytes > MAX_PENDING_BYTES) this.#announce();
  }

  readonly #announce = (): void => {
    for (const { trackers, changedKeys } of this.#pending) {
      const keys = Array.from(changedKeys.keys(), sliceOfText);
      const writers = Array.from(changedKeys.values());
      changedKeys.clear();
      for (const tracker of trackers) {
        const news = tracker.options.noLoop ? keys.filter((_, index) => writers[index] !== tracker.client) : keys;
        if (news.length > 0) tracker.invalidate(news);
      }
    }
    this.#pending.clear();
    this.#pendingBytes = 0;
  };
}

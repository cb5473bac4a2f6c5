// The log in memory. Only this file knows how an index maps to a place in an array.
import { invariant } from '../../runtime/invariant.ts';
import type { Configuration, Entry, LogPosition } from './records.ts';

export class Log {
  /** The position just before the first entry held. */
  readonly #base: LogPosition = { index: 0, term: 0 };
  readonly #entries: Entry[] = [];
  readonly #configurations: (Entry & { type: 'configuration' })[] = [];

  get lastIndex(): number {
    return this.#base.index + this.#entries.length;
  }

  get last(): LogPosition {
    return this.positionAt(this.lastIndex);
  }

  /** A configuration takes effect when it is appended, not when it commits. */
  get configuration(): Configuration {
    const latest = this.#configurations.at(-1);
    invariant(latest, 'a log starts with a configuration');
    return latest.configuration;
  }

  positionAt(index: number): LogPosition {
    return { index, term: this.termAt(index) };
  }

  termAt(index: number): number {
    invariant(index >= this.#base.index && index <= this.lastIndex, 'the index is within the log');
    return index === this.#base.index ? this.#base.term : this.#entries[this.#offsetOf(index)].term;
  }

  has({ index, term }: LogPosition): boolean {
    return index <= this.lastIndex && this.termAt(index) === term;
  }

  /** Both ends are included. */
  range(firstIndex: number, lastIndex: number): Entry[] {
    invariant(firstIndex > this.#base.index, 'the range starts within the log');
    return this.#entries.slice(this.#offsetOf(firstIndex), this.#offsetOf(lastIndex) + 1);
  }

  /** The last position that a log holding `other` could share with this one. Terms only rise, so whole terms are skipped. */
  lastPossibleMatch(other: LogPosition): LogPosition {
    let index = Math.min(other.index, this.lastIndex);
    while (index > this.#base.index && this.termAt(index) > other.term) index--;
    return this.positionAt(index);
  }

  /** Drops whatever is held from the first entry's index on. */
  put(entries: readonly Entry[]): void {
    if (entries.length === 0) return;
    const firstIndex = entries[0].index;
    if (firstIndex <= this.lastIndex) {
      this.#entries.length = this.#offsetOf(firstIndex);
      while ((this.#configurations.at(-1)?.index ?? 0) >= firstIndex) this.#configurations.pop();
    }
    for (const entry of entries) {
      invariant(entry.index === this.lastIndex + 1, 'the log has no gaps');
      this.#entries.push(entry);
      if (entry.type === 'configuration') this.#configurations.push(entry);
    }
  }

  #offsetOf(index: number): number {
    return index - this.#base.index - 1;
  }
}

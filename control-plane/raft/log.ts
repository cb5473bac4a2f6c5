// The log in memory: a snapshot, and the entries after it. Only this file knows how an index maps to a place in an array.
import { invariant } from '../../runtime/invariant.ts';
import { type Membership, NO_MEMBERSHIP } from './configuration.ts';
import type { Entry, LogPosition, Snapshot } from './records.ts';

export class Log {
  #snapshot: Snapshot = { last: { index: 0, term: 0 }, membership: NO_MEMBERSHIP, state: '' };
  #entries: Entry[] = [];
  /** Those made by the entries held. */
  #memberships: Membership[] = [];

  get snapshot(): Snapshot {
    return this.#snapshot;
  }

  /** The index just before the first entry held. */
  get baseIndex(): number {
    return this.#snapshot.last.index;
  }

  get lastIndex(): number {
    return this.baseIndex + this.#entries.length;
  }

  get last(): LogPosition {
    return this.positionAt(this.lastIndex);
  }

  /** A configuration takes effect when it is appended, not when it commits. */
  get configuration(): Membership {
    return this.#memberships.at(-1) ?? this.#snapshot.membership;
  }

  configurationAt(index: number): Membership {
    return this.#memberships.findLast((membership) => membership.index <= index) ?? this.#snapshot.membership;
  }

  positionAt(index: number): LogPosition {
    return { index, term: this.termAt(index) };
  }

  termAt(index: number): number {
    invariant(index >= this.baseIndex && index <= this.lastIndex, 'the index is within the log');
    return index === this.baseIndex ? this.#snapshot.last.term : this.#entries[this.#offsetOf(index)].term;
  }

  /** What the snapshot covers is committed, and so is the same in every leader's log. */
  has({ index, term }: LogPosition): boolean {
    return index < this.baseIndex || (index <= this.lastIndex && this.termAt(index) === term);
  }

  /** Both ends are included. */
  range(firstIndex: number, lastIndex: number): Entry[] {
    invariant(firstIndex > this.baseIndex, 'the range starts within the log');
    return this.#entries.slice(this.#offsetOf(firstIndex), this.#offsetOf(lastIndex) + 1);
  }

  /** The last position that a log holding `other` could share with this one. Terms only rise, so whole terms are skipped. */
  lastPossibleMatch(other: LogPosition): LogPosition {
    if (other.index < this.baseIndex) return other;
    let index = Math.min(other.index, this.lastIndex);
    while (index > this.baseIndex && this.termAt(index) > other.term) index--;
    return this.positionAt(index);
  }

  /** Drops whatever is held from the first entry's index on. */
  put(entries: readonly Entry[]): void {
    if (entries.length === 0) return;
    const firstIndex = entries[0].index;
    if (firstIndex <= this.lastIndex) {
      this.#entries.length = this.#offsetOf(firstIndex);
      this.#memberships = this.#memberships.filter(({ index }) => index < firstIndex);
    }
    for (const entry of entries) {
      invariant(entry.index === this.lastIndex + 1, 'the log has no gaps');
      this.#entries.push(entry);
      if (entry.type === 'configuration') this.#memberships.push({ ...entry.configuration, index: entry.index });
    }
  }

  /** Replaces the whole log. */
  restartAt(snapshot: Snapshot, entries: readonly Entry[]): void {
    this.#snapshot = snapshot;
    this.#entries = [];
    this.#memberships = [];
    this.put(entries);
  }

  #offsetOf(index: number): number {
    return index - this.baseIndex - 1;
  }
}

// How many entries a group has read, and how many it has yet to. Deletions can make either unknown; the rules for when
// they are known are Redis's.
import { type Group, UNKNOWN_READ_COUNT } from './group.ts';
import type { StreamId } from './id.ts';
import type { Stream } from './stream.ts';

/** What the rules need of a stream, read once. */
export class Progress {
  readonly #length: number;
  readonly #addedCount: number;
  readonly #firstId: StreamId;
  readonly #lastId: StreamId;
  /** The newest deletion, unless no entry is older. */
  readonly #gapId: StreamId | undefined;

  constructor({ length, addedCount, firstId, lastId, maxDeletedId }: Pick<Stream, Known>) {
    this.#length = length;
    this.#addedCount = addedCount;
    this.#firstId = firstId;
    this.#lastId = lastId;
    this.#gapId = length > 0 && !maxDeletedId.isZero && maxDeletedId.compare(firstId) >= 0 ? maxDeletedId : undefined;
  }

  /** How many of the entries ever added are not after the ID. */
  countUpTo(id: StreamId): number {
    if (this.#addedCount === 0) return 0;
    const order = id.compare(this.#lastId);
    if (order > 0) return UNKNOWN_READ_COUNT;
    if (order === 0 || this.#length === 0) return this.#addedCount;
    const sinceFirst = id.compare(this.#firstId);
    if (this.#gapId || sinceFirst > 0) return UNKNOWN_READ_COUNT;
    return this.#addedCount - this.#length + (sinceFirst === 0 ? 1 : 0);
  }

  /** A group's count once it has read one more entry, which has this ID. */
  afterReading(readCount: number, id: StreamId): number {
    if (readCount !== UNKNOWN_READ_COUNT && !this.#hasGapFrom(id)) return readCount + 1;
    return this.#addedCount > 0 ? this.countUpTo(id) : readCount;
  }

  lagOf({ lastId, readCount }: Group): number | null {
    if (this.#addedCount === 0) return 0;
    const count = readCount !== UNKNOWN_READ_COUNT && !this.#hasGapFrom(lastId) ? readCount : this.countUpTo(lastId);
    return count === UNKNOWN_READ_COUNT ? null : this.#addedCount - count;
  }

  #hasGapFrom(id: StreamId): boolean {
    return this.#gapId !== undefined && id.compare(this.#gapId) <= 0;
  }
}

type Known = 'length' | 'addedCount' | 'firstId' | 'lastId' | 'maxDeletedId';

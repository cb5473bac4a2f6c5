// How many entries a group has read, and how many it has yet to. Deletions can make either unknown; the rules for when
// they are known are Redis's.
import { type Group, UNKNOWN_READ_COUNT } from './group.ts';
import type { StreamId } from './id.ts';
import type { Stream } from './stream.ts';

type Facts = Pick<Stream, 'length' | 'addedCount' | 'firstId' | 'lastId' | 'maxDeletedId'>;

/** What the rules need of a stream, read once. */
export class Progress {
  readonly #length: number;
  readonly #addedCount: number;
  readonly #firstId: StreamId;
  readonly #lastId: StreamId;
  readonly #maxDeletedId: StreamId;

  constructor({ length, addedCount, firstId, lastId, maxDeletedId }: Facts) {
    this.#length = length;
    this.#addedCount = addedCount;
    this.#firstId = firstId;
    this.#lastId = lastId;
    this.#maxDeletedId = maxDeletedId;
  }

  /** How many of the entries ever added are not after the ID. */
  countUpTo(id: StreamId): number {
    if (this.#addedCount === 0) return 0;
    const order = id.compare(this.#lastId);
    if (order <= 0 && this.#length === 0) return this.#addedCount;
    if (order > 0 || (!id.isZero && id.compare(this.#maxDeletedId) < 0)) return UNKNOWN_READ_COUNT;
    if (order === 0) return this.#addedCount;
    const sinceFirst = id.compare(this.#firstId);
    if (sinceFirst > 0 || this.#hasGapFrom(this.#firstId)) return UNKNOWN_READ_COUNT;
    return this.#addedCount - this.#length + (sinceFirst === 0 ? 1 : 0);
  }

  /** The count of a group that goes on from `lastId` to the next entry, which has this ID. */
  afterReading(readCount: number, lastId: StreamId, id: StreamId): number {
    const isNext = lastId.compare(this.#firstId) >= 0 && !this.#hasGapFrom(lastId);
    return readCount !== UNKNOWN_READ_COUNT && isNext ? readCount + 1 : this.countUpTo(id);
  }

  lagOf({ lastId, readCount }: Group): number | null {
    if (this.#length === 0) return 0;
    if (lastId.compare(this.#firstId) < 0 && !this.#hasGapFrom(this.#firstId)) return this.#length;
    const count = readCount !== UNKNOWN_READ_COUNT && !this.#hasGapFrom(lastId) ? readCount : this.countUpTo(lastId);
    return count === UNKNOWN_READ_COUNT ? null : this.#addedCount - count;
  }

  #hasGapFrom(id: StreamId): boolean {
    return !this.#maxDeletedId.isZero && id.compare(this.#maxDeletedId) <= 0;
  }
}

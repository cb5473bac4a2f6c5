// What SORT holds while it works: copies of byte strings, by number, off the heap.
import { ByteQueue } from '../../../protocol/byte-queue.ts';
import { compareBytes, Slice, type Span } from '../../../protocol/bytes.ts';
import { refusals } from '../../../protocol/resp/errors.ts';

const MAX_ITEMS = 2 ** 25;
const MAX_BYTES = 2 ** 30;
const TOO_MUCH = refusals.because(`SORT handles at most ${MAX_ITEMS} elements or results, of 1 GB in all`);
const MISSING = -1;

export function requireSortable(count: number): void {
  if (count > MAX_ITEMS) throw TOO_MUCH;
}

export class Column {
  count = 0;
  readonly #bytes = new ByteQueue(0);
  /** The start and the length of each. */
  readonly #bounds: Int32Array;

  constructor(capacity: number) {
    requireSortable(capacity);
    this.#bounds = new Int32Array(2 * capacity);
  }

  get usedBytes(): number {
    return this.#bytes.end + this.#bounds.byteLength;
  }

  add(item: Span | undefined): void {
    const at = 2 * this.count++;
    this.#bounds[at] = this.#bytes.end;
    this.#bounds[at + 1] = item === undefined ? MISSING : item.end - item.start;
    if (item === undefined) return;
    if (this.#bytes.end + item.end - item.start > MAX_BYTES) throw TOO_MUCH;
    this.#bytes.append(item.block, item.start, item.end);
  }

  /** A missing one has no bytes. */
  at(index: number): Slice {
    const start = this.#bounds[2 * index];
    return new Slice(this.#bytes.block, start, start + Math.max(0, this.#bounds[2 * index + 1]));
  }

  /** Byte by byte. A missing one comes before all others. */
  compare(one: number, other: number): number {
    const bounds = this.#bounds;
    return compareBytes(this.at(one), this.at(other)) || bounds[2 * one + 1] - bounds[2 * other + 1];
  }
}

// A growable run of bytes: written at its end, consumed from its start.
import { Block, copyBytes, EMPTY_BLOCK, type Span } from './bytes.ts';
import { expectWork } from './large-work.ts';

const FIRST_BYTES = 256;
/** Growth doubles up to this size and is gentler beyond, where doubling would waste gigabytes. */
const DOUBLING_BYTES = 64 << 20;

export class ByteQueue implements Span {
  block = EMPTY_BLOCK;
  start = 0;
  end = 0;
  #capacity = 0;
  readonly #keptBytes: number;

  /** An emptied queue gives back its memory if it has more than `keptBytes`. */
  constructor(keptBytes: number) {
    this.#keptBytes = keptBytes;
  }

  get length(): number {
    return this.end - this.start;
  }

  /** Makes room for `count` more bytes and returns where they go. It may replace `block`, so read that afterwards. */
  reserve(count: number): number {
    if (this.end + count > this.#capacity) this.#makeRoom(count);
    return this.end;
  }

  append(source: Block, start: number, end: number): void {
    const at = this.reserve(end - start);
    copyBytes(source, start, end, this.block, at);
    this.end = at + end - start;
  }

  consume(count: number): void {
    this.start += count;
    if (this.start === this.end) this.clear();
  }

  clear(): void {
    this.start = 0;
    this.end = 0;
    if (this.#capacity <= this.#keptBytes) return;
    this.block = EMPTY_BLOCK;
    this.#capacity = 0;
  }

  #makeRoom(count: number): void {
    const { block, start, end } = this;
    const needed = end - start + count;
    // Sliding down is only worth it when it frees as much as it moves.
    if (needed > this.#capacity || start < end - start) {
      this.#capacity = Math.max(FIRST_BYTES, needed + Math.min(needed, DOUBLING_BYTES + (needed >>> 2)));
      this.block = Block.allocate(this.#capacity);
    } else {
      expectWork(needed);
    }
    copyBytes(block, start, end, this.block, 0);
    this.start = 0;
    this.end = end - start;
  }
}

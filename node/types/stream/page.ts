// A run of some kilobytes that is edited in place: in memory of its own, or in the record of a small stream.
import { Block, copyBytes, EMPTY_BLOCK, type Span } from '../../../protocol/bytes.ts';
import type { Entry } from '../../engine/entry.ts';

/** What a page and its buffer cost besides the bytes. */
export const PAGE_OVERHEAD_BYTES = 400;
const LEAST_SLACK_BYTES = 64;
const MOST_SLACK_BYTES = 64 << 10;
/** So small a buffer is kept, since a queue that keeps running empty would allocate for every item. */
const KEPT_BYTES = 2048;

/** The memory of one stream, which all its parts add to. */
export interface Tally {
  usedBytes: number;
}

const UNCOUNTED: Tally = { usedBytes: 0 };

export class Page implements Span {
  block = EMPTY_BLOCK;
  start = 0;
  end = 0;
  readonly #tally: Tally;
  readonly #entry: Entry | undefined;

  private constructor(tally: Tally, entry: Entry | undefined) {
    this.#tally = tally;
    this.#entry = entry;
  }

  static empty(tally: Tally, capacity = 0): Page {
    const page = new Page(tally, undefined);
    tally.usedBytes += PAGE_OVERHEAD_BYTES;
    if (capacity > 0) page.#moveTo(Block.allocate(capacity), 0, 0, 0);
    return page;
  }

  static copyOf(tally: Tally, bytes: Span): Page {
    const page = Page.empty(tally, bytes.end - bytes.start);
    page.append(bytes);
    return page;
  }

  /** The packed value after its first bytes. */
  static within(entry: Entry, skippedBytes: number): Page {
    const page = new Page(UNCOUNTED, entry);
    page.block = entry.block;
    page.start = entry.start + skippedBytes;
    page.end = entry.end;
    return page;
  }

  get length(): number {
    return this.end - this.start;
  }

  append({ block, start, end }: Span): void {
    const at = this.splice(this.end, 0, end - start);
    copyBytes(block, start, end, this.block, at);
  }

  /** As `Entry.splice`. It moves the shorter side, so both ends are cheap to change. */
  splice(at: number, removedBytes: number, addedBytes: number): number {
    const { block, start, end } = this;
    const growth = addedBytes - removedBytes;
    const length = end - start + growth;
    const capacity = block.bytes.length;
    const entry = this.#entry;
    if (entry) {
      const place = entry.splice(at, removedBytes, addedBytes);
      this.block = entry.block;
      this.start = place - (at - start);
      this.end = entry.end;
    } else if (growth < 0 && capacity > KEPT_BYTES && length < capacity / 3) {
      this.#moveTo(Block.allocate(capacityFor(length)), at, removedBytes, addedBytes);
    } else if (at - start < end - at - removedBytes && growth <= start) {
      if (at > start) block.bytes.copyWithin(start - growth, start, at);
      this.start -= growth;
    } else if (end + growth <= capacity) {
      if (at + removedBytes < end) block.bytes.copyWithin(at + addedBytes, at + removedBytes, end);
      this.end += growth;
    } else if (length <= capacity * 0.8) {
      block.bytes.copyWithin(0, start, end);
      this.start = 0;
      this.end = end - start;
      return this.splice(at - start, removedBytes, addedBytes);
    } else {
      this.#moveTo(Block.allocate(capacityFor(length)), at, removedBytes, addedBytes);
    }
    return this.start + at - start;
  }

  /** For a page that will grow no more. */
  shrinkToFit(): void {
    const { length } = this;
    if (this.block.bytes.length - length > length >> 4) this.#moveTo(Block.allocate(length), this.end, 0, 0);
  }

  release(): void {
    this.#tally.usedBytes -= PAGE_OVERHEAD_BYTES + this.block.bytes.length;
  }

  #moveTo(target: Block, at: number, removedBytes: number, addedBytes: number): void {
    const { block, start, end } = this;
    copyBytes(block, start, at, target, 0);
    copyBytes(block, at + removedBytes, end, target, at - start + addedBytes);
    this.#tally.usedBytes += target.bytes.length - block.bytes.length;
    this.block = target;
    this.start = 0;
    this.end = end - start + addedBytes - removedBytes;
  }
}

function capacityFor(length: number): number {
  return length + Math.min(Math.max(length >> 1, LEAST_SLACK_BYTES), MOST_SLACK_BYTES);
}

// One link of a big list: a run of items, with free room on either side of it.
import { Block, copyBytes } from '../../../protocol/bytes.ts';
import { seek } from './items.ts';

export class Chunk {
  readonly block: Block;
  start = 0;
  end = 0;
  count = 0;
  previous: Chunk | undefined = undefined;
  next: Chunk | undefined = undefined;

  constructor(capacity: number) {
    this.block = Block.allocate(capacity);
  }

  get capacity(): number {
    return this.block.bytes.length;
  }

  get itemBytes(): number {
    return this.end - this.start;
  }

  get freeBytes(): number {
    return this.capacity - this.itemBytes;
  }

  seek(index: number): number {
    return seek(this.block, this.start, this.end, this.count, index);
  }

  /** Copies a run of `count` items into the room after its own. */
  append(block: Block, start: number, end: number, count: number): this {
    copyBytes(block, start, end, this.block, this.end);
    this.end += end - start;
    this.count += count;
    return this;
  }

  appendAll({ block, start, end, count }: Chunk): this {
    return this.append(block, start, end, count);
  }

  /** Opens room at a boundary between items, and returns its place. There must be that many free bytes. */
  open(boundary: number, addedBytes: number): number {
    const { bytes } = this.block;
    const shift = Math.max(0, this.end + addedBytes - this.capacity);
    if (shift > 0) bytes.copyWithin(this.start - shift, this.start, boundary);
    bytes.copyWithin(boundary - shift + addedBytes, boundary, this.end);
    this.start -= shift;
    this.end += addedBytes - shift;
    return boundary - shift;
  }

  cut(start: number, end: number, count: number): void {
    if (start === this.start) {
      this.start = end;
    } else {
      if (end < this.end) this.block.bytes.copyWithin(start, end, this.end);
      this.end -= end - start;
    }
    this.count -= count;
  }
}

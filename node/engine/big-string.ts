// A string too long for an arena cell.
import { Block, copyBytes, Slice, type Span } from '../../protocol/bytes.ts';

export class BigString {
  #block: Block;
  #length: number;

  /** Copies the bytes. */
  constructor({ block, start, end }: Span) {
    this.#length = end - start;
    this.#block = Block.allocate(this.#length);
    copyBytes(block, start, end, this.#block, 0);
  }

  get bytes(): Slice {
    return new Slice(this.#block, 0, this.#length);
  }

  get usedBytes(): number {
    return this.#block.bytes.length;
  }

  clone(): BigString {
    return new BigString(this.bytes);
  }

  /** New bytes are zero. Capacity grows by half, so repeated appends cost no more than the bytes they add. */
  extendTo(length: number): void {
    if (length > this.#block.bytes.length) {
      // The system's fresh pages are zero already, so even a huge one takes no time.
      const grown = Slice.of(Buffer.alloc(Math.max(length, this.#length + (this.#length >>> 1)))).block;
      copyBytes(this.#block, 0, this.#length, grown, 0);
      this.#block = grown;
    }
    this.#length = Math.max(length, this.#length);
  }
}

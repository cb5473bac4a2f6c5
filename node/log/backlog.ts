// The latest bytes of the log, in a ring, for replicas that reconnect.
import { Block, copyBytes, Slice, type Span } from '../../protocol/bytes.ts';

export class Backlog {
  readonly #ring: Block;
  readonly #size: number;
  #startOffset = 0;
  #endOffset = 0;

  constructor(size: number) {
    this.#ring = Block.allocate(size);
    this.#size = size;
  }

  restartAt(offset: number): void {
    this.#startOffset = this.#endOffset = offset;
  }

  append({ block, start, end }: Span): void {
    const length = end - start;
    if (length <= this.#size) {
      const at = this.#endOffset % this.#size;
      const beforeWrap = Math.min(length, this.#size - at);
      copyBytes(block, start, start + beforeWrap, this.#ring, at);
      copyBytes(block, start + beforeWrap, end, this.#ring, 0);
    }
    this.#endOffset += length;
    const oldest = length <= this.#size ? this.#endOffset - this.#size : this.#endOffset;
    this.#startOffset = Math.max(this.#startOffset, oldest);
  }

  reaches(offset: number): boolean {
    return offset >= this.#startOffset && offset <= this.#endOffset;
  }

  /** A copy of everything from an offset that it reaches. */
  since(offset: number): Slice {
    const { bytes } = this.#ring;
    const at = offset % this.#size;
    return Slice.of(Buffer.concat([bytes.subarray(at), bytes.subarray(0, at)], this.#endOffset - offset));
  }
}

// Reads the lengths, strings and numbers of the RDB format from bytes that nobody has vouched for.
import { Block, Slice, type Span } from '../../protocol/bytes.ts';
import { type Int64, writeInt64 } from '../../protocol/integer.ts';
import { expectWork } from '../../protocol/large-work.ts';
import { LengthForm, requireFormat, StringForm } from './format.ts';
import { decompress } from './lzf.ts';

export const MAX_STRING_BYTES = 512 << 20;
/** What the compressed strings of one reader may come to together. */
export const MAX_INFLATED_BYTES = 1 << 30;

const LONGEST_INTEGER = 20;

/** The decimal form, in memory of its own. */
export function digitsOf(value: Int64): Slice {
  const block = new Block(Buffer.allocUnsafe(LONGEST_INTEGER));
  return new Slice(block, 0, writeInt64(block.bytes, 0, value));
}

/** Throws `MalformedRdb` rather than read past the end. Its slices last as long as the bytes that it was given. */
export class RdbReader {
  readonly #block: Block;
  readonly #end: number;
  #at: number;
  #inflatedBytes = 0;

  constructor({ block, start, end }: Span) {
    this.#block = block;
    this.#at = start;
    this.#end = end;
  }

  get isAtEnd(): boolean {
    return this.#at === this.#end;
  }

  byte(): number {
    return this.#block.bytes[this.#skip(1)];
  }

  raw(length: number): Slice {
    const start = this.#skip(length);
    return new Slice(this.#block, start, start + length);
  }

  /** Rounded beyond 2^53. */
  length(): number {
    return Number(this.uint64());
  }

  /** A length that may take all 64 bits. */
  uint64(): Int64 {
    const first = this.byte();
    if (first >> 6 === LengthForm.sixBits) return first;
    if (first >> 6 === LengthForm.fourteenBits) return ((first & 0x3f) << 8) | this.byte();
    if (first === LengthForm.fourBytes) return this.#block.view.getUint32(this.#skip(4));
    requireFormat(first === LengthForm.eightBytes, 'a length has an unknown form');
    const value = this.#block.view.getBigUint64(this.#skip(8));
    return value <= Number.MAX_SAFE_INTEGER ? Number(value) : value;
  }

  /** The number of things that follow, each of which takes at least a byte. */
  count(): number {
    const count = this.length();
    requireFormat(count <= this.#end - this.#at, 'a count is more than the bytes that follow');
    return count;
  }

  string(): Slice {
    const { view } = this.#block;
    const form = this.byte();
    if (form === StringForm.int8) return digitsOf(view.getInt8(this.#skip(1)));
    if (form === StringForm.int16) return digitsOf(view.getInt16(this.#skip(2), true));
    if (form === StringForm.int32) return digitsOf(view.getInt32(this.#skip(4), true));
    if (form === StringForm.lzf) return this.#inflate();
    this.#at--;
    return this.raw(this.length());
  }

  double(): number {
    return this.#block.view.getFloat64(this.#skip(8), true);
  }

  /** Unix milliseconds, rounded beyond 2^53. */
  time(): number {
    const at = this.#skip(8);
    const { view } = this.#block;
    return view.getInt32(at + 4, true) * 2 ** 32 + view.getUint32(at, true);
  }

  #inflate(): Slice {
    const compressedLength = this.length();
    const length = this.length();
    const compressed = this.raw(compressedLength);
    this.#inflatedBytes += length;
    requireFormat(length <= MAX_STRING_BYTES && this.#inflatedBytes <= MAX_INFLATED_BYTES, 'strings inflate too far');
    expectWork(this.#inflatedBytes);
    return decompress(compressed, length);
  }

  #skip(bytes: number): number {
    const start = this.#at;
    requireFormat(bytes <= this.#end - start, 'the data ends too soon');
    this.#at = start + bytes;
    return start;
  }
}

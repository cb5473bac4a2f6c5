// Reads the lengths, strings and numbers of the RDB format from bytes that nobody has vouched for.
import { Block, Slice, type Span } from '../../protocol/bytes.ts';
import { type Int64, writeInt64 } from '../../protocol/integer.ts';
import { expectWork } from '../../protocol/large-work.ts';
import { LengthForm, requireFormat, requireWithinLimit, StringForm } from './format.ts';
import { decompress } from './lzf.ts';

const MAX_STRING_BYTES = 512 << 20;
/** What the compressed strings of one reader may come to together, and likewise the elements made from it. */
const MAX_INFLATED_BYTES = 1 << 30;
/** What an element is taken to cost beside its bytes. */
const ELEMENT_BYTES = 16;
const TOO_MUCH = 'it holds more than 1 GB';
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
  #elementBytes = 0;

  constructor({ block, start, end }: Span) {
    this.#block = block;
    this.#at = start;
    this.#end = end;
  }

  get isAtEnd(): boolean {
    return this.#at === this.#end;
  }

  get leftBytes(): number {
    return this.#end - this.#at;
  }

  /** What has been charged, which is about what storing it adds to the log. */
  get chargedBytes(): number {
    return this.#elementBytes;
  }

  /** Reads on from here by itself. */
  fork(): RdbReader {
    return new RdbReader(new Slice(this.#block, this.#at, this.#end));
  }

  /** Counts an element that was made from the data, where a few bytes can stand for many. */
  charge(bytes: number): void {
    this.#elementBytes += ELEMENT_BYTES + bytes;
    requireWithinLimit(this.#elementBytes <= MAX_INFLATED_BYTES, TOO_MUCH);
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

  /** Signed and little-endian. */
  integer(bytes: 1 | 2 | 3 | 4 | 8): Int64 {
    const at = this.#skip(bytes);
    return bytes === 8 ? this.#block.view.getBigInt64(at, true) : this.#block.bytes.readIntLE(at, bytes);
  }

  /** Little-endian. */
  unsigned(bytes: 2 | 4): number {
    return this.#block.bytes.readUIntLE(this.#skip(bytes), bytes);
  }

  /** The number of things that follow, each of which takes at least a byte. */
  count(): number {
    const count = this.length();
    requireFormat(count <= this.leftBytes, 'a count is more than the bytes that follow');
    return count;
  }

  string(): Slice {
    const form = this.byte();
    if (form === StringForm.int8) return digitsOf(this.integer(1));
    if (form === StringForm.int16) return digitsOf(this.integer(2));
    if (form === StringForm.int32) return digitsOf(this.integer(4));
    if (form === StringForm.lzf) return this.#inflate();
    this.#at--;
    return this.raw(this.length());
  }

  double(): number {
    return this.#block.view.getFloat64(this.#skip(8), true);
  }

  /** Unix milliseconds, or -1. */
  time(): number {
    const time = Number(this.integer(8));
    requireFormat(Number.isSafeInteger(time), 'a time is out of range');
    return time;
  }

  #inflate(): Slice {
    const compressedLength = this.length();
    const length = this.length();
    const compressed = this.raw(compressedLength);
    this.#inflatedBytes += length;
    requireFormat(length <= MAX_STRING_BYTES, 'a string is longer than any can be');
    requireWithinLimit(this.#inflatedBytes <= MAX_INFLATED_BYTES, TOO_MUCH);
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

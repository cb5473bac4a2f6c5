// Writes the lengths, strings and numbers of the RDB format.
import { ByteQueue } from '../../protocol/byte-queue.ts';
import { copyBytes, type Span } from '../../protocol/bytes.ts';
import { type Int64, parseInt64 } from '../../protocol/integer.ts';
import { LengthForm, StringForm } from './format.ts';
import { compress } from './lzf.ts';

const LONGEST_INT32 = 11;
const SHORTEST_COMPRESSED = 21;
/** A form and two lengths. */
const LZF_HEADER_BYTES = 11;
const LEAST_SAVING_BYTES = 4;

/** Thrown when a writer is past its limit. */
export class RdbTooLong extends Error {}

export class RdbWriter {
  readonly output = new ByteQueue(0);
  readonly limitBytes: number;

  constructor(limitBytes = Number.POSITIVE_INFINITY) {
    this.limitBytes = limitBytes;
  }

  byte(value: number): this {
    const at = this.#extend(1);
    this.output.block.bytes[at] = value;
    return this;
  }

  raw({ block, start, end }: Span): this {
    const at = this.#extend(end - start);
    copyBytes(block, start, end, this.output.block, at);
    return this;
  }

  /** Any unsigned 64-bit number. */
  length(value: Int64): this {
    const number = Number(value);
    if (number < 1 << 6) return this.byte(number);
    if (number < 1 << 14) return this.byte((LengthForm.fourteenBits << 6) | (number >> 8)).byte(number);
    const isShort = number < 2 ** 32;
    const at = this.byte(isShort ? LengthForm.fourBytes : LengthForm.eightBytes).#extend(isShort ? 4 : 8);
    if (isShort) this.output.block.view.setUint32(at, number);
    else this.output.block.view.setBigUint64(at, BigInt(value));
    return this;
  }

  /** As an integer or compressed, where that is shorter. */
  string(value: Span): this {
    const length = value.end - value.start;
    const integer = length <= LONGEST_INT32 ? Number(parseInt64(value)) : Number.NaN;
    if (integer === (integer | 0)) return this.#integerString(integer);
    return length >= SHORTEST_COMPRESSED && this.#compress(value) ? this : this.length(length).raw(value);
  }

  double(value: number): this {
    const at = this.#extend(8);
    this.output.block.view.setFloat64(at, value, true);
    return this;
  }

  /** Signed and little-endian. */
  integer(value: Int64, bytes: 2 | 4 | 8): this {
    const at = this.#extend(bytes);
    if (bytes === 8) this.output.block.view.setBigInt64(at, BigInt(value), true);
    else this.output.block.bytes.writeIntLE(Number(value), at, bytes);
    return this;
  }

  #integerString(value: number): this {
    if (value === (value << 24) >> 24) return this.byte(StringForm.int8).byte(value);
    const isShort = value === (value << 16) >> 16;
    return this.byte(isShort ? StringForm.int16 : StringForm.int32).integer(value, isShort ? 2 : 4);
  }

  /** Compresses to beyond where the header can end, and then closes the gap. */
  #compress(value: Span): boolean {
    const { output } = this;
    const length = value.end - value.start;
    const start = output.reserve(LZF_HEADER_BYTES + length) + LZF_HEADER_BYTES;
    const { block } = output;
    const end = compress(value, block, start, start + length - LEAST_SAVING_BYTES);
    if (end === undefined) return false;
    this.byte(StringForm.lzf).length(end - start);
    this.length(length).raw({ block, start, end });
    return true;
  }

  #extend(bytes: number): number {
    if (this.output.length + bytes > this.limitBytes) throw new RdbTooLong();
    const at = this.output.reserve(bytes);
    this.output.end = at + bytes;
    return at;
  }
}

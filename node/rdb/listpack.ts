// Listpacks, the strings in which Redis 7 packs elements:
// [bytes: 4][count: 2], then each element's form, its data and its size so far, and then an end mark.
import type { Slice, Span } from '../../protocol/bytes.ts';
import { type Int64, parseInt64 } from '../../protocol/integer.ts';
import { requireFormat } from './format.ts';
import { digitsOf, RdbReader } from './reader.ts';
import { RdbWriter } from './writer.ts';

export const END_MARK = 0xff;
/** A count too big for its two bytes. */
export const UNCOUNTED = 0xffff;

const [STRING_6, INTEGER_13, STRING_12, STRING_32, INTEGER_16, INTEGER_32, INTEGER_64] = [
  0x80, 0xc0, 0xe0, 0xf0, 0xf1, 0xf3, 0xf4,
];
/** By form, from `INTEGER_16` on. */
const INTEGER_BYTES = [2, 3, 4, 8] as const;

/** Elements one after another, however they are stored. */
export interface Elements {
  readonly isAtEnd: boolean;
  next(): Slice;
}

export class ListpackReader implements Elements {
  readonly #reader: RdbReader;
  readonly #statedCount: number;
  #count = 0;

  constructor(bytes: Slice) {
    this.#reader = new RdbReader(bytes);
    requireFormat(this.#reader.unsigned(4) === bytes.length, 'a listpack misstates its size');
    this.#statedCount = this.#reader.unsigned(2);
    requireFormat(this.#reader.leftBytes > 0 && bytes.block.bytes[bytes.end - 1] === END_MARK, 'a listpack has no end');
  }

  get isAtEnd(): boolean {
    if (this.#reader.leftBytes > 1) return false;
    requireFormat(this.#statedCount === this.#count || this.#statedCount === UNCOUNTED, 'a listpack is miscounted');
    return true;
  }

  next(): Slice {
    const element = this.#element();
    return typeof element === 'object' ? element : digitsOf(element);
  }

  integer(): Int64 {
    const element = this.#element();
    const value = typeof element === 'object' ? parseInt64(element) : element;
    requireFormat(value !== undefined, 'a listpack has text in place of an integer');
    return value;
  }

  #element(): Slice | Int64 {
    const reader = this.#reader;
    const leftBefore = reader.leftBytes;
    const element = this.#data(reader.byte());
    const size = leftBefore - reader.leftBytes;
    // Seven bits to a byte, highest first. Some sizes begin with a needless zero.
    let stated = reader.byte();
    while (stated < size) stated = stated * 128 + (reader.byte() & 0x7f);
    requireFormat(stated === size && reader.leftBytes > 0, 'an element of a listpack misstates its size');
    this.#count++;
    return element;
  }

  #data(form: number): Slice | Int64 {
    const reader = this.#reader;
    if (form < STRING_6) return form;
    if (form < INTEGER_13) return reader.raw(form & 0x3f);
    if (form < STRING_12) return (((form << 8) | reader.byte()) << 19) >> 19;
    if (form < STRING_32) return reader.raw(((form & 0x0f) << 8) | reader.byte());
    if (form === STRING_32) return reader.raw(reader.unsigned(4));
    requireFormat(form <= INTEGER_64, 'an element of a listpack has an unknown form');
    return reader.integer(INTEGER_BYTES[form - INTEGER_16]);
  }
}

export class ListpackWriter {
  readonly #writer: RdbWriter;
  #count = 0;

  constructor(limitBytes: number) {
    this.#writer = new RdbWriter(limitBytes).integer(0, 4).integer(0, 2);
  }

  string(value: Span): this {
    const writer = this.#writer;
    const start = writer.output.length;
    const length = value.end - value.start;
    if (length < 1 << 6) writer.byte(STRING_6 | length);
    else if (length < 1 << 12) writer.byte(STRING_12 | (length >> 8)).byte(length);
    else writer.byte(STRING_32).integer(length, 4);
    writer.raw(value);
    return this.#endElement(start);
  }

  integer(value: Int64): this {
    const writer = this.#writer;
    const start = writer.output.length;
    const number = Number(value);
    if (number >= 0 && number < STRING_6) writer.byte(number);
    else if (Math.abs(number) < 1 << 12) writer.byte(INTEGER_13 | ((number >> 8) & 0x1f)).byte(number);
    else if (Math.abs(number) < 2 ** 31) writer.byte(INTEGER_32).integer(number, 4);
    else writer.byte(INTEGER_64).integer(value, 8);
    return this.#endElement(start);
  }

  finish(): Span {
    const { output } = this.#writer.byte(END_MARK);
    output.block.view.setUint32(output.start, output.length, true);
    output.block.view.setUint16(output.start + 4, Math.min(this.#count, UNCOUNTED), true);
    return output;
  }

  #endElement(start: number): this {
    const writer = this.#writer;
    const size = writer.output.length - start;
    // Redis takes a further byte one size early, from two bytes on, and counts on that. Valkey 9.1 does not.
    let shift = size < 128 ? 0 : 7 * Math.floor((31 - Math.clz32(size + 1)) / 7);
    writer.byte(size >> shift);
    for (shift -= 7; shift >= 0; shift -= 7) writer.byte((size >> shift) | 0x80);
    this.#count++;
    return this;
  }
}

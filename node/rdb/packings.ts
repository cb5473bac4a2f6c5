// The other strings in which Redis packs elements: intsets, and the ziplists and zipmaps of versions before 7.
import type { Slice } from '../../protocol/bytes.ts';
import type { Int64 } from '../../protocol/integer.ts';
import { requireFormat } from './format.ts';
import { type Elements, END_MARK, UNCOUNTED } from './listpack.ts';
import { digitsOf, RdbReader } from './reader.ts';

/** In a ziplist or a zipmap, it says that a length of four bytes follows. */
const LONG_LENGTH = 0xfe;
const ZIPLIST_INTEGER_BYTES: Readonly<Record<number, 1 | 2 | 3 | 4 | 8>> = { 192: 2, 208: 4, 224: 8, 240: 3, 254: 1 };
/** The forms from this one on are the numbers 0 to 12. */
const ZIPLIST_ZERO = 0xf1;
const ZIPLIST_LONG_STRING = 0x80;

function lengthIn(reader: RdbReader): number {
  const first = reader.byte();
  requireFormat(first !== END_MARK, 'an end mark comes early');
  return first === LONG_LENGTH ? reader.unsigned(4) : first;
}

function isAtEndMark(reader: RdbReader): boolean {
  if (reader.leftBytes > 1) return false;
  requireFormat(reader.fork().byte() === END_MARK, 'an end mark is missing');
  return true;
}

/** [bytes of each: 4][count: 4], then rising integers. */
export class IntsetReader implements Elements {
  readonly #reader: RdbReader;
  readonly #width: 2 | 4 | 8;
  #last: Int64 = Number.NEGATIVE_INFINITY;

  constructor(bytes: Slice) {
    const reader = new RdbReader(bytes);
    const width = reader.unsigned(4);
    requireFormat(width === 2 || width === 4 || width === 8, 'an intset has an unknown width');
    requireFormat(reader.unsigned(4) * width === reader.leftBytes, 'an intset is miscounted');
    this.#reader = reader;
    this.#width = width;
  }

  get isAtEnd(): boolean {
    return this.#reader.isAtEnd;
  }

  next(): Slice {
    const value = this.#reader.integer(this.#width);
    requireFormat(value > this.#last, 'an intset is out of order');
    this.#last = value;
    return digitsOf(value);
  }
}

/** [bytes: 4][place of the last: 4][count: 2], then for each element the size of the one before, its form and its data. */
export class ZiplistReader implements Elements {
  readonly #reader: RdbReader;
  readonly #statedCount: number;
  #count = 0;
  #lastBytes = 0;

  constructor(bytes: Slice) {
    this.#reader = new RdbReader(bytes);
    requireFormat(this.#reader.unsigned(4) === bytes.length, 'a ziplist misstates its size');
    requireFormat(this.#reader.unsigned(4) < bytes.length, 'a ziplist misplaces its last element');
    this.#statedCount = this.#reader.unsigned(2);
  }

  get isAtEnd(): boolean {
    if (!isAtEndMark(this.#reader)) return false;
    requireFormat(this.#statedCount === this.#count || this.#statedCount === UNCOUNTED, 'a ziplist is miscounted');
    return true;
  }

  next(): Slice {
    const reader = this.#reader;
    const leftBefore = reader.leftBytes;
    requireFormat(lengthIn(reader) === this.#lastBytes, 'an element of a ziplist misstates a size');
    const element = this.#data(reader.byte());
    this.#lastBytes = leftBefore - reader.leftBytes;
    this.#count++;
    return element;
  }

  #data(form: number): Slice {
    const reader = this.#reader;
    if (form < 0x40) return reader.raw(form);
    if (form < ZIPLIST_LONG_STRING) return reader.raw(((form & 0x3f) << 8) | reader.byte());
    if (form === ZIPLIST_LONG_STRING) {
      const { block, start } = reader.raw(4);
      return reader.raw(block.view.getUint32(start));
    }
    if (form in ZIPLIST_INTEGER_BYTES) return digitsOf(reader.integer(ZIPLIST_INTEGER_BYTES[form]));
    requireFormat(form >= ZIPLIST_ZERO && form !== END_MARK, 'an element of a ziplist has an unknown form');
    return digitsOf(form - ZIPLIST_ZERO);
  }
}

/** [count: 1], then fields and values in turn, each with its length. A value also says how many spare bytes follow it. */
export class ZipmapReader implements Elements {
  readonly #reader: RdbReader;
  #isAtValue = false;

  constructor(bytes: Slice) {
    this.#reader = new RdbReader(bytes);
    this.#reader.byte();
  }

  get isAtEnd(): boolean {
    return isAtEndMark(this.#reader);
  }

  next(): Slice {
    const reader = this.#reader;
    const length = lengthIn(reader);
    const spareBytes = this.#isAtValue ? reader.byte() : 0;
    this.#isAtValue = !this.#isAtValue;
    return reader.raw(length + spareBytes).part(0, length);
  }
}

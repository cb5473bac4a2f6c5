// Writes replies as bytes, in whichever of RESP2 and RESP3 the connection speaks.
import { ByteQueue } from '../byte-queue.ts';
import { Block, copyBytes, Slice, type Span } from '../bytes.ts';
import { MAX_DOUBLE_BYTES, writeDouble } from '../double.ts';
import { type Int64, writeInt64 } from '../integer.ts';
import { type Refusal, refusals } from './errors.ts';

const KEPT_BYTES = 4 << 20;
const MAX_REPLY_BYTES = 1 << 30;
/** A type byte, a 64-bit number and a line end. */
const HEADER_BYTES = 23;
const CRLF = 0x0a0d;
const [ARRAY, MAP, SET, PUSH, BULK, INTEGER, VERBATIM, DOUBLE] = Buffer.from('*%~>$:=,');
const digits = Block.allocate(MAX_DOUBLE_BYTES);

/** A reply as data, for commands where reading well matters more than speed. An object is a map. */
export type ReplyValue = string | number | null | readonly ReplyValue[] | { readonly [field: string]: ReplyValue };

export class Reply {
  readonly output = new ByteQueue(KEPT_BYTES);
  protocol: 2 | 3 = 2;

  ok(): void {
    const { output } = this;
    const at = output.reserve(5);
    output.block.view.setInt32(at, 0x0d4b4f2b, true);
    output.block.view.setUint8(at + 4, 0x0a);
    output.end = at + 5;
  }

  status(text: string): void {
    this.#ascii(`+${text}\r\n`);
  }

  /** A message may quote the client's own bytes, which must not be able to end the line. */
  error({ message }: Refusal): void {
    this.#ascii(`-${message.replace(/[\r\n]/g, ' ')}\r\n`);
  }

  integer(value: Int64): void {
    this.#header(INTEGER, value);
  }

  flag(value: boolean): void {
    this.#header(INTEGER, value ? 1 : 0);
  }

  /** A bulk string in RESP2. */
  double(value: number): void {
    if (this.protocol === 2) {
      this.bulk(new Slice(digits, 0, writeDouble(digits.bytes, 0, value)));
      return;
    }
    const { output } = this;
    const at = output.reserve(MAX_DOUBLE_BYTES + 3);
    output.block.bytes[at] = DOUBLE;
    const end = writeDouble(output.block.bytes, at + 1, value);
    output.block.view.setUint16(end, CRLF, true);
    output.end = end + 2;
  }

  /** A double whose digits are given. */
  decimal(text: string): void {
    if (this.protocol === 3) this.#ascii(`,${text}\r\n`);
    else this.text(text);
  }

  /** An integer in RESP2. */
  boolean(value: boolean): void {
    if (this.protocol === 3) this.#ascii(value ? '#t\r\n' : '#f\r\n');
    else this.flag(value);
  }

  /** Bytes that are RESP already. */
  encoded({ block, start, end }: Span): void {
    if (this.output.end + end - start > MAX_REPLY_BYTES) throw refusals.replyTooLong;
    this.output.append(block, start, end);
  }

  /** For items that are counted as they are written: note `output.end`, write them, and then call this. */
  prefix(start: number, kind: 'array' | 'map' | 'set', count: number): void {
    const { output } = this;
    const end = output.end;
    this[kind](count);
    const headerBytes = output.end - end;
    output.block.bytes.copyWithin(start + headerBytes, start, end);
    output.end = start;
    this[kind](count);
    output.end = end + headerBytes;
  }

  null(): void {
    this.#ascii(this.protocol === 3 ? '_\r\n' : '$-1\r\n');
  }

  nullArray(): void {
    this.#ascii(this.protocol === 3 ? '_\r\n' : '*-1\r\n');
  }

  bulk(value: Span | undefined): void {
    if (value === undefined) {
      this.null();
      return;
    }
    const { output } = this;
    const length = value.end - value.start;
    if (output.end + length > MAX_REPLY_BYTES) throw refusals.replyTooLong;
    const headerAt = output.reserve(HEADER_BYTES + length + 2);
    const { block } = output;
    block.bytes[headerAt] = BULK;
    const at = writeInt64(block.bytes, headerAt + 1, length) + 2;
    block.view.setUint16(at - 2, CRLF, true);
    copyBytes(value.block, value.start, value.end, block, at);
    block.view.setUint16(at + length, CRLF, true);
    output.end = at + length + 2;
  }

  /** A bulk string of one byte per character. */
  text(text: string): void {
    this.#header(BULK, text.length);
    this.#ascii(`${text}\r\n`);
  }

  /** Text for people, which RESP3 marks so that tools print it as it is. */
  verbatim(text: string): void {
    const body = this.protocol === 3 ? `txt:${text}` : text;
    this.#header(this.protocol === 3 ? VERBATIM : BULK, body.length);
    this.#ascii(`${body}\r\n`);
  }

  array(count: number): void {
    this.#header(ARRAY, count);
  }

  map(pairs: number): void {
    if (this.protocol === 3) this.#header(MAP, pairs);
    else this.#header(ARRAY, 2 * pairs);
  }

  set(count: number): void {
    this.#header(this.protocol === 3 ? SET : ARRAY, count);
  }

  pushOf(count: number): void {
    this.#header(this.protocol === 3 ? PUSH : ARRAY, count);
  }

  push(items: readonly ReplyValue[]): void {
    this.pushOf(items.length);
    for (const item of items) this.value(item);
  }

  value(value: ReplyValue): void {
    if (value === null) this.null();
    else if (typeof value === 'string') this.text(value);
    else if (typeof value === 'number') this.integer(value);
    else if (Array.isArray(value)) {
      this.array(value.length);
      for (const item of value) this.value(item);
    } else {
      const entries = Object.entries(value);
      this.map(entries.length);
      for (const [field, item] of entries) {
        this.text(field);
        this.value(item);
      }
    }
  }

  #header(type: number, value: Int64): void {
    const { output } = this;
    const at = output.reserve(HEADER_BYTES);
    const { block } = output;
    block.bytes[at] = type;
    const end = writeInt64(block.bytes, at + 1, value);
    block.view.setUint16(end, CRLF, true);
    output.end = end + 2;
  }

  #ascii(text: string): void {
    const { output } = this;
    const at = output.reserve(text.length);
    const { bytes } = output.block;
    if (text.length > 32) bytes.write(text, at, 'latin1');
    else for (let index = 0; index < text.length; index++) bytes[at + index] = text.charCodeAt(index);
    output.end = at + text.length;
  }
}

// The operands of the steps by which a collection changes, as they are written into a frame and read back from it.
import type { ByteQueue } from '../../protocol/byte-queue.ts';
import { type Block, copyBytes, Slice, type Span } from '../../protocol/bytes.ts';
import { requireSense } from '../../protocol/frame.ts';
import { MAX_VARINT_BYTES, readVarint, varintBytes, writeVarint } from '../../protocol/varint.ts';

const NUMBER_BYTES = 8;

export interface Stamper {
  stamp(hash: number): void;
}

/** Extends the last effect of a frame. Valid until anything else is logged. */
export class OperandWriter {
  readonly #frame: ByteQueue | undefined;
  readonly #stamper: Stamper | undefined;
  #lengthAt = 0;
  #payloadAt = 0;
  #hash = 0;

  /** Without a frame it writes nothing. */
  constructor(frame?: ByteQueue, stamper?: Stamper) {
    this.#frame = frame;
    this.#stamper = stamper;
  }

  aim(lengthAt: number, payloadAt: number, hash: number): void {
    this.#lengthAt = lengthAt;
    this.#payloadAt = payloadAt;
    this.#hash = hash;
  }

  /** A whole number from 0 to 2^31 - 1. */
  count(value: number): this {
    const frame = this.#frame;
    if (frame === undefined) return this;
    const at = frame.reserve(MAX_VARINT_BYTES);
    return this.#endAt(frame, writeVarint(frame.block.bytes, at, value));
  }

  /** Any double. */
  number(value: number): this {
    const frame = this.#frame;
    if (frame === undefined) return this;
    const at = frame.reserve(NUMBER_BYTES);
    frame.block.view.setFloat64(at, value, true);
    return this.#endAt(frame, at + NUMBER_BYTES);
  }

  bytes({ block, start, end }: Span): this {
    const frame = this.#frame;
    if (frame === undefined) return this;
    const lengthAt = frame.reserve(MAX_VARINT_BYTES + end - start);
    const at = writeVarint(frame.block.bytes, lengthAt, end - start);
    copyBytes(block, start, end, frame.block, at);
    return this.#endAt(frame, at + end - start);
  }

  #endAt(frame: ByteQueue, end: number): this {
    frame.end = end;
    frame.block.view.setInt32(this.#lengthAt, end - this.#payloadAt, true);
    this.#stamper?.stamp(this.#hash);
    return this;
  }
}

export const NO_OPERANDS = new OperandWriter();

/** Throws `MalformedFrame` rather than read past the end. */
export class OperandReader {
  readonly #block: Block;
  readonly #end: number;
  #at: number;

  constructor({ block, start, end }: Span) {
    this.#block = block;
    this.#at = start;
    this.#end = end;
  }

  get isAtEnd(): boolean {
    return this.#at === this.#end;
  }

  count(): number {
    const value = readVarint(this.#block.bytes, this.#at);
    requireSense(value >= 0);
    this.#skip(varintBytes(value));
    return value;
  }

  number(): number {
    return this.#block.view.getFloat64(this.#skip(NUMBER_BYTES), true);
  }

  /** Valid while the frame is being applied. */
  bytes(): Slice {
    const start = this.#skip(this.count());
    return new Slice(this.#block, start, this.#at);
  }

  #skip(bytes: number): number {
    const start = this.#at;
    requireSense(start + bytes <= this.#end);
    this.#at = start + bytes;
    return start;
  }
}

// Runs of bytes addressed by offsets, so that the hot path never makes a Buffer or a string.
import { expectWork } from './large-work.ts';

/** Up to this length a loop beats the native copy, whose call costs as much as moving about a hundred bytes. */
const LOOP_COPY_BYTES = 128;

/** Memory with both of its views: `bytes` for single bytes and native calls, `view` for unaligned words. */
export class Block {
  readonly bytes: Buffer;
  readonly view: DataView;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Not zeroed, so the parts that are never written take no resident memory. */
  static allocate(size: number): Block {
    expectWork(size);
    return new Block(Buffer.allocUnsafeSlow(size));
  }
}

export const EMPTY_BLOCK = Block.allocate(0);

export interface Span {
  readonly block: Block;
  readonly start: number;
  readonly end: number;
}

/** A borrowed run of bytes. It is valid only as long as whoever handed it out says. */
export class Slice implements Span {
  readonly block: Block;
  readonly start: number;
  readonly end: number;

  constructor(block: Block, start: number, end: number) {
    this.block = block;
    this.start = start;
    this.end = end;
  }

  static of(bytes: Buffer): Slice {
    return new Slice(new Block(bytes), 0, bytes.length);
  }

  /** Bytes of its own, which stay valid. */
  static copyOf(span: Span): Slice {
    return Slice.of(Buffer.from(bufferOf(span)));
  }

  get length(): number {
    return this.end - this.start;
  }

  part(from: number, to: number): Slice {
    return new Slice(this.block, this.start + from, this.start + to);
  }
}

export const NO_BYTES = new Slice(EMPTY_BLOCK, 0, 0);

/** One character per byte, so any bytes survive the trip to a string and back. */
export function textOf({ block, start, end }: Span): string {
  return block.bytes.toString('latin1', start, end);
}

export function sliceOfText(text: string): Slice {
  return Slice.of(Buffer.from(text, 'latin1'));
}

export function bufferOf({ block, start, end }: Span): Buffer {
  return block.bytes.subarray(start, end);
}

/** Copies forwards, so the runs may overlap only if the target starts no later than the source. */
export function copyBytes(source: Block, start: number, end: number, target: Block, at: number): void {
  const length = end - start;
  if (length > LOOP_COPY_BYTES) {
    source.bytes.copy(target.bytes, at, start, end);
    return;
  }
  const from = source.view;
  const to = target.view;
  let done = 0;
  for (; done + 4 <= length; done += 4) to.setInt32(at + done, from.getInt32(start + done, true), true);
  for (; done < length; done++) to.setUint8(at + done, from.getUint8(start + done));
}

export function equalBytes(left: Block, leftAt: number, right: Block, rightAt: number, length: number): boolean {
  const one = left.view;
  const other = right.view;
  let done = 0;
  for (; done + 4 <= length; done += 4) {
    if (one.getInt32(leftAt + done, true) !== other.getInt32(rightAt + done, true)) return false;
  }
  for (; done < length; done++) if (one.getUint8(leftAt + done) !== other.getUint8(rightAt + done)) return false;
  return true;
}

export function sameBytes(left: Span, right: Span): boolean {
  const length = left.end - left.start;
  return length === right.end - right.start && equalBytes(left.block, left.start, right.block, right.start, length);
}

export function compareBytes(left: Span, right: Span): number {
  const one = left.block.bytes;
  const other = right.block.bytes;
  const sharedBytes = Math.min(left.end - left.start, right.end - right.start);
  for (let at = 0; at < sharedBytes; at++) {
    const difference = one[left.start + at] - other[right.start + at];
    if (difference !== 0) return difference;
  }
  return left.end - left.start - (right.end - right.start);
}

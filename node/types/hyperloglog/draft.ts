// A copy of a HyperLogLog to change, so that a corrupt one is found out before anything is stored. Its bytes come out as
// Redis's would.
import { Block, copyBytes, type Span } from '../../../protocol/bytes.ts';
import {
  CORRUPT,
  DENSE,
  DENSE_BYTES,
  denseOffsetOf,
  densePairWith,
  denseRegister,
  FORM_AT,
  HEADER_BYTES,
  isDense,
  MAX_RUN_VALUE,
  MAX_VALUE_RUN,
  mergeInto,
  REGISTER_COUNT,
  runBytes,
  runLength,
  runValue,
  SPARSE,
  writeRun,
} from './registers.ts';

/** Two bytes for every register, and room for one more split. */
const MAX_SPARSE_BYTES = HEADER_BYTES + 2 * REGISTER_COUNT;
const SPLIT_BYTES = 5;
/** How many runs around a change Redis tries to join. */
const JOIN_STEPS = 5;

export class Draft implements Span {
  readonly block = Block.allocate(MAX_SPARSE_BYTES + SPLIT_BYTES);
  readonly start = 0;
  end = 0;
  readonly #split = new Uint8Array(SPLIT_BYTES);

  /** Without a sketch, an empty one. */
  load(sketch: Span | undefined): this {
    const { bytes } = this.block;
    if (sketch === undefined) {
      bytes.fill(0, 0, HEADER_BYTES).write('HYLL');
      bytes[FORM_AT] = SPARSE;
      this.end = writeRun(bytes, HEADER_BYTES, 0, REGISTER_COUNT);
      return this;
    }
    this.end = sketch.end - sketch.start;
    if (this.end > MAX_SPARSE_BYTES) throw CORRUPT;
    copyBytes(sketch.block, sketch.start, sketch.end, this.block, 0);
    return this;
  }

  makeDense(): void {
    if (isDense(this)) return;
    const registers = new Uint8Array(REGISTER_COUNT);
    mergeInto(registers, this);
    this.block.bytes.fill(0, HEADER_BYTES, DENSE_BYTES);
    this.block.bytes[FORM_AT] = DENSE;
    this.end = DENSE_BYTES;
    for (let index = 0; index < REGISTER_COUNT; index++) this.#raiseDense(index, registers[index]);
  }

  /** Returns whether the register was lower. */
  raise(index: number, value: number, sparseLimitBytes: number): boolean {
    if (value > MAX_RUN_VALUE) this.makeDense();
    if (isDense(this)) return this.#raiseDense(index, value);
    const { bytes } = this.block;
    let before = HEADER_BYTES;
    let at = HEADER_BYTES;
    let first = 0;
    for (; at < this.end && first + runLength(bytes, at) <= index; at += runBytes(bytes[at])) {
      first += runLength(bytes, at);
      before = at;
    }
    const next = at + runBytes(bytes[at]);
    if (next > this.end) throw CORRUPT;
    const old = runValue(bytes[at]);
    if (old >= value) return false;

    const split = this.#split;
    const afterValue = writeRun(split, writeRun(split, 0, old, index - first), value, 1);
    const splitBytes = writeRun(split, afterValue, old, first + runLength(bytes, at) - index - 1);
    const growth = at + splitBytes - next;
    if (growth > 0 && this.end + growth > Math.min(sparseLimitBytes, MAX_SPARSE_BYTES)) {
      this.makeDense();
      return this.#raiseDense(index, value);
    }
    bytes.copyWithin(next + growth, next, this.end);
    for (let done = 0; done < splitBytes; done++) bytes[at + done] = split[done];
    this.end += growth;
    this.#joinRuns(before);
    return true;
  }

  #raiseDense(index: number, value: number): boolean {
    if (denseRegister(this, index) >= value) return false;
    this.block.view.setUint16(denseOffsetOf(index), densePairWith(this, index, value), true);
    return true;
  }

  #joinRuns(from: number): void {
    const { bytes } = this.block;
    for (let at = from, steps = 0; at + 1 < this.end && steps < JOIN_STEPS; steps++) {
      const value = runValue(bytes[at]);
      const length = runLength(bytes, at) + runLength(bytes, at + 1);
      if (value > 0 && value === runValue(bytes[at + 1]) && length <= MAX_VALUE_RUN)
        bytes.copyWithin(writeRun(bytes, at, value, length), at + 2, this.end--);
      else at += runBytes(bytes[at]);
    }
  }
}

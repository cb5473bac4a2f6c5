// One command's arguments, as handlers read them. Index 0 is the command's name.
import { Slice, textOf } from '../bytes.ts';
import { type Int64, parseInt64 } from '../integer.ts';
import { refusals } from './errors.ts';
import type { RequestBatch } from './request-batch.ts';

/** Longer than any option or name, and short enough that a huge argument is never turned into a string. */
const MAX_TEXT_BYTES = 64 * 1024;

export class Arguments {
  readonly batch: RequestBatch;
  /** The place of argument 0 among all the arguments of the batch. */
  first = 0;
  count = 0;

  constructor(batch: RequestBatch) {
    this.batch = batch;
  }

  /** Turns to the batch's command at `index`. */
  select(index: number): void {
    this.first = this.batch.firstArgument[index];
    this.count = this.batch.firstArgument[index + 1] - this.first;
  }

  /** From the start of the first argument to the end of the last. */
  get requestBytes(): number {
    const { bounds } = this.batch;
    return bounds[2 * (this.first + this.count) - 1] - bounds[2 * this.first];
  }

  /** Valid until the handler returns. Reading past the last argument is the client's syntax error. */
  bytes(index: number): Slice {
    if (index >= this.count) throw refusals.syntax;
    const { block, bounds } = this.batch;
    const at = 2 * (this.first + index);
    return new Slice(block, bounds[at], bounds[at + 1]);
  }

  text(index: number): string {
    const bytes = this.bytes(index);
    return textOf(bytes.part(0, Math.min(bytes.length, MAX_TEXT_BYTES)));
  }

  *texts(from: number): Generator<string> {
    for (let index = from; index < this.count; index++) yield this.text(index);
  }

  /** Whether the argument is this option word, in any letter case. Give the word in lower case. */
  is(index: number, word: string): boolean {
    const { block, start, length } = this.bytes(index);
    return length === word.length && spells(block.bytes, start, word);
  }

  int64(index: number): Int64 {
    const value = parseInt64(this.bytes(index));
    if (value === undefined) throw refusals.notInteger;
    return value;
  }

  /** Rounded beyond 2^53, which is right for counts, offsets and indexes. */
  integer(index: number): number {
    return Number(this.int64(index));
  }
}

export function lowerCase(byte: number): number {
  return byte >= 0x41 && byte <= 0x5a ? byte | 0x20 : byte;
}

export function spells(bytes: Buffer, start: number, word: string): boolean {
  for (let index = 0; index < word.length; index++) {
    if (lowerCase(bytes[start + index]) !== word.charCodeAt(index)) return false;
  }
  return true;
}

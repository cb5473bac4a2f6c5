// Parses as many whole requests as have arrived into offsets, without copying or decoding their arguments.
import { Block, EMPTY_BLOCK } from '../bytes.ts';
import { splitWords } from './words.ts';

/** Enough to overlap their cache misses, and few enough that what was touched is still cached when it is used. */
export const MAX_BATCH_COMMANDS = 64;
export const MAX_INLINE_BYTES = 64 * 1024;

const KEPT_ARGUMENTS = 4096;
const MAX_LENGTH_DIGITS = 10;
const STAR = 0x2a;
const DOLLAR = 0x24;
const MINUS = 0x2d;
const ZERO = 0x30;
const CR = 0x0d;
const LF = 0x0a;
const INCOMPLETE = -1;
const MALFORMED = -2;

/** A web page can make a browser post to any port, and the lines of its body would run as inline commands. */
const HTTP_LINE = /^(?:(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|CONNECT|TRACE|PRI) \S+ HTTP\/\d|host:|post\s)/i;

export interface RequestLimits {
  readonly commands: number;
  readonly arguments: number;
  readonly bulkBytes: number;
  /** Goes in the error when a limit is passed, as in "invalid bulk length". */
  readonly verdict: string;
}

/** How far a connection's unfinished request has been checked, so that a long one is not rescanned on every read. */
export class ParseProgress {
  checkedBytes = 0;
  argumentsLeft = 0;
}

export class RequestBatch {
  /** Holds the arguments. */
  block = EMPTY_BLOCK;
  count = 0;
  /** Command `n` has the arguments from `firstArgument[n]` up to `firstArgument[n + 1]`. */
  readonly firstArgument = new Int32Array(MAX_BATCH_COMMANDS + 1);
  /** Where each command starts in the input; at `count`, where parsing stopped. */
  readonly inputOffset = new Int32Array(MAX_BATCH_COMMANDS + 1);
  /** The start and end of each argument. */
  bounds = new Int32Array(2 * KEPT_ARGUMENTS);
  /** Set when the input after the last command is not RESP. */
  error: string | undefined;
  #argumentCount = 0;
  #length = 0;

  parse(input: Block, start: number, end: number, limits: RequestLimits, progress: ParseProgress): void {
    if (this.bounds.length > 2 * KEPT_ARGUMENTS) this.bounds = new Int32Array(2 * KEPT_ARGUMENTS);
    this.block = input;
    this.count = 0;
    this.error = undefined;
    this.#argumentCount = 0;
    this.inputOffset[0] = start;
    const { bytes } = input;
    if (progress.argumentsLeft > 0) {
      const resumeAt = start + progress.checkedBytes;
      if (this.#readArguments(bytes, start, resumeAt, end, progress.argumentsLeft, limits, progress) < 0) return;
      progress.argumentsLeft = 0;
      progress.checkedBytes = 0;
      this.#argumentCount = 0;
    }
    let at = start;
    while (at < end && this.count < limits.commands) {
      const inline = bytes[at] !== STAR;
      // An inline command is unquoted into a block of its own, so it makes a batch by itself.
      if (inline && this.count > 0) return;
      at = inline ? this.#readInline(bytes, at, end, progress) : this.#readArray(bytes, at, end, limits, progress);
      if (at < 0) return;
      const isCommand = this.#argumentCount > this.firstArgument[this.count];
      if (isCommand) this.firstArgument[++this.count] = this.#argumentCount;
      this.inputOffset[this.count] = at;
      if (inline && isCommand) return;
    }
  }

  /** Makes the batch one command, whose arguments lie in the block at these bounds: a start and an end for each. */
  hold(block: Block, bounds: readonly number[]): void {
    this.block = block;
    this.#argumentCount = 0;
    for (let at = 0; at < bounds.length; at += 2) this.#addArgument(bounds[at], bounds[at + 1]);
    this.count = 1;
    this.firstArgument[1] = this.#argumentCount;
  }

  #fail(error: string): number {
    this.error = error;
    return MALFORMED;
  }

  /** Reads digits, with no leading zero, and a line end into `#length`. */
  #readLength(bytes: Buffer, from: number, end: number): number {
    // Nearly every length has one digit or two, and this saves them the loop.
    if (from + 4 <= end) {
      const first = bytes[from] - ZERO;
      const second = bytes[from + 1] - ZERO;
      const lineEnd = second >>> 0 <= 9 && first !== 0 ? from + 2 : from + 1;
      if (first >>> 0 <= 9 && bytes[lineEnd] === CR && bytes[lineEnd + 1] === LF) {
        this.#length = lineEnd === from + 1 ? first : first * 10 + second;
        return lineEnd + 2;
      }
    }
    let length = 0;
    for (let at = from; at < end; at++) {
      const digit = bytes[at] - ZERO;
      if (digit >= 0 && digit <= 9 && at - from < MAX_LENGTH_DIGITS) {
        length = length * 10 + digit;
        continue;
      }
      if (bytes[at] !== CR || at === from || length > 0x7fffffff) return MALFORMED;
      if (bytes[from] === ZERO && at > from + 1) return MALFORMED;
      if (at + 1 === end) return INCOMPLETE;
      this.#length = length | 0;
      return bytes[at + 1] === LF ? at + 2 : MALFORMED;
    }
    return INCOMPLETE;
  }

  #readArray(bytes: Buffer, start: number, end: number, limits: RequestLimits, progress: ParseProgress): number {
    const negative = start + 1 < end && bytes[start + 1] === MINUS;
    const at = this.#readLength(bytes, negative ? start + 2 : start + 1, end);
    if (at === MALFORMED) return this.#fail('invalid multibulk length');
    if (at === INCOMPLETE || negative) return at;
    if (this.#length > limits.arguments) return this.#fail(`${limits.verdict} multibulk length`);
    return this.#readArguments(bytes, start, at, end, this.#length, limits, progress);
  }

  #readArguments(
    bytes: Buffer,
    commandStart: number,
    from: number,
    end: number,
    count: number,
    limits: RequestLimits,
    progress: ParseProgress,
  ): number {
    let at = from;
    let left = count;
    for (; left > 0 && at < end; left--) {
      if (bytes[at] !== DOLLAR) return this.#fail(`expected '$', got '${String.fromCharCode(bytes[at])}'`);
      const start = this.#readLength(bytes, at + 1, end);
      if (start === INCOMPLETE) break;
      if (start === MALFORMED) return this.#fail('invalid bulk length');
      if (this.#length > limits.bulkBytes) return this.#fail(`${limits.verdict} bulk length`);
      const stop = start + this.#length;
      if (stop + 2 > end) break;
      if (bytes[stop] !== CR || bytes[stop + 1] !== LF) return this.#fail('invalid CRLF in request');
      this.#addArgument(start, stop);
      at = stop + 2;
    }
    if (left === 0) return at;
    // Progress describes the first request of the input, and one that follows others is not that yet.
    if (this.count === 0) {
      progress.checkedBytes = at - commandStart;
      progress.argumentsLeft = left;
    }
    return INCOMPLETE;
  }

  #readInline(bytes: Buffer, start: number, end: number, progress: ParseProgress): number {
    const searchEnd = Math.min(end, start + MAX_INLINE_BYTES);
    const lineEnd = bytes.subarray(0, searchEnd).indexOf(LF, start + progress.checkedBytes);
    progress.checkedBytes = lineEnd < 0 ? end - start : 0;
    if (lineEnd < 0) return end - start >= MAX_INLINE_BYTES ? this.#fail('too big inline request') : INCOMPLETE;
    const line = bytes.toString('latin1', start, lineEnd);
    if (HTTP_LINE.test(line)) return this.#fail('this port speaks RESP, not HTTP');
    const words = splitWords(line);
    if (!words) return this.#fail('unbalanced quotes in request');
    if (words.length > 0) this.block = new Block(Buffer.from(words.join(''), 'latin1'));
    let at = 0;
    for (const word of words) {
      this.#addArgument(at, at + word.length);
      at += word.length;
    }
    return lineEnd + 1;
  }

  #addArgument(start: number, end: number): void {
    const at = 2 * this.#argumentCount++;
    if (at === this.bounds.length) {
      const grown = new Int32Array(2 * at);
      grown.set(this.bounds);
      this.bounds = grown;
    }
    this.bounds[at] = start;
    this.bounds[at + 1] = end;
  }
}

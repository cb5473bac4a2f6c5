// Copies of requests that will run later, kept as RESP.
import type { Span } from '../../protocol/bytes.ts';
import type { Arguments } from '../../protocol/resp/arguments.ts';
import { Reply } from '../../protocol/resp/reply.ts';

/** A type byte, the number and a line end. */
function headerBytes(number: number): number {
  let bytes = 4;
  for (let next = 10; next <= number; next *= 10) bytes++;
  return bytes;
}

/** A new buffer costs as much as several commands, so small ones are used again. */
const MAX_SPARES = 256;
const MAX_SPARE_BYTES = 4096;
const spares: StoredRequests[] = [];

export class StoredRequests {
  readonly #encoder = new Reply();
  count = 0;

  static empty(): StoredRequests {
    return spares.pop() ?? new StoredRequests();
  }

  /** Call once at most, when nothing reads these any more. */
  recycle(): void {
    const { output } = this.#encoder;
    if (spares.length === MAX_SPARES || output.block.bytes.length > MAX_SPARE_BYTES) return;
    output.clear();
    this.count = 0;
    spares.push(this);
  }

  get bytes(): Span {
    return this.#encoder.output;
  }

  /** Their size once this one is added. An inline command takes more here than it did as input. */
  bytesWith(args: Arguments): number {
    let bytes = this.#encoder.output.end + headerBytes(args.count);
    for (let index = 0; index < args.count; index++) {
      const { length } = args.bytes(index);
      bytes += headerBytes(length) + length + 2;
    }
    return bytes;
  }

  /** `replacements` stand in for the arguments at their indexes. */
  add(args: Arguments, replacements?: ReadonlyMap<number, Span>): this {
    this.#encoder.array(args.count);
    for (let index = 0; index < args.count; index++) this.#encoder.bulk(replacements?.get(index) ?? args.bytes(index));
    this.count++;
    return this;
  }
}

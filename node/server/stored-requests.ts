// Copies of requests that will run later, kept as RESP.
import type { Span } from '../../protocol/bytes.ts';
import type { Arguments } from '../../protocol/resp/arguments.ts';
import { Reply } from '../../protocol/resp/reply.ts';

export class StoredRequests {
  readonly #encoder = new Reply();
  count = 0;

  get bytes(): Span {
    return this.#encoder.output;
  }

  /** `replacements` stand in for the arguments at their indexes. */
  add(args: Arguments, replacements?: ReadonlyMap<number, Span>): this {
    this.#encoder.array(args.count);
    for (let index = 0; index < args.count; index++) this.#encoder.bulk(replacements?.get(index) ?? args.bytes(index));
    this.count++;
    return this;
  }
}

// LZF, the compression of RDB strings. A control byte below 32 starts that many literal bytes and one more; any other
// holds three bits of a length and five of a distance, and repeats earlier output.
import { Block, copyBytes, Slice, type Span } from '../../protocol/bytes.ts';
import { requireFormat } from './format.ts';

const MAX_LITERALS = 32;
const MAX_DISTANCE = 8192;
const MIN_MATCH = 3;
const MAX_MATCH = 264;
/** In the three bits, it says that a byte of length follows. */
const LONG_MATCH = 7;
/** The longest match takes three bytes. */
const MAX_RATIO = MAX_MATCH / 3;
const HASH_BITS = 14;

/** Where each three bytes were last seen. What earlier strings left here is harmless, since matches are checked. */
const lastSeen = new Int32Array(1 << HASH_BITS);

export function decompress({ block: { bytes }, start, end }: Span, length: number): Slice {
  requireFormat(length <= MAX_RATIO * (end - start), 'a compressed string claims more than it can hold');
  const block = new Block(Buffer.allocUnsafe(length));
  const output = block.bytes;
  let done = 0;
  for (let at = start; at < end; ) {
    const control = bytes[at++];
    if (control < MAX_LITERALS) {
      requireFormat(at + control < end && done + control < length, 'a compressed string overruns');
      for (let left = control; left >= 0; left--) output[done++] = bytes[at++];
      continue;
    }
    const count = (control >> 5) + (control >> 5 === LONG_MATCH ? bytes[at++] : 0) + 2;
    let from = done - ((control & 0x1f) << 8) - bytes[at++] - 1;
    requireFormat(at <= end && from >= 0 && done + count <= length, 'a compressed string overruns');
    for (let left = count; left > 0; left--) output[done++] = output[from++];
  }
  requireFormat(done === length, 'a compressed string is shorter than it claims');
  return new Slice(block, 0, length);
}

/** Writes from `at` and returns where it ends, or undefined if that would be past `limit`. */
export function compress(source: Span, target: Block, at: number, limit: number): number | undefined {
  const { block, start, end } = source;
  const input = block.bytes;
  const output = target.bytes;
  let written = at;
  let literalsFrom = start;
  for (let next = start; next <= end; ) {
    const from = next + MIN_MATCH <= end ? recall(source, next) : next;
    const longest = from < next && next - from <= MAX_DISTANCE ? Math.min(MAX_MATCH, end - next) : 0;
    let count = 0;
    while (count < longest && input[from + count] === input[next + count]) count++;
    const literals = next - literalsFrom;
    if (literals > 0 && (count >= MIN_MATCH || literals === MAX_LITERALS || next === end)) {
      if (written + 1 + literals > limit) return undefined;
      output[written] = literals - 1;
      copyBytes(block, literalsFrom, next, target, written + 1);
      written += 1 + literals;
      literalsFrom = next;
    }
    if (count < MIN_MATCH) {
      next++;
      continue;
    }
    if (written + 3 > limit) return undefined;
    const distance = next - from - 1;
    output[written++] = (Math.min(count - 2, LONG_MATCH) << 5) | (distance >> 8);
    if (count - 2 >= LONG_MATCH) output[written++] = count - 2 - LONG_MATCH;
    output[written++] = distance;
    next += count;
    literalsFrom = next;
  }
  return written;
}

const hashAt = (bytes: Buffer, at: number): number =>
  Math.imul(bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16), 0x9e3779b1) >>> (32 - HASH_BITS);

/** An earlier place that may have the same three bytes, or else the place itself. */
function recall({ block: { bytes }, start }: Span, at: number): number {
  const hash = hashAt(bytes, at);
  const from = start + lastSeen[hash];
  lastSeen[hash] = at - start;
  // A leftover that hashes alike would have been overwritten by this string, so equal strings give equal output.
  return from < at && hashAt(bytes, from) === hash ? from : at;
}

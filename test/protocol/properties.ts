// What the protocol's property tests share: a fixed seed, and bytes as text of one character per byte.
import fc from 'fast-check';
import { type Slice, sliceOfText } from '../../protocol/bytes.ts';

export const SEEDED = { seed: 6379, numRuns: 500 };

export const anyBytes = (maxLength: number): fc.Arbitrary<string> =>
  fc.uint8Array({ maxLength, size: 'max' }).map((bytes) => Buffer.from(bytes).toString('latin1'));

/** Random bytes almost never spell anything, so most tests draw from the few pieces that mean something. */
export const textFrom = (pieces: Iterable<string>, maxLength: number): fc.Arbitrary<string> =>
  fc.array(fc.constantFrom(...pieces), { maxLength, size: 'max' }).map((drawn) => drawn.join(''));

/** The text between neighbours that would change the answer if they were read. */
export function amid(before: string, text: string, after: string): Slice {
  return sliceOfText(before + text + after).part(before.length, before.length + text.length);
}

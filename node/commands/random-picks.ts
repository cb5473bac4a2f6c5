// The counts and replies that SRANDMEMBER and HRANDFIELD share.
import { refusals } from '../../protocol/resp/errors.ts';
import { drawFrom, type Positions, sampleOf, type Visit } from '../types/positions.ts';
import type { NodeCall } from './call.ts';

/** Beyond this, even empty members would make a reply of more than 1 GB. */
const MAX_REPEATED_PICKS = 2 ** 30 / '$0\r\n\r\n'.length;
const LEAST_INT64 = -(2n ** 63n);
const MAX_PAIRED_COUNT = 2n ** 62n - 1n;

export interface Picks {
  /** Negative if an element may be picked more than once. */
  readonly count: number;
  readonly isPaired: boolean;
}

/** Reads `count [pairWord]`, which follow the key. */
export function readPicks({ args }: NodeCall, pairWord?: string): Picks {
  const count = args.int64(2);
  if (count === LEAST_INT64) {
    throw refusals.because('value is out of range, value must between -9223372036854775807 and 9223372036854775807');
  }
  const isPaired = args.count === 4 && pairWord !== undefined && args.is(3, pairWord);
  if (args.count > 3 && !isPaired) throw refusals.syntax;
  if (isPaired && (count > MAX_PAIRED_COUNT || -count > MAX_PAIRED_COUNT))
    throw refusals.because('value is out of range');
  return { count: Number(count), isPaired };
}

/** `answer` writes one element: two replies if they are paired, and else one. */
export function answerPicks(
  { reply }: NodeCall,
  collection: Positions,
  { count, isPaired }: Picks,
  answer: Visit,
): void {
  const { size } = collection;
  const total = count < 0 && size > 0 ? -count : Math.max(0, Math.min(count, size));
  if (count < 0 && total > MAX_REPEATED_PICKS) throw refusals.replyTooLong;
  const isNested = isPaired && reply.protocol === 3;
  reply.array(isPaired && !isNested ? 2 * total : total);
  (count < 0 ? drawFrom : sampleOf)(collection, total, (position) => {
    if (isNested) reply.array(2);
    answer(position);
  });
}

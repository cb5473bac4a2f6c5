// How many of a stream's oldest entries MAXLEN or MINID removes.
import { itemEnd } from '../pack.ts';
import type { StreamId } from './id.ts';
import { entryCountOf, findEntry, firstEntryAt, lastAddedIdOf, segmentEnd } from './segment.ts';
import type { Stream } from './stream.ts';

export interface TrimRule {
  /** Without it, `maxLength` applies. */
  readonly minId: StreamId | undefined;
  readonly maxLength: number;
  /** Only whole segments go. */
  readonly isApproximate: boolean;
  /** The most entries to remove; zero is no limit. */
  readonly limit: number;
}

export function countToTrim({ length, pages }: Stream, { minId, maxLength, isApproximate, limit }: TrimRule): number {
  if (!minId && length <= maxLength) return 0;
  if (!minId && !isApproximate) return length - maxLength;
  let count = 0;
  for (const page of pages) {
    for (let at = page.start; at < page.end; at = segmentEnd(page, at)) {
      const withSegment = count + entryCountOf(page, at);
      if (limit > 0 && withSegment > limit) return count;
      if (minId ? lastAddedIdOf(page, at).compare(minId) < 0 : length - withSegment >= maxLength) {
        count = withSegment;
        continue;
      }
      if (!minId || isApproximate) return count;
      const keptAt = findEntry(page, at, minId);
      for (let entryAt = firstEntryAt(page, at); entryAt < keptAt; entryAt = itemEnd(page.block, entryAt)) count++;
      if (count < withSegment) return count;
    }
  }
  return count;
}

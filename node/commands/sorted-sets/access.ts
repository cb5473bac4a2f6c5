// What the sorted-set and geo commands share: finding a set, reading a score, answering with members, storing a result.
import type { Span } from '../../../protocol/bytes.ts';
import { parseDouble } from '../../../protocol/double.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import type { Reply } from '../../../protocol/resp/reply.ts';
import type { Key } from '../../engine/key.ts';
import { Notice } from '../../engine/notices.ts';
import { SORTED_SET } from '../../engine/record.ts';
import { MAX_EXPECTED } from '../../types/dictionary/lookahead.ts';
import type { IndexedMembers } from '../../types/sorted-set/indexed-members.ts';
import type { Members } from '../../types/sorted-set/members.ts';
import { SortedSet } from '../../types/sorted-set/sorted-set.ts';
import type { NodeCall } from '../call.ts';
import { deleteKey } from '../keys.ts';

/** Members alone, each followed by its score, or each in an array with its score. */
export type Layout = 'bare' | 'flat' | 'paired';

/** A run of ranks, which is empty if its count is zero. */
export interface Ranks {
  readonly first: number;
  readonly count: number;
}

export const readMembers = ({ db }: NodeCall, key: Key): Members => new SortedSet(db.read(key, SORTED_SET)).members;
export const writeSortedSet = ({ db }: NodeCall, key: Key): SortedSet => new SortedSet(db.write(key, SORTED_SET));

export function doubleAt({ args }: NodeCall, index: number, complaint?: string): number {
  const value = parseDouble(args.bytes(index));
  if (value === undefined) throw complaint ? refusals.because(complaint) : refusals.notFloat;
  return value;
}

/** For a change that may have emptied the set. */
export function announceChange({ db }: NodeCall, { entry }: SortedSet, event: string): void {
  db.notify(Notice.sortedSet, event, entry.key);
  if (!entry.exists) db.notify(Notice.generic, 'del', entry.key);
}

export const layoutFor = (reply: Reply, withScores: boolean): Layout =>
  !withScores ? 'bare' : reply.protocol === 3 ? 'paired' : 'flat';

export function answerMember(reply: Reply, member: Span, score: number, layout: Layout): void {
  if (layout === 'paired') reply.array(2);
  reply.bulk(member);
  if (layout !== 'bare') reply.double(score);
}

export function answerRanks(
  reply: Reply,
  members: Members,
  { first, count }: Ranks,
  isReverse: boolean,
  layout: Layout,
): void {
  reply.array(layout === 'flat' ? 2 * count : count);
  for (let index = 0; index < count; index++) {
    const rank = isReverse ? first + count - 1 - index : first + index;
    if (index % MAX_EXPECTED === 0 && count > 1) {
      const expected = Math.min(MAX_EXPECTED, count - index);
      members.expect(isReverse ? rank + 1 - expected : rank, expected);
    }
    if (layout === 'bare') reply.bulk(members.memberAt(rank));
    else answerMember(reply, members.memberAt(rank), members.scoreAt(rank), layout);
  }
}

/** Replaces whatever the key holds, and answers with the new size. */
export function storeMembers(call: NodeCall, key: Key, members: IndexedMembers, event: string): void {
  const { db, reply } = call;
  if (members.size === 0) {
    deleteKey(db, key);
  } else {
    new SortedSet(db.overwrite(key, SORTED_SET, members.usedBytes)).adopt(members);
    db.notify(Notice.sortedSet, event, key);
  }
  reply.integer(members.size);
}

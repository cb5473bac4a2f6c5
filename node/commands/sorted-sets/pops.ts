// The commands that take members from an end of a sorted set, and the forms of them that wait.
import { refusals } from '../../../protocol/resp/errors.ts';
import type { Reply } from '../../../protocol/resp/reply.ts';
import type { Key } from '../../engine/key.ts';
import { SORTED_SET } from '../../engine/record.ts';
import type { SortedSet } from '../../types/sorted-set/sorted-set.ts';
import type { NodeCall } from '../call.ts';
import { countAt, keysBetween, readMultiPop } from '../multi-pop.ts';
import { secondsAt } from '../timeouts.ts';
import { announceChange, answerMember, answerRanks, type Layout, layoutFor, writeSortedSet } from './access.ts';

const ENDS = ['min', 'max'] as const;
type End = (typeof ENDS)[number];

const firstRank = (set: SortedSet, end: End, count: number): number => (end === 'min' ? 0 : set.size - count);

function discard(call: NodeCall, set: SortedSet, end: End, count: number): void {
  set.removeRanks(firstRank(set, end, count), count);
  announceChange(call, set, end === 'min' ? 'zpopmin' : 'zpopmax');
}

function take(call: NodeCall, set: SortedSet, end: End, wanted: number, layout: Layout): void {
  const count = Math.min(wanted, set.size);
  answerRanks(call.reply, set.members, { first: firstRank(set, end, count), count }, end === 'max', layout);
  if (count > 0) discard(call, set, end, count);
}

/** False if no key has a set. Without a count it takes one member, which shares an array with the key. */
function popFromFirst(call: NodeCall, keys: readonly Key[], end: End, count?: number): boolean {
  const { reply } = call;
  for (const key of keys) {
    const set = writeSortedSet(call, key);
    if (set.size === 0) continue;
    reply.array(count === undefined ? 3 : 2);
    reply.bulk(key);
    if (count === undefined) {
      const rank = firstRank(set, end, 1);
      answerMember(reply, set.members.memberAt(rank), set.members.scoreAt(rank), 'flat');
      discard(call, set, end, 1);
    } else {
      take(call, set, end, count, 'paired');
    }
    return true;
  }
  return false;
}

const giveUp = (reply: Reply): void => reply.nullArray();

function popOrWait(call: NodeCall, timeoutMs: number, keys: readonly Key[], end: End, count?: number): void {
  if (popFromFirst(call, keys, end, count)) return;
  call.node.frontend.keyWaits.block(call, { keys, type: SORTED_SET, timeoutMs, giveUp });
}

const pop = (end: End) => (call: NodeCall) => {
  const { args, reply } = call;
  if (args.count > 3) throw refusals.syntax;
  const hasCount = args.count === 3;
  const count = hasCount ? countAt(call, 2, 0, 'value is out of range, must be positive') : 1;
  take(call, writeSortedSet(call, args.key(1)), end, count, hasCount ? layoutFor(reply, true) : 'flat');
};

const blockingPop = (end: End) => (call: NodeCall) => {
  const timeoutAt = call.args.count - 1;
  popOrWait(call, secondsAt(call, timeoutAt), keysBetween(call, 1, timeoutAt), end);
};

export const popHandlers = {
  zpopmin: pop('min'),
  zpopmax: pop('max'),
  bzpopmin: blockingPop('min'),
  bzpopmax: blockingPop('max'),

  zmpop(call: NodeCall): void {
    const { keys, end, count } = readMultiPop(call, 1, ENDS);
    if (!popFromFirst(call, keys, end, count)) call.reply.nullArray();
  },

  bzmpop(call: NodeCall): void {
    const { keys, end, count } = readMultiPop(call, 2, ENDS);
    popOrWait(call, secondsAt(call, 1), keys, end, count);
  },
};

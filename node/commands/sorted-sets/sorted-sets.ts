// Sorted sets: the commands about single members, and with them all the others.
import type { Span } from '../../../protocol/bytes.ts';
import type { SORTED_SET_COMMANDS } from '../../../protocol/commands/table.ts';
import { formatDouble, formatSeventeenDigits } from '../../../protocol/double.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import type { Reply } from '../../../protocol/resp/reply.ts';
import { IndexedMembers } from '../../types/sorted-set/indexed-members.ts';
import { type Members, ranksOf } from '../../types/sorted-set/members.ts';
import type { NodeCall, NodeHandlers } from '../call.ts';
import { answerPicks, readPicks } from '../random-picks.ts';
import { answerScan, cursorAt, readScanOptions } from '../scan-options.ts';
import { announceChange, readMembers, writeSortedSet } from './access.ts';
import { addingHandlers } from './adding.ts';
import { algebraHandlers } from './algebra.ts';
import { popHandlers } from './pops.ts';
import { rangeHandlers } from './ranges.ts';

function answerScore(reply: Reply, score: number): void {
  if (Number.isNaN(score)) reply.null();
  else reply.double(score);
}

const rank = (isReverse: boolean) => (call: NodeCall) => {
  const { args, reply } = call;
  if (args.count > 4) throw refusals.arity(args.text(0).toLowerCase());
  const withScore = args.count === 4;
  if (withScore && !args.is(3, 'withscore')) throw refusals.syntax;
  const members = readMembers(call, args.key(1));
  const score = members.scoreOf(args.bytes(2));
  if (Number.isNaN(score)) {
    if (withScore) reply.nullArray();
    else reply.null();
    return;
  }
  const before = members.countBefore(score, args.bytes(2), false);
  if (withScore) reply.array(2);
  reply.integer(isReverse ? members.size - 1 - before : before);
  if (withScore) reply.double(score);
};

/** A packed set is given whole. */
function scan(call: NodeCall, members: Members, cursor: number): void {
  const { reply } = call;
  const { count, matches, withValues } = readScanOptions(call, 3);
  const found: { member: Span; score: number }[] = [];
  const visit = (member: Span, score: number): void => {
    if (matches(member)) found.push({ member, score });
  };
  let next = 0;
  const dictionary = members instanceof IndexedMembers ? members.dictionary : undefined;
  if (dictionary)
    next = dictionary.scan(cursor, count, (handle) => visit(dictionary.memberOf(handle), dictionary.numberAt(handle)));
  else for (let index = 0; index < members.size; index++) visit(members.memberAt(index), members.scoreAt(index));
  reply.array(2);
  reply.text(`${next}`);
  reply.array(withValues ? 2 * found.length : found.length);
  for (const { member, score } of found) {
    reply.bulk(member);
    if (withValues) reply.text(dictionary ? formatSeventeenDigits(score) : formatDouble(score));
  }
}

export const sortedSetHandlers: NodeHandlers<typeof SORTED_SET_COMMANDS> = {
  ...addingHandlers,
  ...rangeHandlers,
  ...popHandlers,
  ...algebraHandlers,
  zrank: rank(false),
  zrevrank: rank(true),

  zrem(call) {
    const { args, reply } = call;
    const set = writeSortedSet(call, args.key(1));
    let removed = 0;
    for (let at = 2; at < args.count; at++) if (set.remove(args.bytes(at))) removed++;
    if (removed > 0) announceChange(call, set, 'zrem');
    reply.integer(removed);
  },

  zcard(call) {
    call.reply.integer(readMembers(call, call.args.key(1)).size);
  },

  zscore(call) {
    const { args, reply } = call;
    answerScore(reply, readMembers(call, args.key(1)).scoreOf(args.bytes(2)));
  },

  zmscore(call) {
    const { args, reply } = call;
    const members = readMembers(call, args.key(1));
    reply.array(args.count - 2);
    for (let at = 2; at < args.count; at++) answerScore(reply, members.scoreOf(args.bytes(at)));
  },

  zrandmember(call) {
    const { args, reply } = call;
    const picks = args.count > 2 ? readPicks(call, 'withscores') : undefined;
    const members = readMembers(call, args.key(1));
    if (picks === undefined) {
      reply.bulk(members.size === 0 ? undefined : members.memberAt(ranksOf(members).random()));
      return;
    }
    answerPicks(call, ranksOf(members), picks, (picked) => {
      reply.bulk(members.memberAt(picked));
      if (picks.isPaired) reply.double(members.scoreAt(picked));
    });
  },

  zscan(call) {
    const cursor = cursorAt(call, 2);
    const members = readMembers(call, call.args.key(1));
    if (members.size === 0) answerScan(call, 0, []);
    else scan(call, members, cursor);
  },
};

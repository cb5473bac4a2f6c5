// The list commands that work by index or by value. Those that work at the ends are in `list-ends.ts`.
import { sameBytes } from '../../../protocol/bytes.ts';
import type { LIST_COMMANDS } from '../../../protocol/commands/table.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import { LIST } from '../../engine/record.ts';
import { List } from '../../types/list/list.ts';
import type { NodeCall, NodeHandlers } from '../call.ts';
import { countAt, endAt } from '../multi-pop.ts';
import { announce, answerElements, listEndHandlers, writeList } from './ends.ts';

const SIDES = ['before', 'after'] as const;
const LEAST_INT64 = -(2n ** 63n);

const readList = ({ args, db }: NodeCall): List => new List(db.read(args.key(1), LIST));
/** A negative index counts from the end. */
const resolve = (index: number, length: number): number => (index < 0 ? length + index : index);

/** Undefined if it is out of range. */
function indexIn({ length }: List, { args }: NodeCall): number | undefined {
  const index = resolve(args.integer(2), length);
  return index >= 0 && index < length ? index : undefined;
}

function rangeIn({ length }: List, start: number, stop: number): { first: number; count: number } {
  const first = Math.min(length, Math.max(0, resolve(start, length)));
  return { first, count: Math.max(0, Math.min(length, resolve(stop, length) + 1) - first) };
}

function rankAt({ args }: NodeCall, index: number): number {
  const rank = args.int64(index);
  if (rank === LEAST_INT64)
    throw refusals.because('value is out of range, value must between -9223372036854775807 and 9223372036854775807');
  if (rank !== 0) return Number(rank);
  throw refusals.because(
    "RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use negative to start from the end of the list",
  );
}

function lpos(call: NodeCall): void {
  const { args, reply } = call;
  let rank = 1;
  let count: number | undefined;
  let mostCompared = 0;
  for (let at = 3; at < args.count; at += 2) {
    if (args.is(at, 'rank')) rank = rankAt(call, at + 1);
    else if (args.is(at, 'count')) count = countAt(call, at + 1, 0, "COUNT can't be negative");
    else if (args.is(at, 'maxlen')) mostCompared = countAt(call, at + 1, 0, "MAXLEN can't be negative");
    else throw refusals.syntax;
  }
  const list = readList(call);
  const { length } = list;
  const replyStart = reply.output.end;
  let found = 0;
  if (length > 0) {
    const element = args.bytes(2);
    const walk = list.walk(rank > 0 ? 'left' : 'right');
    const reach = Math.min(length, mostCompared || length);
    const wanted = (count ?? 1) || length;
    for (let distance = 0, toSkip = Math.abs(rank) - 1; distance < reach && found < wanted; distance++) {
      if (!sameBytes(walk.next(), element) || toSkip-- > 0) continue;
      reply.integer(rank > 0 ? distance : length - 1 - distance);
      found++;
    }
  }
  if (count !== undefined) reply.prefix(replyStart, 'array', found);
  else if (found === 0) reply.null();
}

function linsert(call: NodeCall): void {
  const { args, reply } = call;
  const side = endAt(call, 2, SIDES);
  const list = writeList(call, args.key(1));
  const { length } = list;
  if (length === 0) {
    reply.integer(0);
    return;
  }
  const pivot = args.bytes(3);
  const walk = list.walk('left');
  let index = 0;
  while (index < length && !sameBytes(walk.next(), pivot)) index++;
  if (index < length) {
    list.insert(side === 'before' ? index : index + 1, args.bytes(4));
    announce(call, list, 'linsert');
  }
  reply.integer(index < length ? length + 1 : -1);
}

export const listHandlers: NodeHandlers<typeof LIST_COMMANDS> = {
  ...listEndHandlers,
  lpos,
  linsert,
  llen: (call) => call.reply.integer(readList(call).length),

  lindex(call) {
    const list = readList(call);
    const index = list.entry.exists ? indexIn(list, call) : undefined;
    call.reply.bulk(index === undefined ? undefined : list.walk('left', index).next());
  },

  lrange(call) {
    const start = call.args.integer(2);
    const stop = call.args.integer(3);
    const list = readList(call);
    const { first, count } = rangeIn(list, start, stop);
    answerElements(call, list, 'left', first, count);
  },

  lset(call) {
    const list = writeList(call, call.args.key(1));
    if (!list.entry.exists) throw refusals.noSuchKey;
    const index = indexIn(list, call);
    if (index === undefined) throw refusals.because('index out of range');
    list.replace(index, call.args.bytes(3));
    announce(call, list, 'lset');
    call.reply.ok();
  },

  lrem(call) {
    const { args, reply } = call;
    const count = args.integer(2);
    const list = writeList(call, args.key(1));
    const removed = list.removeEqual(args.bytes(3), count < 0 ? 'right' : 'left', Math.abs(count) || list.length);
    if (removed > 0) announce(call, list, 'lrem');
    reply.integer(removed);
  },

  ltrim(call) {
    const start = call.args.integer(2);
    const stop = call.args.integer(3);
    const list = writeList(call, call.args.key(1));
    if (list.entry.exists) {
      const { first, count } = rangeIn(list, start, stop);
      list.discard('right', list.length - first - count);
      list.discard('left', first);
      announce(call, list, 'ltrim');
    }
    call.reply.ok();
  },
};

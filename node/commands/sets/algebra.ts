// The commands that combine sets.
import { NO_BYTES, type Slice } from '../../../protocol/bytes.ts';
import { type Int64, parseInt64 } from '../../../protocol/integer.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import { Notice } from '../../engine/notices.ts';
import { MAX_PACKED_BYTES, SET } from '../../engine/record.ts';
import { Dictionary } from '../../types/dictionary/dictionary.ts';
import { type Combine, visitCommon, visitDifference, visitIntersection, visitUnion } from '../../types/set/algebra.ts';
import { MemberSet } from '../../types/set/member-set.ts';
import type { NodeCall } from '../call.ts';
import { countAt } from '../multi-pop.ts';

function readSets({ args, db }: NodeCall, from: number, end = args.count): MemberSet[] {
  const sets: MemberSet[] = [];
  for (let at = from; at < end; at++) sets.push(new MemberSet(db.read(args.key(at), SET)));
  return sets;
}

/** In ascending order if all are integers, as they would be if they were stored. */
function inStoredOrder(members: Slice[]): Slice[] {
  const integers: { value: Int64; member: Slice }[] = [];
  for (const member of members) {
    const value = parseInt64(member);
    if (value === undefined) return members;
    integers.push({ value, member });
  }
  return integers.sort((one, other) => (one.value < other.value ? -1 : 1)).map(({ member }) => member);
}

const answer = (combine: Combine) => (call: NodeCall) => {
  const { node, reply } = call;
  const mostOrdered = Math.min(node.settings.setMaxIntsetEntries, MAX_PACKED_BYTES);
  const start = reply.output.end;
  const held: Slice[] = [];
  let count = 0;
  combine(readSets(call, 1), (member) => (++count <= mostOrdered ? held.push(member) : reply.bulk(member)));
  for (const member of count === held.length ? inStoredOrder(held) : held) reply.bulk(member);
  reply.prefix(start, 'set', count);
};

const store = (combine: Combine, event: string) => (call: NodeCall) => {
  const { args, db, reply } = call;
  const members = new Dictionary();
  combine(readSets(call, 2), (member) => members.findOrAdd(member, NO_BYTES));
  const key = args.key(1);
  reply.integer(members.size);
  if (members.size > 0) {
    new MemberSet(db.overwrite(key, SET, members.usedBytes)).adopt(members);
    db.notify(Notice.set, event, key);
  } else if (db.delete(key)) {
    db.notify(Notice.generic, 'del', key);
  }
};

export const setAlgebraHandlers = {
  sunion: answer(visitUnion),
  sdiff: answer(visitDifference),
  sunionstore: store(visitUnion, 'sunionstore'),
  sdiffstore: store(visitDifference, 'sdiffstore'),
  sinterstore: store(visitIntersection, 'sinterstore'),

  sinter(call: NodeCall): void {
    const { reply } = call;
    const sets = readSets(call, 1);
    const start = reply.output.end;
    const count = visitCommon(sets, Number.POSITIVE_INFINITY, (member) => reply.bulk(member));
    reply.prefix(start, 'set', count);
  },

  sintercard(call: NodeCall): void {
    const { args, reply } = call;
    const end = 2 + countAt(call, 1, 1, 'numkeys should be greater than 0');
    if (end > args.count) throw refusals.because("Number of keys can't be greater than number of args");
    let limit = 0;
    for (let at = end; at < args.count; at += 2) {
      if (!args.is(at, 'limit') || at + 1 === args.count) throw refusals.syntax;
      limit = countAt(call, at + 1, 0, "LIMIT can't be negative");
    }
    reply.integer(visitCommon(readSets(call, 2, end), limit || Number.POSITIVE_INFINITY, () => {}));
  },
};

// The commands that combine sets.
import { type Int64, parseInt64 } from '../../protocol/integer.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import { Notice } from '../engine/notices.ts';
import { SET } from '../engine/record.ts';
import { type Dictionary, type Handle, NO_HANDLE } from '../types/dictionary/dictionary.ts';
import { visitAll } from '../types/positions.ts';
import { differenceOf, intersectionOf, unionOf, visitCommon } from '../types/set/algebra.ts';
import { MemberSet } from '../types/set/member-set.ts';
import type { NodeCall } from './call.ts';
import { countAt } from './multi-pop.ts';

type Combine = (sets: readonly MemberSet[]) => Dictionary;

function readSets({ args, db }: NodeCall, from: number, end = args.count): MemberSet[] {
  const sets: MemberSet[] = [];
  for (let at = from; at < end; at++) sets.push(new MemberSet(db.read(args.key(at), SET)));
  return sets;
}

/** Undefined unless every member is an integer. */
function ascendingHandles(members: Dictionary): Handle[] | undefined {
  const integers: { value: Int64; handle: Handle }[] = [];
  for (let handle = members.after(NO_HANDLE); handle !== NO_HANDLE; handle = members.after(handle)) {
    const value = parseInt64(members.memberOf(handle));
    if (value === undefined) return undefined;
    integers.push({ value, handle });
  }
  return integers.sort((one, other) => (one.value < other.value ? -1 : 1)).map(({ handle }) => handle);
}

const answer = (combine: Combine) => (call: NodeCall) => {
  const { node, reply } = call;
  const members = combine(readSets(call, 1));
  const answerMember = (handle: Handle): void => reply.bulk(members.memberOf(handle));
  // In the order that they would have if they were stored.
  const ascending = members.size <= node.settings.setMaxIntsetEntries ? ascendingHandles(members) : undefined;
  reply.set(members.size);
  if (ascending) for (const handle of ascending) answerMember(handle);
  else visitAll(members, answerMember);
};

const store = (combine: Combine, event: string) => (call: NodeCall) => {
  const { args, db, reply } = call;
  const members = combine(readSets(call, 2));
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
  sunion: answer(unionOf),
  sdiff: answer(differenceOf),
  sunionstore: store(unionOf, 'sunionstore'),
  sdiffstore: store(differenceOf, 'sdiffstore'),
  sinterstore: store(intersectionOf, 'sinterstore'),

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

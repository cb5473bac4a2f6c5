// The commands on one set, and SMOVE.
import { type Slice, sameBytes } from '../../../protocol/bytes.ts';
import type { SET_COMMANDS } from '../../../protocol/commands/table.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import { Notice } from '../../engine/notices.ts';
import { SET } from '../../engine/record.ts';
import { NO_POSITION, sampleOf } from '../../types/positions.ts';
import { MemberSet } from '../../types/set/member-set.ts';
import type { NodeCall, NodeHandlers } from '../call.ts';
import { countAt } from '../multi-pop.ts';
import { answerPicks, readPicks } from '../random-picks.ts';
import { answerScan, cursorAt, readScanOptions } from '../scan-options.ts';
import { setAlgebraHandlers } from './algebra.ts';

const readSet = ({ args, db }: NodeCall): MemberSet => new MemberSet(db.read(args.key(1), SET));
const writeSet = ({ args, db }: NodeCall, index = 1): MemberSet => new MemberSet(db.write(args.key(index), SET));

function announce({ db }: NodeCall, { entry }: MemberSet, event: string): void {
  db.notify(Notice.set, event, entry.key);
  if (!entry.exists) db.notify(Notice.generic, 'del', entry.key);
}

function answerMembers({ reply }: NodeCall, set: MemberSet): void {
  reply.set(set.size);
  for (let at = set.after(NO_POSITION); at !== NO_POSITION; at = set.after(at)) reply.bulk(set.memberAt(at));
}

/** The whole reply is written first, so that one which is refused as too long has removed nothing. */
function popSeveral(call: NodeCall): void {
  const { db, node, reply } = call;
  const count = countAt(call, 2, 0, 'value is out of range, must be positive');
  const set = writeSet(call);
  const { key } = set.entry;
  if (count >= set.size) {
    answerMembers(call, set);
    if (!db.delete(key)) return;
    db.notify(Notice.set, 'spop', key);
    db.notify(Notice.generic, 'del', key);
    return;
  }
  const picks = new Int32Array(count);
  let pickCount = 0;
  const start = reply.output.end;
  reply.set(count);
  sampleOf(set, count, (position) => {
    reply.bulk(set.memberAt(position));
    picks[pickCount++] = position;
  });
  // A member takes less room in the log than in the reply.
  node.keyspace.journal.requireRoom(reply.output.end - start);
  for (const position of picks.sort().reverse()) set.removeAt(position);
  if (count > 0) announce(call, set, 'spop');
}

export const setHandlers: NodeHandlers<typeof SET_COMMANDS> = {
  ...setAlgebraHandlers,

  sadd(call) {
    const { args, reply } = call;
    const set = writeSet(call);
    let count = 0;
    for (let at = 2; at < args.count; at++) if (set.add(args.bytes(at))) count++;
    if (count > 0) announce(call, set, 'sadd');
    reply.integer(count);
  },

  srem(call) {
    const { args, reply } = call;
    const set = writeSet(call);
    let count = 0;
    for (let at = 2; at < args.count; at++) if (set.remove(args.bytes(at))) count++;
    if (count > 0) announce(call, set, 'srem');
    reply.integer(count);
  },

  smove(call) {
    const { args, reply } = call;
    const member = args.bytes(3);
    const source = writeSet(call);
    // A missing source hides a destination of the wrong type.
    const destination = source.entry.exists ? writeSet(call, 2) : source;
    const isThere = source.has(member);
    reply.flag(isThere);
    if (!isThere || sameBytes(args.key(1), args.key(2))) return;
    // Each is prepared just before it changes, since only the last one prepared has its memory counted again.
    source.entry.prepare();
    source.remove(member);
    announce(call, source, 'srem');
    destination.entry.prepare();
    if (destination.add(member)) announce(call, destination, 'sadd');
  },

  scard: (call) => call.reply.integer(readSet(call).size),
  sismember: (call) => call.reply.flag(readSet(call).has(call.args.bytes(2))),
  smembers: (call) => answerMembers(call, readSet(call)),

  smismember(call) {
    const { args, reply } = call;
    const set = readSet(call);
    reply.array(args.count - 2);
    for (let at = 2; at < args.count; at++) reply.flag(set.has(args.bytes(at)));
  },

  spop(call) {
    const { args, reply } = call;
    if (args.count > 3) throw refusals.syntax;
    if (args.count === 3) {
      popSeveral(call);
      return;
    }
    const set = writeSet(call);
    if (set.size === 0) {
      reply.null();
      return;
    }
    const position = set.random();
    const member = set.memberAt(position);
    call.node.keyspace.journal.requireRoom(member.length);
    reply.bulk(member);
    set.removeAt(position);
    announce(call, set, 'spop');
  },

  srandmember(call) {
    const { args, reply } = call;
    if (args.count > 3) throw refusals.syntax;
    const picks = args.count === 3 ? readPicks(call) : undefined;
    const set = readSet(call);
    if (picks) answerPicks(call, set, picks, (position) => reply.bulk(set.memberAt(position)));
    else reply.bulk(set.size === 0 ? undefined : set.memberAt(set.random()));
  },

  sscan(call) {
    const cursor = cursorAt(call, 2);
    const set = readSet(call);
    const members: Slice[] = [];
    let next = 0;
    if (set.entry.exists) {
      const { count, matches } = readScanOptions(call, 3);
      next = set.scan(cursor, count, (position) => {
        const member = set.memberAt(position);
        if (matches(member)) members.push(member);
      });
    }
    answerScan(call, next, members);
  },
};

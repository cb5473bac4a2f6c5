// The list commands that work at the ends: pushes, pops and moves, and the forms of them that wait.
import { ByteQueue } from '../../../protocol/byte-queue.ts';
import { Slice, sameBytes } from '../../../protocol/bytes.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import type { Reply } from '../../../protocol/resp/reply.ts';
import type { Key } from '../../engine/key.ts';
import { Notice } from '../../engine/notices.ts';
import { LIST } from '../../engine/record.ts';
import type { End } from '../../types/list/items.ts';
import { List } from '../../types/list/list.ts';
import type { NodeCall } from '../call.ts';
import { countAt, endAt, keysBetween, readMultiPop } from '../multi-pop.ts';
import { secondsAt } from '../timeouts.ts';

const ENDS = ['left', 'right'] as const;
/** Holds an element on its way from a list into the same list. */
const rotating = new ByteQueue(16 * 1024);

export const writeList = ({ db }: NodeCall, key: Key): List => new List(db.write(key, LIST));

/** For a change that may have emptied the list. */
export function announce({ db }: NodeCall, { entry }: List, event: string): void {
  db.notify(Notice.list, event, entry.key);
  if (!entry.exists) db.notify(Notice.generic, 'del', entry.key);
}

export function answerElements({ reply }: NodeCall, list: List, from: End, skipped: number, count: number): void {
  reply.array(count);
  if (count === 0) return;
  const walk = list.walk(from, skipped);
  for (let left = count; left > 0; left--) reply.bulk(walk.next());
}

const announcePush = (call: NodeCall, list: List, end: End): void =>
  announce(call, list, end === 'left' ? 'lpush' : 'rpush');

function discard(call: NodeCall, list: List, end: End, count: number): void {
  list.discard(end, count);
  announce(call, list, end === 'left' ? 'lpop' : 'rpop');
}

/** Without a count it takes one element, which is not wrapped in an array. */
function take(call: NodeCall, list: List, end: End, wanted: number | undefined): void {
  const count = Math.min(wanted ?? 1, list.length);
  if (wanted === undefined) call.reply.bulk(list.walk(end).next());
  else answerElements(call, list, end, 0, count);
  if (count > 0) discard(call, list, end, count);
}

const push = (end: End, creates: boolean) => (call: NodeCall) => {
  const { args, reply } = call;
  const list = writeList(call, args.key(1));
  if (creates || list.entry.exists) {
    for (let at = 2; at < args.count; at++) list.push(end, args.bytes(at));
    announcePush(call, list, end);
  }
  reply.integer(list.length);
};

const pop = (end: End) => (call: NodeCall) => {
  const { args, reply } = call;
  if (args.count > 3) throw refusals.arity(args.text(0).toLowerCase());
  const count = args.count === 3 ? countAt(call, 2, 0, 'value is out of range, must be positive') : undefined;
  const list = writeList(call, args.key(1));
  if (list.entry.exists) take(call, list, end, count);
  else if (count === undefined) reply.null();
  else reply.nullArray();
};

/** False if no key has a list. */
function popFromFirst(call: NodeCall, keys: readonly Key[], end: End, count?: number): boolean {
  for (const key of keys) {
    const list = writeList(call, key);
    if (!list.entry.exists) continue;
    call.reply.array(2);
    call.reply.bulk(key);
    take(call, list, end, count);
    return true;
  }
  return false;
}

/** False if the source is missing. */
function move(call: NodeCall, from: End, to: End): boolean {
  const { args, reply } = call;
  const source = writeList(call, args.key(1));
  if (!source.entry.exists) return false;
  const isRotation = sameBytes(source.entry.key, args.key(2));
  const target = isRotation ? source : writeList(call, args.key(2));
  let element = source.walk(from).next();
  call.node.keyspace.journal.requireRoom(element.length);
  reply.bulk(element);
  if (isRotation) {
    rotating.append(element.block, element.start, element.end);
    element = new Slice(rotating.block, rotating.start, rotating.end);
  }
  // The push comes first, so that a list of one element keeps its key and its deadline.
  target.push(to, element);
  rotating.clear();
  announcePush(call, target, to);
  // Memory is counted for the value that was last prepared.
  source.entry.prepare();
  discard(call, source, from, 1);
  // Redis counts a move as one change.
  call.node.keyspace.journal.changeCount--;
  return true;
}

const answerNull = (reply: Reply): void => reply.null();
const answerNullArray = (reply: Reply): void => reply.nullArray();

function wait(call: NodeCall, keys: readonly Key[], timeoutMs: number, giveUp = answerNullArray): void {
  call.node.frontend.keyWaits.block(call, { keys, type: LIST, timeoutMs, giveUp });
}

const popOrWait = (end: End) => (call: NodeCall) => {
  const timeoutAt = call.args.count - 1;
  const timeoutMs = secondsAt(call, timeoutAt);
  const keys = keysBetween(call, 1, timeoutAt);
  if (!popFromFirst(call, keys, end)) wait(call, keys, timeoutMs);
};

function moveOrWait(call: NodeCall, from: End, to: End): void {
  const timeoutMs = secondsAt(call, call.args.count - 1);
  // Redis answers a timeout with a null array, and a move that may not wait with a null string.
  const giveUp = call.origin === 'client' ? answerNullArray : answerNull;
  if (!move(call, from, to)) wait(call, [call.args.key(1)], timeoutMs, giveUp);
}

export const listEndHandlers = {
  lpush: push('left', true),
  rpush: push('right', true),
  lpushx: push('left', false),
  rpushx: push('right', false),
  lpop: pop('left'),
  rpop: pop('right'),
  blpop: popOrWait('left'),
  brpop: popOrWait('right'),

  lmpop(call: NodeCall): void {
    const { keys, end, count } = readMultiPop(call, 1, ENDS);
    if (!popFromFirst(call, keys, end, count)) call.reply.nullArray();
  },

  blmpop(call: NodeCall): void {
    const { keys, end, count } = readMultiPop(call, 2, ENDS);
    const timeoutMs = secondsAt(call, 1);
    if (!popFromFirst(call, keys, end, count)) wait(call, keys, timeoutMs);
  },

  lmove(call: NodeCall): void {
    if (!move(call, endAt(call, 3, ENDS), endAt(call, 4, ENDS))) call.reply.null();
  },

  rpoplpush(call: NodeCall): void {
    if (!move(call, 'right', 'left')) call.reply.null();
  },

  blmove: (call: NodeCall): void => moveOrWait(call, endAt(call, 3, ENDS), endAt(call, 4, ENDS)),
  brpoplpush: (call: NodeCall): void => moveOrWait(call, 'right', 'left'),
};

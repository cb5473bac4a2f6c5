// XREAD and XREADGROUP.
import type { Span } from '../../../protocol/bytes.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import type { Reply } from '../../../protocol/resp/reply.ts';
import { STREAM } from '../../engine/record.ts';
import type { Cursor } from '../../types/stream/cursor.ts';
import { type Consumer, deliveryCountOf, type Group } from '../../types/stream/group.ts';
import { Groups } from '../../types/stream/groups.ts';
import { GREATEST_ID, type StreamId } from '../../types/stream/id.ts';
import { Progress } from '../../types/stream/progress.ts';
import { keptName } from '../../types/stream/roster.ts';
import { Stream } from '../../types/stream/stream.ts';
import type { NodeCall } from '../call.ts';
import { millisecondsAt } from '../timeouts.ts';
import { noKeyOrGroup, requireRoomFor, seeConsumer } from './membership.ts';
import { replyEntries, replyEntry, replyId, textOfId } from './replies.ts';
import { idAt } from './syntax.ts';

const NO_WAIT = -1;
/** Short of the limit on replies, by more than the RESP around an entry's fields can take. */
const DELIVERY_BYTES = 960 << 20;

const onlyForGroups = (option: string) =>
  refusals.because(`The ${option} option is only supported by XREADGROUP. You called XREAD instead.`);
const meaningless = (id: string) =>
  refusals.because(
    `The ${id} ID is meaningless in the context of XREADGROUP: you want to read the history of this consumer by specifying a proper ID, or use the > ID to get new messages. The ${id} ID would just return an empty result set.`,
  );

class Request {
  timeoutMs = NO_WAIT;
  limit = Number.POSITIVE_INFINITY;
  /** The group's name, which the consumer's follows. */
  groupAt = 0;
  awaitsAcknowledgement = true;
  readonly keysAt: number;
  readonly keyCount: number;

  constructor(call: NodeCall, isForGroup: boolean) {
    const { args } = call;
    let at = 1;
    for (; !(args.is(at, 'streams') && at + 1 < args.count); at++) {
      if (args.is(at, 'block')) {
        this.timeoutMs = millisecondsAt(call, ++at);
      } else if (args.is(at, 'count')) {
        this.limit = Math.max(args.integer(++at), 0) || Number.POSITIVE_INFINITY;
      } else if (args.is(at, 'group') && at + 2 < args.count) {
        if (!isForGroup) throw onlyForGroups('GROUP');
        this.groupAt = at + 1;
        at += 2;
      } else if (args.is(at, 'noack')) {
        if (!isForGroup) throw onlyForGroups('NOACK');
        this.awaitsAcknowledgement = false;
      } else {
        throw refusals.syntax;
      }
    }
    this.keysAt = at + 1;
    this.keyCount = (args.count - this.keysAt) >> 1;
    if ((args.count - this.keysAt) % 2 === 1) {
      const [name, id] = isForGroup ? ['xreadgroup', '>'] : ['xread', '$'];
      throw refusals.because(
        `Unbalanced '${name}' list of streams: for each stream key an ID or '${id}' must be specified.`,
      );
    }
    if (isForGroup && this.groupAt === 0) throw refusals.because('Missing GROUP option for XREADGROUP');
  }
}

const giveUp = (reply: Reply): void => reply.nullArray();

function hasAfter(stream: Stream, id: StreamId): boolean {
  return id.compare(stream.lastId) < 0 && stream.after(id).next();
}

function beginStream(reply: Reply, { entry }: Stream): void {
  if (reply.protocol === 2) reply.array(2);
  reply.bulk(entry.key);
}

function endStreams(reply: Reply, start: number, count: number): void {
  reply.prefix(start, reply.protocol === 2 ? 'array' : 'map', count);
}

function wait(call: NodeCall, request: Request, replacements?: ReadonlyMap<number, Span>): void {
  const { keysAt, keyCount, timeoutMs, groupAt } = request;
  const keys = Array.from({ length: keyCount }, (_, index) => call.args.key(keysAt + index));
  const wakesOnLoss = groupAt > 0;
  call.node.frontend.keyWaits.block(call, { keys, type: STREAM, timeoutMs, giveUp, wakesOnLoss, replacements });
}

/** The ID after which XREAD starts. */
function startOf({ args }: NodeCall, index: number, stream: Stream): StreamId {
  if (args.is(index, '$')) return stream.lastId;
  if (args.is(index, '+')) return stream.topId.previous() ?? stream.lastId;
  if (!args.is(index, '>')) return idAt(args, index);
  throw refusals.because(
    'The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.',
  );
}

export function xread(call: NodeCall): void {
  const { args, db, reply } = call;
  const request = new Request(call, false);
  const { keysAt, keyCount } = request;
  const start = reply.output.end;
  const ids: StreamId[] = [];
  let servedCount = 0;
  for (let at = keysAt; at < keysAt + keyCount; at++) {
    const stream = new Stream(db.read(args.key(at), STREAM));
    const id = startOf(call, at + keyCount, stream);
    ids.push(id);
    if (!hasAfter(stream, id)) continue;
    beginStream(reply, stream);
    replyEntries(reply, stream.after(id), GREATEST_ID, request.limit);
    servedCount++;
  }
  if (servedCount > 0) endStreams(reply, start, servedCount);
  else if (request.timeoutMs === NO_WAIT) giveUp(reply);
  else if (call.origin !== 'client') wait(call, request);
  // `$` means the last ID of now, and not that of when the command runs again.
  else wait(call, request, new Map(ids.map((id, index) => [keysAt + keyCount + index, keptName(textOfId(id))])));
}

/** One of the streams that XREADGROUP reads. */
interface Source {
  readonly groups: Groups;
  readonly group: Group;
  /** Set if the consumer asks again for its pending entries after this ID. */
  readonly historyAfter: StreamId | undefined;
}

function sourceAt({ args, db }: NodeCall, { groupAt, keyCount }: Request, keyAt: number): Source {
  const groups = new Groups(new Stream(db.read(args.key(keyAt), STREAM)));
  const group = groups.find(args.bytes(groupAt));
  const at = keyAt + keyCount;
  if (!group) throw noKeyOrGroup(args, keyAt, groupAt, ' in XREADGROUP with GROUP option');
  if (args.is(at, '$')) throw meaningless('$');
  const id = args.is(at, '>') ? GREATEST_ID : idAt(args, at);
  if (!group.consumers.find(args.bytes(groupAt + 1))) requireRoomFor(groups, args.bytes(groupAt + 1));
  return { groups, group, historyAfter: id.compare(GREATEST_ID) === 0 ? undefined : id };
}

function canServe({ groups, group, historyAfter }: Source): boolean {
  return historyAfter !== undefined || hasAfter(groups.stream, group.lastId);
}

/** A reply that was refused for its size would lose what it had delivered, so a long one stops short instead. */
function hasRoom(reply: Reply, cursor: Cursor, isFirst: boolean): boolean {
  return isFirst || reply.output.end + cursor.entryBytes < DELIVERY_BYTES;
}

function deliverNew(call: NodeCall, request: Request, source: Source, consumer: Consumer, isFirst: boolean): number {
  const { db, reply } = call;
  const { groups, group } = source;
  const progress = new Progress(groups.stream);
  const cursor = groups.stream.after(group.lastId);
  let { lastId, readCount } = group;
  let count = 0;
  for (; count < request.limit && cursor.next() && hasRoom(reply, cursor, isFirst && count === 0); count++) {
    replyEntry(reply, cursor);
    readCount = progress.afterReading(readCount, lastId, cursor.id);
    lastId = cursor.id;
  }
  if (count > 0 && request.awaitsAcknowledgement) {
    groups.deliver(group, consumer, db.now, count);
    groups.putConsumer(group, consumer.name, db.now, db.now);
  }
  groups.put(group.name, lastId, readCount);
  return count;
}

function deliverAgain({ db, reply }: NodeCall, limit: number, source: Source, consumer: Consumer): number {
  const { groups, group, historyAfter } = source;
  let count = 0;
  const row = consumer.pending.seek(historyAfter?.next() as StreamId);
  for (; count < limit && row.exists; row.advance(), count++) {
    const { id } = row;
    const cursor = groups.stream.find(id);
    if (cursor) {
      replyEntry(reply, cursor);
      groups.assign(group, consumer, id, db.now, deliveryCountOf(group.pending.seek(id)) + 1);
    } else {
      reply.array(2);
      replyId(reply, id);
      reply.nullArray();
    }
  }
  return count;
}

/** Reading a consumer's history counts a further delivery of each entry. */
function requireHistoryRoom({ args }: NodeCall, { groupAt, limit }: Request, sources: readonly Source[]): void {
  const name = args.bytes(groupAt + 1);
  let count = 0;
  for (const { group, historyAfter } of sources) {
    if (historyAfter) count += Math.min(limit, group.consumers.find(name)?.pending.size ?? 0);
  }
  sources[0].groups.requireLogRoom(count, sources[0].group.name.length + name.length);
}

export function xreadgroup(call: NodeCall): void {
  const { args, reply } = call;
  const request = new Request(call, true);
  const sources: Source[] = [];
  for (let index = 0; index < request.keyCount; index++) sources.push(sourceAt(call, request, request.keysAt + index));
  // A new entry wakes all the group's clients, and those that stay blocked should log nothing.
  if (call.origin === 'retry' && !sources.some(canServe)) {
    wait(call, request);
    return;
  }
  requireHistoryRoom(call, request, sources);
  const start = reply.output.end;
  let servedCount = 0;
  for (const source of sources) {
    source.groups.stream.entry.prepare();
    const consumer = seeConsumer(call, source.groups, source.group, args.bytes(request.groupAt + 1));
    if (!canServe(source)) continue;
    beginStream(reply, source.groups.stream);
    const entriesAt = reply.output.end;
    const count = source.historyAfter
      ? deliverAgain(call, request.limit, source, consumer)
      : deliverNew(call, request, source, consumer, servedCount === 0);
    reply.prefix(entriesAt, 'array', count);
    servedCount++;
  }
  if (servedCount > 0) endStreams(reply, start, servedCount);
  else if (request.timeoutMs === NO_WAIT) giveUp(reply);
  else wait(call, request);
}

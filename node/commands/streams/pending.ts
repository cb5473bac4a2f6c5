// The commands on a group's pending entries: XACK, XPENDING, XCLAIM and XAUTOCLAIM.
import { parseInt64 } from '../../../protocol/integer.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import type { Reply } from '../../../protocol/resp/reply.ts';
import { STREAM } from '../../engine/record.ts';
import type { Cursor } from '../../types/stream/cursor.ts';
import { type Consumer, deliveryCountOf, deliveryTimeOf, type Group } from '../../types/stream/group.ts';
import { Groups } from '../../types/stream/groups.ts';
import { type StreamId, ZERO_ID } from '../../types/stream/id.ts';
import { Stream } from '../../types/stream/stream.ts';
import type { NodeCall } from '../call.ts';
import { noKeyOrGroup, seeConsumer } from './membership.ts';
import { replyEntry, replyId } from './replies.ts';
import { boundAt, idAt, idsFrom, integerAt, parseId, requireExactCounter } from './syntax.ts';

/** XAUTOCLAIM looks at this many pending entries for each that it is asked to claim. */
const ATTEMPTS_PER_CLAIM = 10;
const MAX_AUTOCLAIM_COUNT = 2n ** 59n - 1n;

function openGroup({ args, db }: NodeCall): { groups: Groups; group: Group } {
  const groups = new Groups(new Stream(db.read(args.key(1), STREAM)));
  const group = groups.find(args.bytes(2));
  if (!group) throw noKeyOrGroup(args, 1, 2);
  return { groups, group };
}

export function xack({ args, db, reply }: NodeCall): void {
  const groups = new Groups(new Stream(db.read(args.key(1), STREAM).prepare()));
  const group = groups.find(args.bytes(2));
  let count = 0;
  if (group) {
    const ids = idsFrom(args, 3);
    groups.requireLogRoom(Math.min(ids.length, group.pending.size), group.name.length);
    for (const id of ids) count += Number(groups.acknowledge(group, id));
  }
  reply.integer(count);
}

function summarize(reply: Reply, { pending, consumers }: Group): void {
  reply.array(4);
  reply.integer(pending.size);
  if (pending.size === 0) {
    reply.null();
    reply.null();
    reply.nullArray();
    return;
  }
  replyId(reply, pending.seek(ZERO_ID).id);
  replyId(reply, pending.lastId);
  const owners = consumers.members.filter((consumer) => consumer.pending.size > 0);
  reply.array(owners.length);
  for (const owner of owners) {
    reply.array(2);
    reply.bulk(owner.name);
    reply.text(`${owner.pending.size}`);
  }
}

export function xpending(call: NodeCall): void {
  const { args, db, reply } = call;
  if (args.count === 3) {
    summarize(reply, openGroup(call).group);
    return;
  }
  if (args.count < 6 || args.count > 9) throw refusals.syntax;
  const hasIdle = args.is(3, 'idle');
  const minIdleMs = hasIdle ? args.integer(4) : 0;
  const startAt = hasIdle ? 5 : 3;
  const limit = args.integer(startAt + 2);
  const start = boundAt(args, startAt, 'start');
  const end = boundAt(args, startAt + 1, 'end');
  const { group } = openGroup(call);
  const owner = startAt + 3 < args.count ? group.consumers.find(args.bytes(startAt + 3)) : group;
  const itemsAt = reply.output.end;
  let count = 0;
  for (const place = owner?.pending.seek(start); place?.exists && count < limit; place.advance()) {
    const { id } = place;
    if (id.compare(end) > 0) break;
    const row = owner === group ? place : group.pending.seek(id);
    const idleMs = db.now - deliveryTimeOf(row);
    if (minIdleMs !== 0 && idleMs < minIdleMs) continue;
    reply.array(4);
    replyId(reply, id);
    reply.bulk(group.ownerOf(row).name);
    reply.integer(Math.max(idleMs, 0));
    reply.integer(deliveryCountOf(row));
    count++;
  }
  reply.prefix(itemsAt, 'array', count);
}

interface Terms {
  minIdleMs: number;
  time: number;
  /** Negative if the claim counts as usual. */
  deliveryCount: number;
  /** An entry that is not pending is claimed too. */
  isForced: boolean;
  isJustId: boolean;
}

/** One command's claims for the consumer that it names, and the array of them in its reply. */
class Claims {
  count = 0;
  readonly #call: NodeCall;
  readonly #groups: Groups;
  readonly #group: Group;
  readonly #terms: Terms;
  readonly #consumer: Consumer;
  readonly #itemsAt: number;

  constructor(call: NodeCall, groups: Groups, group: Group, terms: Terms, mostEntries: number) {
    groups.requireLogRoom(mostEntries, group.name.length + call.args.bytes(3).length);
    groups.stream.entry.prepare();
    this.#call = call;
    this.#groups = groups;
    this.#group = group;
    this.#terms = terms;
    this.#consumer = seeConsumer(call, groups, group, call.args.bytes(3));
    this.#itemsAt = call.reply.output.end;
  }

  /** False if the entry has been deleted, in which case it is pending no more. */
  attempt(id: StreamId): boolean {
    const cursor = this.#groups.stream.find(id);
    if (cursor) this.#claim(cursor);
    else this.#groups.acknowledge(this.#group, id);
    return cursor !== undefined;
  }

  finish(): void {
    const { db, reply } = this.#call;
    if (this.count > 0) this.#groups.putConsumer(this.#group, this.#consumer.name, db.now, db.now);
    reply.prefix(this.#itemsAt, 'array', this.count);
  }

  #claim(cursor: Cursor): void {
    const { db, reply } = this.#call;
    const { minIdleMs, time, deliveryCount, isForced, isJustId } = this.#terms;
    const { id } = cursor;
    const row = this.#group.pending.seek(id);
    const isPending = row.has(id);
    if (isPending ? minIdleMs > 0 && db.now - deliveryTimeOf(row) < minIdleMs : !isForced) return;
    if (isJustId) replyId(reply, id);
    else replyEntry(reply, cursor);
    const usualCount = (isPending ? deliveryCountOf(row) : 1) + (isJustId ? 0 : 1);
    this.#groups.assign(this.#group, this.#consumer, id, time, deliveryCount < 0 ? usualCount : deliveryCount);
    this.count++;
  }
}

function usualTerms({ args, db }: NodeCall, command: string): Terms {
  const minIdleMs = integerAt(args, 4, `Invalid min-idle-time argument for ${command}`);
  return { minIdleMs, time: db.now, deliveryCount: -1, isForced: false, isJustId: false };
}

export function xclaim(call: NodeCall): void {
  const { args, db } = call;
  const { groups, group } = openGroup(call);
  const terms = usualTerms(call, 'XCLAIM');
  const ids: StreamId[] = [];
  let at = 5;
  for (; at < args.count; at++) {
    const id = parseId(args.bytes(at));
    if (!id) break;
    ids.push(id);
  }
  const optionValue = (option: string) => integerAt(args, ++at, `Invalid ${option} option argument for XCLAIM`);
  let lastId = ZERO_ID;
  for (; at < args.count; at++) {
    const hasValue = at + 1 < args.count;
    if (args.is(at, 'force')) terms.isForced = true;
    else if (args.is(at, 'justid')) terms.isJustId = true;
    else if (hasValue && args.is(at, 'idle')) terms.time = db.now - optionValue('IDLE');
    else if (hasValue && args.is(at, 'time')) terms.time = optionValue('TIME');
    else if (hasValue && args.is(at, 'retrycount')) terms.deliveryCount = optionValue('RETRYCOUNT');
    else if (hasValue && args.is(at, 'lastid')) lastId = idAt(args, ++at);
    else throw refusals.about(args.text(at), (option) => `Unrecognized XCLAIM option '${option}'`);
  }
  requireExactCounter(terms.deliveryCount, 'RETRYCOUNT');
  if (terms.time < 0 || terms.time > db.now) terms.time = db.now;
  const claims = new Claims(call, groups, group, terms, ids.length);
  if (lastId.compare(group.lastId) > 0) groups.put(group.name, lastId, group.readCount);
  for (const id of ids) claims.attempt(id);
  claims.finish();
}

export function xautoclaim(call: NodeCall): void {
  const { args, reply } = call;
  const terms = usualTerms(call, 'XAUTOCLAIM');
  const start = boundAt(args, 5, 'start');
  let limit = 100;
  for (let at = 6; at < args.count; at++) {
    if (args.is(at, 'count')) {
      const count = parseInt64(args.bytes(++at)) ?? 0;
      if (count < 1 || count > MAX_AUTOCLAIM_COUNT) throw refusals.because('COUNT must be > 0');
      limit = Number(count);
    } else if (args.is(at, 'justid')) terms.isJustId = true;
    else throw refusals.syntax;
  }
  const { groups, group } = openGroup(call);
  reply.array(3);
  const nextIdAt = reply.output.end;
  const claims = new Claims(call, groups, group, terms, Math.min(limit, group.pending.size));
  const deleted: StreamId[] = [];
  let row = group.pending.seek(start);
  for (let left = limit * ATTEMPTS_PER_CLAIM; left > 0 && claims.count + deleted.length < limit && row.exists; left--) {
    const { id } = row;
    if (claims.attempt(id)) {
      row.advance();
    } else {
      deleted.push(id);
      row = group.pending.seek(id);
    }
  }
  claims.finish();
  insertId(reply, nextIdAt, row.exists ? row.id : ZERO_ID);
  reply.array(deleted.length);
  for (const id of deleted) replyId(reply, id);
}

/** For an ID that comes before what had to be written to learn it. */
function insertId(reply: Reply, at: number, id: StreamId): void {
  const { output } = reply;
  const end = output.end;
  replyId(reply, id);
  const { bytes } = output.block;
  const written = Buffer.from(bytes.subarray(end, output.end));
  bytes.copyWithin(at + written.length, at, end);
  written.copy(bytes, at);
}

// XINFO.
import { refusals } from '../../../protocol/resp/errors.ts';
import type { Reply } from '../../../protocol/resp/reply.ts';
import { STREAM } from '../../engine/record.ts';
import type { Cursor } from '../../types/stream/cursor.ts';
import {
  type Consumer,
  deliveryCountOf,
  deliveryTimeOf,
  type Group,
  NEVER_ACTIVE,
  UNKNOWN_READ_COUNT,
} from '../../types/stream/group.ts';
import { Groups } from '../../types/stream/groups.ts';
import { GREATEST_ID, StreamId, ZERO_ID } from '../../types/stream/id.ts';
import { Progress } from '../../types/stream/progress.ts';
import { Stream } from '../../types/stream/stream.ts';
import type { NodeCall } from '../call.ts';
import { namedGroup } from './membership.ts';
import { replyEntries, replyEntry, replyId } from './replies.ts';
import { subcommandSyntax } from './syntax.ts';

const USUAL_COUNT = 10;

function groupsOf({ args, db }: NodeCall): Groups {
  const entry = db.read(args.key(2), STREAM);
  if (!entry.exists) throw refusals.noSuchKey;
  return new Groups(new Stream(entry));
}

function replyFacts(reply: Reply, facts: Readonly<Record<string, number | null | StreamId>>): void {
  for (const [name, value] of Object.entries(facts)) {
    reply.text(name);
    if (value instanceof StreamId) replyId(reply, value);
    else reply.value(value);
  }
}

/** Starts a map of this many pairs with the name. */
function beginMember(reply: Reply, { name }: Group | Consumer, pairs: number): void {
  reply.map(pairs);
  reply.text('name');
  reply.bulk(name);
}

function positionOf(group: Group, progress: Progress) {
  return {
    'last-delivered-id': group.lastId,
    'entries-read': group.readCount === UNKNOWN_READ_COUNT ? null : group.readCount,
    lag: progress.lagOf(group),
  };
}

export function describeGroups(call: NodeCall): void {
  const { reply } = call;
  const { all, stream } = groupsOf(call);
  const progress = new Progress(stream);
  reply.array(all.length);
  for (const group of all) {
    beginMember(reply, group, 6);
    replyFacts(reply, { consumers: group.consumers.members.length, pending: group.pending.size });
    replyFacts(reply, positionOf(group, progress));
  }
}

export function describeConsumers(call: NodeCall): void {
  const { args, db, reply } = call;
  const { members } = namedGroup(args, groupsOf(call)).consumers;
  reply.array(members.length);
  for (const consumer of members) {
    const { pending, seenTime, activeTime } = consumer;
    const inactive = activeTime === NEVER_ACTIVE ? NEVER_ACTIVE : db.now - activeTime;
    beginMember(reply, consumer, 4);
    replyFacts(reply, { pending: pending.size, idle: Math.max(db.now - seenTime, 0), inactive });
  }
}

function replyPending(reply: Reply, group: Group, owner: Group | Consumer, limit: number): void {
  const count = Math.min(owner.pending.size, limit);
  replyFacts(reply, { 'pel-count': owner.pending.size });
  reply.text('pending');
  reply.array(count);
  const place = owner.pending.seek(ZERO_ID);
  for (let left = count; left > 0; left--, place.advance()) {
    const row = owner === group ? place : group.pending.seek(place.id);
    reply.array(owner === group ? 4 : 3);
    replyId(reply, row.id);
    if (owner === group) reply.bulk(group.ownerOf(row).name);
    reply.integer(deliveryTimeOf(row));
    reply.integer(deliveryCountOf(row));
  }
}

function replyContents(reply: Reply, { all, stream }: Groups, limit: number): void {
  const progress = new Progress(stream);
  reply.text('entries');
  replyEntries(reply, stream.from(ZERO_ID), GREATEST_ID, limit);
  reply.text('groups');
  reply.array(all.length);
  for (const group of all) {
    beginMember(reply, group, 7);
    replyFacts(reply, positionOf(group, progress));
    replyPending(reply, group, group, limit);
    reply.text('consumers');
    reply.array(group.consumers.members.length);
    for (const consumer of group.consumers.members) {
      beginMember(reply, consumer, 5);
      replyFacts(reply, { 'seen-time': consumer.seenTime, 'active-time': consumer.activeTime });
      replyPending(reply, group, consumer, limit);
    }
  }
}

function replyEdge(reply: Reply, name: string, cursor: Cursor | undefined): void {
  reply.text(name);
  if (cursor) replyEntry(reply, cursor);
  else reply.null();
}

export function describeStream(call: NodeCall): void {
  const { args, reply } = call;
  const groups = groupsOf(call);
  const { stream } = groups;
  const isFull = args.count > 3;
  const hasCount = args.count === 6 && args.is(4, 'count');
  if (isFull && !(args.is(3, 'full') && (args.count === 4 || hasCount))) throw subcommandSyntax(args);
  const count = hasCount ? args.integer(5) : USUAL_COUNT;
  reply.map(isFull ? 9 : 10);
  replyFacts(reply, {
    length: stream.length,
    'radix-tree-keys': stream.segmentCount,
    // There is no such tree. This is the least that Redis's would have.
    'radix-tree-nodes': stream.segmentCount + 1,
    'last-generated-id': stream.lastId,
    'max-deleted-entry-id': stream.maxDeletedId,
    'entries-added': stream.addedCount,
    'recorded-first-entry-id': stream.firstId,
  });
  if (isFull) {
    replyContents(reply, groups, count < 0 ? USUAL_COUNT : count || Number.POSITIVE_INFINITY);
    return;
  }
  replyFacts(reply, { groups: groups.all.length });
  replyEdge(reply, 'first-entry', stream.find(stream.firstId));
  replyEdge(reply, 'last-entry', stream.find(stream.topId));
}

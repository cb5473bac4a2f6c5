// XGROUP, and how other commands find a group and make a consumer.
import type { Slice } from '../../../protocol/bytes.ts';
import type { Arguments } from '../../../protocol/resp/arguments.ts';
import { Refusal, refusals } from '../../../protocol/resp/errors.ts';
import { Notice } from '../../engine/notices.ts';
import { STREAM } from '../../engine/record.ts';
import {
  type Consumer,
  type Group,
  MAX_MEMBERS,
  MAX_NAME_BYTES,
  NEVER_ACTIVE,
  UNKNOWN_READ_COUNT,
} from '../../types/stream/group.ts';
import { Groups } from '../../types/stream/groups.ts';
import { Stream } from '../../types/stream/stream.ts';
import type { NodeCall } from '../call.ts';
import { idAt, idOrExtremeAt, requireExactCounter, subcommandSyntax } from './syntax.ts';

const KEY_REQUIRED = refusals.because(
  'The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to use the MKSTREAM option to create an empty stream automatically.',
);

/** Redis quotes an argument as a C string. */
const quote = (args: Arguments, index: number): string => `'${args.text(index).split('\0', 1)[0]}'`;

export function noKeyOrGroup(args: Arguments, keyAt: number, groupAt: number, where = ''): Refusal {
  return new Refusal(`NOGROUP No such key ${quote(args, keyAt)} or consumer group ${quote(args, groupAt)}${where}`);
}

/** For a subcommand, whose key is followed by the group's name. */
export function namedGroup(args: Arguments, groups: Groups): Group {
  const group = groups.find(args.bytes(3));
  if (group) return group;
  throw new Refusal(`NOGROUP No such consumer group ${quote(args, 3)} for key name ${quote(args, 2)}`);
}

export function requireRoomFor(groups: Groups, name: Slice): void {
  if (name.length > MAX_NAME_BYTES) {
    throw refusals.because(`the name of a group or a consumer has at most ${MAX_NAME_BYTES} bytes`);
  }
  if (groups.isFull) {
    throw refusals.because(`a stream has at most ${MAX_MEMBERS} groups and consumers; see XGROUP DELCONSUMER`);
  }
}

/** Notes that the consumer was seen now, and creates it if it is missing. */
export function seeConsumer({ db }: NodeCall, groups: Groups, group: Group, name: Slice): Consumer {
  const known = group.consumers.find(name);
  if (known) return groups.putConsumer(group, name, db.now, known.activeTime);
  requireRoomFor(groups, name);
  db.notify(Notice.stream, 'xgroup-createconsumer', groups.stream.entry.key);
  return groups.putConsumer(group, name, db.now, NEVER_ACTIVE);
}

function readOptions(args: Arguments, isCreate: boolean): { makesStream: boolean; readCount: number } {
  const options = { makesStream: false, readCount: UNKNOWN_READ_COUNT };
  for (let at = 5; at < args.count; at++) {
    if (isCreate && args.is(at, 'mkstream')) options.makesStream = true;
    else if (args.is(at, 'entriesread') && at + 1 < args.count) options.readCount = args.integer(++at);
    else throw subcommandSyntax(args);
    if (options.readCount < UNKNOWN_READ_COUNT) throw refusals.because('value for ENTRIESREAD must be positive or -1');
  }
  return options;
}

function groupsOf({ args, db }: NodeCall, makesStream = false): Groups {
  const entry = db.write(args.key(2), STREAM);
  if (!entry.exists && !makesStream) throw KEY_REQUIRED;
  return new Groups(new Stream(entry));
}

export function createGroup(call: NodeCall): void {
  const { args, db, reply } = call;
  const { makesStream, readCount } = readOptions(args, true);
  const groups = groupsOf(call, makesStream);
  if (args.count > 8) throw subcommandSyntax(args);
  const lastId = args.is(4, '$') ? groups.stream.lastId : idAt(args, 4);
  if (groups.find(args.bytes(3))) throw new Refusal('BUSYGROUP Consumer Group name already exists');
  requireExactCounter(readCount, 'ENTRIESREAD');
  requireRoomFor(groups, args.bytes(3));
  groups.put(args.bytes(3), lastId, readCount);
  db.notify(Notice.stream, 'xgroup-create', args.key(2));
  reply.ok();
}

export function setGroupId(call: NodeCall): void {
  const { args, db, reply } = call;
  const { readCount } = readOptions(args, false);
  const groups = groupsOf(call);
  const { name } = namedGroup(args, groups);
  if (args.count > 7) throw subcommandSyntax(args);
  const lastId = args.is(4, '$') ? groups.stream.lastId : idOrExtremeAt(args, 4);
  requireExactCounter(readCount, 'ENTRIESREAD');
  groups.put(name, lastId, readCount);
  db.notify(Notice.stream, 'xgroup-setid', args.key(2));
  reply.ok();
}

export function destroyGroup(call: NodeCall): void {
  const { args, db, reply } = call;
  const groups = groupsOf(call);
  const group = groups.find(args.bytes(3));
  reply.flag(group !== undefined);
  if (!group) return;
  groups.remove(group);
  db.notify(Notice.stream, 'xgroup-destroy', args.key(2));
}

export function createConsumer(call: NodeCall): void {
  const { args, reply } = call;
  const groups = groupsOf(call);
  const group = namedGroup(args, groups);
  const isNew = !group.consumers.find(args.bytes(4));
  if (isNew) seeConsumer(call, groups, group, args.bytes(4));
  reply.flag(isNew);
}

export function deleteConsumer(call: NodeCall): void {
  const { args, db, reply } = call;
  const groups = groupsOf(call);
  const group = namedGroup(args, groups);
  const consumer = group.consumers.find(args.bytes(4));
  reply.integer(consumer?.pending.size ?? 0);
  if (!consumer) return;
  groups.removeConsumer(group, consumer);
  db.notify(Notice.stream, 'xgroup-delconsumer', args.key(2));
}

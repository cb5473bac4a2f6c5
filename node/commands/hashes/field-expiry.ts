// The deadlines of hash fields, and the commands that came with them.
import type { FIELD_EXPIRY_COMMANDS } from '../../../protocol/commands/families/hashes.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import { Notice } from '../../engine/notices.ts';
import { NO_DEADLINE } from '../../engine/record.ts';
import type { Hash } from '../../types/hash/hash.ts';
import { NO_POSITION } from '../../types/positions.ts';
import type { NodeCall, NodeHandlers } from '../call.ts';
import {
  MILLISECONDS,
  meetsConditions,
  readConditions,
  SECONDS,
  type TimeForm,
  UNIX_MILLISECONDS,
  UNIX_SECONDS,
} from '../expiry.ts';
import { announce, readHash, writeHash } from './access.ts';
import { FieldOptions, fieldDeadlineAt, findFieldsWord, firstFieldAfter } from './field-options.ts';

/** What is answered for each field. */
const Outcome = { missing: -2, lasting: -1, barred: 0, changed: 1, deleted: 2 } as const;

/** Undefined if the field is missing. */
function deadlineOf({ args }: NodeCall, hash: Hash, index: number): number | undefined {
  const position = hash.find(args.bytes(index));
  return position === NO_POSITION ? undefined : hash.deadlineAt(position);
}

const expire = (form: TimeForm) => (call: NodeCall) => {
  const { args, db, reply } = call;
  const wordAt = findFieldsWord(call, 3);
  const conditions = readConditions(call, 3, wordAt);
  const first = firstFieldAfter(call, wordAt);
  const deadline = fieldDeadlineAt(call, 2, form);
  const isPast = deadline <= db.now;
  const hash = writeHash(call);
  let isChanged = false;
  reply.array(args.count - first);
  for (let at = first; at < args.count; at++) {
    const old = deadlineOf(call, hash, at);
    if (old === undefined || !meetsConditions(conditions, old, deadline)) {
      reply.integer(old === undefined ? Outcome.missing : Outcome.barred);
      continue;
    }
    if (isPast) hash.remove(args.bytes(at));
    else hash.setDeadline(args.bytes(at), deadline);
    reply.integer(isPast ? Outcome.deleted : Outcome.changed);
    isChanged = true;
  }
  if (isChanged) announce(call, hash, isPast ? 'hexpired' : 'hexpire');
};

const readTimes =
  ({ unitMs, relative }: TimeForm) =>
  (call: NodeCall) => {
    const { args, db, reply } = call;
    const first = firstFieldAfter(call, 2, 1, refusals.syntax);
    const hash = readHash(call);
    reply.array(args.count - first);
    for (let at = first; at < args.count; at++) {
      const deadline = deadlineOf(call, hash, at);
      if (deadline === undefined) reply.integer(Outcome.missing);
      else if (deadline === NO_DEADLINE) reply.integer(Outcome.lasting);
      else reply.integer(Math.round((relative ? deadline - db.now : deadline) / unitMs));
    }
  };

function answerValues({ args, reply }: NodeCall, hash: Hash, first: number): void {
  reply.array(args.count - first);
  for (let at = first; at < args.count; at++) reply.bulk(hash.get(args.bytes(at)));
}

/** Answers with the fields' values and removes them. A field that is named twice is missing the second time. */
function takeValues(call: NodeCall, hash: Hash, first: number, event: string): void {
  const { args, reply } = call;
  if (args.count - first > 1) {
    // A trial, so that a reply that is refused as too long has removed nothing.
    const { end } = reply.output;
    answerValues(call, hash, first);
    reply.output.end = end;
  }
  let isChanged = false;
  reply.array(args.count - first);
  for (let at = first; at < args.count; at++) {
    reply.bulk(hash.get(args.bytes(at)));
    if (hash.remove(args.bytes(at))) isChanged = true;
  }
  if (isChanged) announce(call, hash, event);
}

function hgetex(call: NodeCall): void {
  const { args, db } = call;
  const options = new FieldOptions(call, false);
  const first = options.firstField;
  const hash = writeHash(call);
  const deadline = options.deadline(call);
  if (deadline !== NO_DEADLINE && deadline <= db.now) {
    takeValues(call, hash, first, 'hexpired');
    return;
  }
  answerValues(call, hash, first);
  if (deadline === NO_DEADLINE && !options.hasLifetimeWord) return;
  let isChanged = false;
  for (let at = first; at < args.count; at++) {
    const old = deadlineOf(call, hash, at);
    if (old === undefined || (old === NO_DEADLINE && deadline === NO_DEADLINE)) continue;
    hash.setDeadline(args.bytes(at), deadline);
    isChanged = true;
  }
  if (isChanged) announce(call, hash, deadline === NO_DEADLINE ? 'hpersist' : 'hexpire');
}

function fieldsAllow({ args }: NodeCall, hash: Hash, { firstField, fieldsMustExist }: FieldOptions): boolean {
  if (fieldsMustExist === undefined) return true;
  for (let at = firstField; at < args.count; at += 2) {
    if ((hash.find(args.bytes(at)) !== NO_POSITION) !== fieldsMustExist) return false;
  }
  return true;
}

function hsetex(call: NodeCall): void {
  const { args, db, reply } = call;
  const options = new FieldOptions(call, true);
  const { firstField, keyMustExist } = options;
  const hash = writeHash(call);
  const keyAllows = keyMustExist === undefined || keyMustExist === hash.size > 0;
  const deadline = keyAllows ? options.deadline(call) : NO_DEADLINE;
  const allowed = keyAllows && fieldsAllow(call, hash, options);
  reply.flag(allowed);
  if (!allowed) return;
  const isPast = deadline !== NO_DEADLINE && deadline <= db.now;
  for (let at = firstField; at < args.count; at += 2) {
    if (isPast) hash.remove(args.bytes(at));
    else if (options.hasLifetimeWord) hash.update(args.bytes(at), args.bytes(at + 1));
    else hash.set(args.bytes(at), args.bytes(at + 1), deadline);
  }
  db.notify(Notice.hash, 'hset', hash.entry.key);
  if (deadline !== NO_DEADLINE) db.notify(Notice.hash, 'hexpire', hash.entry.key);
  if (isPast) announce(call, hash, 'hexpired');
}

export const fieldExpiryHandlers: NodeHandlers<typeof FIELD_EXPIRY_COMMANDS> = {
  hexpire: expire(SECONDS),
  hpexpire: expire(MILLISECONDS),
  hexpireat: expire(UNIX_SECONDS),
  hpexpireat: expire(UNIX_MILLISECONDS),
  httl: readTimes(SECONDS),
  hpttl: readTimes(MILLISECONDS),
  hexpiretime: readTimes(UNIX_SECONDS),
  hpexpiretime: readTimes(UNIX_MILLISECONDS),
  hgetex,
  hsetex,

  hgetdel(call) {
    const first = firstFieldAfter(call, 2);
    takeValues(call, writeHash(call), first, 'hdel');
  },

  hpersist(call) {
    const { args, reply } = call;
    const first = firstFieldAfter(call, 2);
    const hash = writeHash(call);
    let isChanged = false;
    reply.array(args.count - first);
    for (let at = first; at < args.count; at++) {
      const old = deadlineOf(call, hash, at);
      if (old === undefined || old === NO_DEADLINE) {
        reply.integer(old === undefined ? Outcome.missing : Outcome.lasting);
        continue;
      }
      hash.setDeadline(args.bytes(at), NO_DEADLINE);
      reply.integer(Outcome.changed);
      isChanged = true;
    }
    if (isChanged) announce(call, hash, 'hpersist');
  },
};

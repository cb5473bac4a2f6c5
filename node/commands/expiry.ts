// Deadlines: setting them, reading them, and the four ways that commands spell one.
import type { EXPIRY_COMMANDS } from '../../protocol/commands/table.ts';
import { fitsInt64, type Int64 } from '../../protocol/integer.ts';
import type { Arguments } from '../../protocol/resp/arguments.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import type { Database } from '../engine/database.ts';
import type { Key } from '../engine/key.ts';
import { Notice } from '../engine/notices.ts';
import { NO_DEADLINE } from '../engine/record.ts';
import type { NodeCall, NodeHandlers } from './call.ts';

export interface TimeForm {
  readonly unitMs: 1 | 1000;
  readonly relative: boolean;
}

export const SECONDS: TimeForm = { unitMs: 1000, relative: true };
export const MILLISECONDS: TimeForm = { unitMs: 1, relative: true };
export const UNIX_SECONDS: TimeForm = { unitMs: 1000, relative: false };
export const UNIX_MILLISECONDS: TimeForm = { unitMs: 1, relative: false };

/** The largest double that is still a 64-bit integer. */
const LATEST_DEADLINE = 2 ** 63 - 1024;

/** For the option words EX, PX, EXAT and PXAT. */
export function timeFormAt(args: Arguments, index: number): TimeForm | undefined {
  if (args.is(index, 'ex')) return SECONDS;
  if (args.is(index, 'px')) return MILLISECONDS;
  if (args.is(index, 'exat')) return UNIX_SECONDS;
  return args.is(index, 'pxat') ? UNIX_MILLISECONDS : undefined;
}

export function deadlineFrom({ args, db }: NodeCall, time: Int64, { unitMs, relative }: TimeForm): number {
  const base = relative ? db.now : 0;
  const deadline = Number(time) * unitMs + base;
  if (Number.isSafeInteger(deadline)) return deadline;
  const span = BigInt(time) * BigInt(unitMs);
  if (!fitsInt64(span) || !fitsInt64(span + BigInt(base))) throw refusals.invalidExpiry(args.text(0).toLowerCase());
  return Math.min(deadline, LATEST_DEADLINE);
}

/** The key must exist. */
export function expireKey(db: Database, key: Key, deadline: number): void {
  db.expireAt(key, deadline);
  db.notify(Notice.generic, deadline <= db.now ? 'del' : 'expire', key);
}

export function persistKey(db: Database, key: Key): boolean {
  const hadDeadline = db.persist(key);
  if (hadDeadline) db.notify(Notice.generic, 'persist', key);
  return hadDeadline;
}

/** Some of the four bits below; 0 for none. */
export type Conditions = number;
const NX = 1;
const XX = 2;
const GT = 4;
const LT = 8;

function conditionAt({ args }: NodeCall, index: number): number {
  if (args.is(index, 'nx')) return NX;
  if (args.is(index, 'xx')) return XX;
  if (args.is(index, 'gt')) return GT;
  if (args.is(index, 'lt')) return LT;
  throw refusals.about(args.text(index), (option) => `Unsupported option ${option}`);
}

export function readConditions(call: NodeCall, from: number, end: number): Conditions {
  let given = 0;
  for (let at = from; at < end; at++) given |= conditionAt(call, at);
  if (given & NX && given !== NX)
    throw refusals.because('NX and XX, GT or LT options at the same time are not compatible');
  if (given & GT && given & LT) throw refusals.because('GT and LT options at the same time are not compatible');
  return given;
}

/** Having no deadline counts as having the latest. */
export function meetsConditions(conditions: Conditions, old: number, deadline: number): boolean {
  const met = old === NO_DEADLINE ? NX | LT : XX | (deadline > old ? GT : 0) | (deadline < old ? LT : 0);
  return (conditions & ~met) === 0;
}

const expire = (form: TimeForm) => (call: NodeCall) => {
  const { args, db, reply } = call;
  const conditions = readConditions(call, 3, args.count);
  const deadline = deadlineFrom(call, args.int64(2), form);
  const key = args.key(1);
  const old = db.deadlineOf(key);
  const allowed = old !== undefined && meetsConditions(conditions, old, deadline);
  if (allowed) expireKey(db, key, deadline);
  reply.flag(allowed);
};

const readTime =
  ({ unitMs, relative }: TimeForm) =>
  ({ args, db, reply }: NodeCall) => {
    const deadline = db.readDeadline(args.key(1));
    if (deadline === undefined) reply.integer(-2);
    else if (deadline === NO_DEADLINE) reply.integer(-1);
    else reply.integer(Math.round((relative ? deadline - db.now : deadline) / unitMs));
  };

export const expiryHandlers: NodeHandlers<typeof EXPIRY_COMMANDS> = {
  expire: expire(SECONDS),
  pexpire: expire(MILLISECONDS),
  expireat: expire(UNIX_SECONDS),
  pexpireat: expire(UNIX_MILLISECONDS),
  persist: ({ args, db, reply }) => reply.flag(persistKey(db, args.key(1))),
  ttl: readTime(SECONDS),
  pttl: readTime(MILLISECONDS),
  expiretime: readTime(UNIX_SECONDS),
  pexpiretime: readTime(UNIX_MILLISECONDS),
};

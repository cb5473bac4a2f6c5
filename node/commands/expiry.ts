// Deadlines: setting them, reading them, and the four ways that commands spell one.
import type { EXPIRY_COMMANDS } from '../../protocol/commands/table.ts';
import { fitsInt64, type Int64 } from '../../protocol/integer.ts';
import { refusals } from '../../protocol/resp/errors.ts';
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

export function deadlineFrom({ args, db }: NodeCall, time: Int64, { unitMs, relative }: TimeForm): number {
  const base = relative ? db.now : 0;
  const deadline = Number(time) * unitMs + base;
  if (Number.isSafeInteger(deadline)) return deadline;
  const span = BigInt(time) * BigInt(unitMs);
  if (!fitsInt64(span) || !fitsInt64(span + BigInt(base))) throw refusals.invalidExpiry(args.text(0).toLowerCase());
  return Math.min(deadline, LATEST_DEADLINE);
}

function readConditions({ args }: NodeCall): Record<'nx' | 'xx' | 'gt' | 'lt', boolean> {
  const given = { nx: false, xx: false, gt: false, lt: false };
  for (let at = 3; at < args.count; at++) {
    const word = (['nx', 'xx', 'gt', 'lt'] as const).find((candidate) => args.is(at, candidate));
    if (!word) throw refusals.about(args.text(at), (option) => `Unsupported option ${option}`);
    given[word] = true;
  }
  if (given.nx && (given.xx || given.gt || given.lt)) {
    throw refusals.because('NX and XX, GT or LT options at the same time are not compatible');
  }
  if (given.gt && given.lt) throw refusals.because('GT and LT options at the same time are not compatible');
  return given;
}

const expire = (form: TimeForm) => (call: NodeCall) => {
  const { args, db, reply } = call;
  const { nx, xx, gt, lt } = readConditions(call);
  const deadline = deadlineFrom(call, args.int64(2), form);
  const key = args.key(1);
  const old = db.deadlineOf(key);
  const never = old === NO_DEADLINE;
  const barred =
    old === undefined ||
    (nx && !never) ||
    (xx && never) ||
    (gt && (never || deadline <= old)) ||
    (lt && !never && deadline >= old);
  if (!barred) db.expireAt(key, deadline);
  reply.flag(!barred);
};

const readTime =
  ({ unitMs, relative }: TimeForm) =>
  ({ args, db, reply }: NodeCall) => {
    const deadline = db.deadlineOf(args.key(1));
    if (deadline === undefined) reply.integer(-2);
    else if (deadline === NO_DEADLINE) reply.integer(-1);
    else reply.integer(Math.round((relative ? deadline - db.now : deadline) / unitMs));
  };

export const expiryHandlers: NodeHandlers<typeof EXPIRY_COMMANDS> = {
  expire: expire(SECONDS),
  pexpire: expire(MILLISECONDS),
  expireat: expire(UNIX_SECONDS),
  pexpireat: expire(UNIX_MILLISECONDS),
  persist: ({ args, db, reply }) => reply.flag(db.persist(args.key(1))),
  ttl: readTime(SECONDS),
  pttl: readTime(MILLISECONDS),
  expiretime: readTime(UNIX_SECONDS),
  pexpiretime: readTime(UNIX_MILLISECONDS),
};

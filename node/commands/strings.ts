// The string commands.
import { Block, NO_BYTES, Slice, sliceOfText } from '../../protocol/bytes.ts';
import type { STRING_COMMANDS } from '../../protocol/commands/table.ts';
import { addInt64, fitsInt64, type Int64, parseInt64, writeInt64 } from '../../protocol/integer.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import { NO_DEADLINE } from '../engine/record.ts';
import type { NodeCall, NodeHandlers } from './call.ts';
import { deadlineFrom, MILLISECONDS, SECONDS, type TimeForm, UNIX_MILLISECONDS, UNIX_SECONDS } from './expiry.ts';
import { addExtended, formatExtended, parseExtended } from './extended-float.ts';
import { lcs } from './lcs.ts';

const TIME_OPTIONS = Object.entries({ ex: SECONDS, px: MILLISECONDS, exat: UNIX_SECONDS, pxat: UNIX_MILLISECONDS });
const digits = Block.allocate(20);

interface StringOptions {
  condition: 'nx' | 'xx' | undefined;
  get: boolean;
  /** KEEPTTL for SET, PERSIST for GETEX. */
  lifetimeWord: boolean;
  /** A function, since GETEX checks its time only if the key exists. */
  deadline(): number;
}

function positiveDeadline(call: NodeCall, index: number, form: TimeForm): number {
  const time = call.args.int64(index);
  if (time <= 0) throw refusals.invalidExpiry(call.args.text(0).toLowerCase());
  return deadlineFrom(call, time, form);
}

function readOptions(call: NodeCall, command: 'set' | 'getex'): StringOptions {
  const { args } = call;
  const isSet = command === 'set';
  let condition: StringOptions['condition'];
  let get = false;
  let lifetimeWord = false;
  let form: TimeForm | undefined;
  let timeAt = 0;
  for (let at = isSet ? 3 : 2; at < args.count; at++) {
    const timeForm = TIME_OPTIONS.find(([word]) => args.is(at, word))?.[1];
    if (timeForm && !lifetimeWord && (form ?? timeForm) === timeForm && at + 1 < args.count) {
      form = timeForm;
      timeAt = ++at;
    } else if (isSet && args.is(at, 'nx') && condition !== 'xx') condition = 'nx';
    else if (isSet && args.is(at, 'xx') && condition !== 'nx') condition = 'xx';
    else if (isSet && args.is(at, 'get')) get = true;
    else if (args.is(at, isSet ? 'keepttl' : 'persist') && !form) lifetimeWord = true;
    else throw refusals.syntax;
  }
  return { condition, get, lifetimeWord, deadline: () => (form ? positiveDeadline(call, timeAt, form) : NO_DEADLINE) };
}

function setWithOptions(call: NodeCall): void {
  const { args, db, reply } = call;
  const options = readOptions(call, 'set');
  const deadline = options.deadline();
  const key = args.key(1);
  if (options.get) reply.bulk(db.readString(key));
  const allowed = options.condition === undefined || db.has(key) === (options.condition === 'xx');
  if (allowed && options.lifetimeWord) db.updateString(key, args.bytes(2));
  else if (allowed) db.setString(key, args.bytes(2), deadline);
  if (options.get) return;
  if (allowed) reply.ok();
  else reply.null();
}

const setWithLifetime = (form: TimeForm) => (call: NodeCall) => {
  call.db.setString(call.args.key(1), call.args.bytes(3), positiveDeadline(call, 2, form));
  call.reply.ok();
};

function requirePairs({ args }: NodeCall): void {
  if (args.count % 2 === 0) throw refusals.arity(args.text(0).toLowerCase());
}

function setPairs({ args, db }: NodeCall): void {
  for (let at = 1; at < args.count; at += 2) db.setString(args.key(at), args.bytes(at + 1), NO_DEADLINE);
}

function writeRange({ args, db, node }: NodeCall, offset: number, bytes: Slice): void {
  if (offset + bytes.length > node.settings.protoMaxBulkLen) throw refusals.stringTooLong;
  db.writeRange(args.key(1), offset, bytes);
}

function getrange({ args, db, reply }: NodeCall): void {
  const [from, to] = [args.int64(2), args.int64(3)];
  const [start, end] = [Number(from), Number(to)];
  const value = db.readString(args.key(1)) ?? NO_BYTES;
  const first = Math.max(0, start < 0 ? value.length + start : start);
  const last = Math.min(value.length - 1, Math.max(0, end < 0 ? value.length + end : end));
  reply.bulk(first > last || (start < 0 && from > to) ? NO_BYTES : value.part(first, last + 1));
}

function increment({ args, db, reply }: NodeCall, amount: Int64): void {
  const key = args.key(1);
  const text = db.string(key);
  const old = text === undefined ? 0 : parseInt64(text);
  if (old === undefined) throw refusals.notInteger;
  const sum = addInt64(old, amount);
  if (sum === undefined) throw refusals.overflow;
  db.updateString(key, new Slice(digits, 0, writeInt64(digits.bytes, 0, sum)));
  reply.integer(sum);
}

export const stringHandlers: NodeHandlers<typeof STRING_COMMANDS> = {
  get: ({ args, db, reply }) => reply.bulk(db.readString(args.key(1))),

  set(call) {
    const { args, db, reply } = call;
    if (args.count > 3) {
      setWithOptions(call);
      return;
    }
    db.setString(args.key(1), args.bytes(2), NO_DEADLINE);
    reply.ok();
  },

  setnx({ args, db, reply }) {
    const isFree = !db.has(args.key(1));
    if (isFree) db.setString(args.key(1), args.bytes(2), NO_DEADLINE);
    reply.flag(isFree);
  },

  setex: setWithLifetime(SECONDS),
  psetex: setWithLifetime(MILLISECONDS),

  getset({ args, db, reply }) {
    reply.bulk(db.readString(args.key(1)));
    db.setString(args.key(1), args.bytes(2), NO_DEADLINE);
  },

  getdel({ args, db, reply }) {
    reply.bulk(db.readString(args.key(1)));
    db.delete(args.key(1));
  },

  getex(call) {
    const { args, db, reply } = call;
    const options = readOptions(call, 'getex');
    const key = args.key(1);
    const value = db.readString(key);
    reply.bulk(value);
    if (value === undefined) return;
    const deadline = options.deadline();
    if (options.lifetimeWord) db.persist(key);
    else if (deadline !== NO_DEADLINE) db.expireAt(key, deadline);
  },

  mget({ args, db, reply }) {
    reply.array(args.count - 1);
    for (let at = 1; at < args.count; at++) reply.bulk(db.readString(args.key(at)));
  },

  mset(call) {
    requirePairs(call);
    setPairs(call);
    call.reply.ok();
  },

  msetnx(call) {
    const { args, db, reply } = call;
    requirePairs(call);
    let allFree = true;
    for (let at = 1; at < args.count && allFree; at += 2) allFree = !db.has(args.key(at));
    if (allFree) setPairs(call);
    reply.flag(allFree);
  },

  append(call) {
    const length = call.db.string(call.args.key(1))?.length ?? 0;
    const added = call.args.bytes(2);
    writeRange(call, length, added);
    call.reply.integer(length + added.length);
  },

  strlen: ({ args, db, reply }) => reply.integer(db.readString(args.key(1))?.length ?? 0),
  getrange,
  substr: getrange,

  setrange(call) {
    const { args, db, reply } = call;
    const offset = args.integer(2);
    if (offset < 0) throw refusals.because('offset is out of range');
    const length = db.string(args.key(1))?.length ?? 0;
    const bytes = args.bytes(3);
    if (bytes.length > 0) writeRange(call, offset, bytes);
    reply.integer(bytes.length > 0 ? Math.max(length, offset + bytes.length) : length);
  },

  incr: (call) => increment(call, 1),
  decr: (call) => increment(call, -1),
  incrby: (call) => increment(call, call.args.int64(2)),

  decrby(call) {
    const amount = call.args.int64(2);
    if (typeof amount === 'bigint' && !fitsInt64(-amount)) throw refusals.because('decrement would overflow');
    increment(call, -amount);
  },

  incrbyfloat({ args, db, reply }) {
    const key = args.key(1);
    const old = parseExtended(db.string(key) ?? sliceOfText('0'));
    const amount = parseExtended(args.bytes(2));
    if (old === undefined || amount === undefined) throw refusals.notFloat;
    const sum = addExtended(old, amount);
    if (sum === undefined) throw refusals.because('increment would produce NaN or Infinity');
    const text = sliceOfText(formatExtended(sum));
    db.updateString(key, text);
    reply.bulk(text);
  },

  lcs,
};

// The string commands.
import { Block, NO_BYTES, Slice, sameBytes, sliceOfText } from '../../../protocol/bytes.ts';
import type { STRING_COMMANDS } from '../../../protocol/commands/table.ts';
import { addInt64, fitsInt64, type Int64, parseInt64, writeInt64 } from '../../../protocol/integer.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import type { Database } from '../../engine/database.ts';
import type { Key } from '../../engine/key.ts';
import { Notice } from '../../engine/notices.ts';
import { NO_DEADLINE } from '../../engine/record.ts';
import type { NodeCall, NodeHandlers } from '../call.ts';
import { expireKey, MILLISECONDS, persistKey, SECONDS, type TimeForm } from '../expiry.ts';
import { addExtended, formatExtended, parseExtended } from '../extended-float.ts';
import { deleteKey } from '../keys.ts';
import { lcs } from './lcs.ts';
import { positiveDeadline, StringOptions } from './options.ts';

const digits = Block.allocate(20);
const options = new StringOptions();

function put(db: Database, key: Key, value: Slice, deadline: number): void {
  db.setString(key, value, deadline);
  db.notify(Notice.string, 'set', key);
  if (deadline !== NO_DEADLINE) db.notify(Notice.generic, 'expire', key);
}

function update(db: Database, key: Key, value: Slice, event: string): void {
  db.updateString(key, value);
  db.notify(Notice.string, event, key);
}

const isEqual = (value: Slice | undefined, expected: Slice): boolean =>
  value !== undefined && sameBytes(value, expected);

function setWithOptions(call: NodeCall): void {
  const { args, db, reply } = call;
  options.read(call, 'set');
  const deadline = options.deadline(call);
  const { condition, get } = options;
  const key = args.key(1);
  if (get) reply.bulk(db.readString(key));
  const allowed =
    condition === 'ifeq'
      ? isEqual(db.string(key), args.bytes(options.expectedAt))
      : condition === undefined || db.has(key) === (condition === 'xx');
  if (allowed && options.lifetimeWord) update(db, key, args.bytes(2), 'set');
  else if (allowed) put(db, key, args.bytes(2), deadline);
  if (get) return;
  if (allowed) reply.ok();
  else reply.null();
}

const setWithLifetime = (form: TimeForm) => (call: NodeCall) => {
  put(call.db, call.args.key(1), call.args.bytes(3), positiveDeadline(call, 2, form));
  call.reply.ok();
};

function requirePairs({ args }: NodeCall): void {
  if (args.count % 2 === 0) throw refusals.arity(args.text(0).toLowerCase());
}

function setPairs({ args, db }: NodeCall): void {
  for (let at = 1; at < args.count; at += 2) put(db, args.key(at), args.bytes(at + 1), NO_DEADLINE);
}

function writeRange({ args, db, node }: NodeCall, offset: number, bytes: Slice, event: string): void {
  if (offset + bytes.length > node.settings.protoMaxBulkLen) throw refusals.stringTooLong;
  const key = args.key(1);
  db.writeRange(key, offset, bytes);
  db.notify(Notice.string, event, key);
}

function getrange({ args, db, reply }: NodeCall): void {
  const from = args.int64(2);
  const to = args.int64(3);
  const start = Number(from);
  const end = Number(to);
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
  update(db, key, new Slice(digits, 0, writeInt64(digits.bytes, 0, sum)), 'incrby');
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
    put(db, args.key(1), args.bytes(2), NO_DEADLINE);
    reply.ok();
  },

  setnx({ args, db, reply }) {
    const isFree = !db.has(args.key(1));
    if (isFree) put(db, args.key(1), args.bytes(2), NO_DEADLINE);
    reply.flag(isFree);
  },

  setex: setWithLifetime(SECONDS),
  psetex: setWithLifetime(MILLISECONDS),

  getset({ args, db, reply }) {
    reply.bulk(db.readString(args.key(1)));
    put(db, args.key(1), args.bytes(2), NO_DEADLINE);
  },

  getdel({ args, db, reply }) {
    reply.bulk(db.readString(args.key(1)));
    deleteKey(db, args.key(1));
  },

  delifeq({ args, db, reply }) {
    const key = args.key(1);
    reply.flag(isEqual(db.string(key), args.bytes(2)) && deleteKey(db, key));
  },

  getex(call) {
    const { args, db, reply } = call;
    options.read(call, 'getex');
    const key = args.key(1);
    const value = db.readString(key);
    reply.bulk(value);
    if (value === undefined) return;
    const deadline = options.deadline(call);
    if (options.lifetimeWord) persistKey(db, key);
    else if (deadline !== NO_DEADLINE) expireKey(db, key, deadline);
  },

  mget({ args, db, reply }) {
    reply.array(args.count - 1);
    for (let at = 1; at < args.count; at++) reply.bulk(db.readIfString(args.key(at)));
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
    writeRange(call, length, added, 'append');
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
    if (bytes.length > 0) writeRange(call, offset, bytes, 'setrange');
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
    update(db, key, text, 'incrbyfloat');
    reply.bulk(text);
  },

  lcs,
};

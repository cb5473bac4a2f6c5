// The commands on the fields and values of a hash.
import { Block, Slice, sliceOfText } from '../../../protocol/bytes.ts';
import type { HASH_COMMANDS } from '../../../protocol/commands/table.ts';
import { addInt64, parseInt64, writeInt64 } from '../../../protocol/integer.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import { NO_POSITION } from '../../types/positions.ts';
import type { NodeCall, NodeHandlers } from '../call.ts';
import { addExtended, formatExtended, parseExtended } from '../extended-float.ts';
import { answerPicks, readPicks } from '../random-picks.ts';
import { answerScan, cursorAt, readScanOptions } from '../scan-options.ts';
import { announce, readHash, writeHash } from './access.ts';
import { fieldExpiryHandlers } from './field-expiry.ts';

const digits = Block.allocate(20);

/** Returns how many are new. */
function setFields(call: NodeCall, name: string): number {
  const { args } = call;
  if (args.count % 2 === 1) throw refusals.arity(name);
  const hash = writeHash(call);
  hash.expect(args.count / 2 - 1);
  let count = 0;
  for (let at = 2; at < args.count; at += 2) if (hash.set(args.bytes(at), args.bytes(at + 1))) count++;
  announce(call, hash, 'hset');
  return count;
}

function answerAll(call: NodeCall, withFields: boolean, withValues: boolean): void {
  const { reply } = call;
  const hash = readHash(call);
  if (withFields && withValues) reply.map(hash.size);
  else reply.array(hash.size);
  for (let at = hash.after(NO_POSITION); at !== NO_POSITION; at = hash.after(at)) {
    if (withFields) reply.bulk(hash.fieldAt(at));
    if (withValues) reply.bulk(hash.valueAt(at));
  }
}

export const hashHandlers: NodeHandlers<typeof HASH_COMMANDS> = {
  ...fieldExpiryHandlers,

  hset: (call) => call.reply.integer(setFields(call, 'hset')),

  hmset(call) {
    setFields(call, 'hmset');
    call.reply.ok();
  },

  hsetnx(call) {
    const { args, reply } = call;
    const hash = writeHash(call);
    const isFree = hash.find(args.bytes(2)) === NO_POSITION;
    reply.flag(isFree);
    if (!isFree) return;
    hash.set(args.bytes(2), args.bytes(3));
    announce(call, hash, 'hset');
  },

  hget: (call) => call.reply.bulk(readHash(call).get(call.args.bytes(2))),
  hexists: (call) => call.reply.flag(readHash(call).find(call.args.bytes(2)) !== NO_POSITION),
  hstrlen: (call) => call.reply.integer(readHash(call).get(call.args.bytes(2))?.length ?? 0),
  hlen: (call) => call.reply.integer(readHash(call).size),
  hgetall: (call) => answerAll(call, true, true),
  hkeys: (call) => answerAll(call, true, false),
  hvals: (call) => answerAll(call, false, true),

  hmget(call) {
    const { args, reply } = call;
    const hash = readHash(call);
    reply.array(args.count - 2);
    for (let at = 2; at < args.count; at++) reply.bulk(hash.get(args.bytes(at)));
  },

  hdel(call) {
    const { args, reply } = call;
    const hash = writeHash(call);
    let count = 0;
    for (let at = 2; at < args.count; at++) if (hash.remove(args.bytes(at))) count++;
    if (count > 0) announce(call, hash, 'hdel');
    reply.integer(count);
  },

  hincrby(call) {
    const { args, reply } = call;
    const amount = args.int64(3);
    const hash = writeHash(call);
    const field = args.bytes(2);
    const text = hash.get(field);
    const old = text === undefined ? 0 : parseInt64(text);
    if (old === undefined) throw refusals.because('hash value is not an integer');
    const sum = addInt64(old, amount);
    if (sum === undefined) throw refusals.overflow;
    hash.update(field, new Slice(digits, 0, writeInt64(digits.bytes, 0, sum)));
    announce(call, hash, 'hincrby');
    reply.integer(sum);
  },

  hincrbyfloat(call) {
    const { args, reply } = call;
    const amount = parseExtended(args.bytes(3));
    if (amount === undefined) throw refusals.notFloat;
    if (amount === 'infinite') throw refusals.because('value is NaN or Infinity');
    const hash = writeHash(call);
    const old = parseExtended(hash.get(args.bytes(2)) ?? sliceOfText('0'));
    if (old === undefined) throw refusals.because('hash value is not a float');
    const sum = addExtended(old, amount);
    if (sum === undefined) throw refusals.because('increment would produce NaN or Infinity');
    const text = sliceOfText(formatExtended(sum));
    hash.update(args.bytes(2), text);
    announce(call, hash, 'hincrbyfloat');
    reply.bulk(text);
  },

  hrandfield(call) {
    const { args, reply } = call;
    const picks = args.count > 2 ? readPicks(call, 'withvalues') : undefined;
    const hash = readHash(call);
    if (picks === undefined) {
      reply.bulk(hash.size === 0 ? undefined : hash.fieldAt(hash.random()));
      return;
    }
    answerPicks(call, hash, picks, (position) => {
      reply.bulk(hash.fieldAt(position));
      if (picks.isPaired) reply.bulk(hash.valueAt(position));
    });
  },

  hscan(call) {
    const cursor = cursorAt(call, 2);
    const hash = readHash(call);
    const items: Slice[] = [];
    let next = 0;
    if (hash.entry.exists) {
      const { count, matches, withValues } = readScanOptions(call, 3);
      next = hash.scan(cursor, count, (position) => {
        const field = hash.fieldAt(position);
        if (!matches(field)) return;
        items.push(field);
        if (withValues) items.push(hash.valueAt(position));
      });
    }
    answerScan(call, next, items);
  },
};

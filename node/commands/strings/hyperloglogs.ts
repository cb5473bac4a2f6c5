// The HyperLogLog commands. A HyperLogLog is a string, and a few additions to a dense one log only the bytes that change.
import { Block, Slice } from '../../../protocol/bytes.ts';
import type { HYPERLOGLOG_COMMANDS } from '../../../protocol/commands/table.ts';
import type { Int64 } from '../../../protocol/integer.ts';
import { Refusal, refusals } from '../../../protocol/resp/errors.ts';
import type { Database } from '../../engine/database.ts';
import type { Key } from '../../engine/key.ts';
import { Notice } from '../../engine/notices.ts';
import { Draft } from '../../types/hyperloglog/draft.ts';
import { estimateOf, estimateOfRegisters, indexOf, observationOf, rankOf } from '../../types/hyperloglog/estimate.ts';
import {
  COUNT_AT,
  checked,
  DENSE_BYTES,
  denseOffsetOf,
  densePairWith,
  denseRegister,
  isDense,
  mergeInto,
  REGISTER_COUNT,
  STALE,
  STALE_AT,
} from '../../types/hyperloglog/registers.ts';
import type { NodeCall, NodeHandlers } from '../call.ts';

/** Each patch repeats the key in the log, so with more than these the whole sketch is logged instead. */
const PATCHED_ARGUMENTS = 512;
const SELF_TEST_ELEMENTS = 10_000;
/** Six standard errors. */
const SELF_TEST_ERROR = 0.05;

const draft = new Draft();
const union = new Uint8Array(REGISTER_COUNT);
const patch = Block.allocate(8);

const sketchOf = (value: Slice | undefined): Slice | undefined => value && checked(value);
const isStale = ({ block, start }: Slice): boolean => (block.bytes[start + STALE_AT] & STALE) !== 0;

function cachedCountOf({ block: { view }, start }: Slice): Int64 {
  const isSmall = view.getInt32(start + COUNT_AT + 4) === 0;
  return isSmall ? view.getUint32(start + COUNT_AT, true) : view.getBigInt64(start + COUNT_AT, true);
}

function storeDraft(db: Database, key: Key): void {
  draft.block.bytes[STALE_AT] |= STALE;
  db.updateString(key, draft);
}

/** A write within a string leaves it where it is, so `sketch` stays good. */
function addInPlace({ args, db }: NodeCall, key: Key, sketch: Slice): boolean {
  let hasChanged = false;
  for (let at = 2; at < args.count; at++) {
    const observation = observationOf(args.bytes(at));
    const [index, value] = [indexOf(observation), rankOf(observation)];
    if (denseRegister(sketch, index) >= value) continue;
    patch.view.setUint16(0, densePairWith(sketch, index, value), true);
    db.writeRange(key, denseOffsetOf(index), new Slice(patch, 0, 2));
    hasChanged = true;
  }
  if (hasChanged && !isStale(sketch)) {
    patch.bytes[0] = sketch.block.bytes[sketch.start + STALE_AT] | STALE;
    db.writeRange(key, STALE_AT, new Slice(patch, 0, 1));
  }
  return hasChanged;
}

function addInDraft({ args, db, node }: NodeCall, key: Key, sketch: Slice | undefined): boolean {
  let hasChanged = sketch === undefined;
  draft.load(sketch);
  for (let at = 2; at < args.count; at++) {
    const observation = observationOf(args.bytes(at));
    if (draft.raise(indexOf(observation), rankOf(observation), node.settings.hllSparseMaxBytes)) hasChanged = true;
  }
  if (hasChanged) storeDraft(db, key);
  return hasChanged;
}

/** Fills `union` from all the command's keys, and returns whether any is dense. */
function unite({ args, db }: NodeCall): boolean {
  let hasDense = false;
  union.fill(0);
  for (let at = 1; at < args.count; at++) {
    const sketch = sketchOf(db.readString(args.key(at)));
    if (sketch === undefined) continue;
    hasDense ||= isDense(sketch);
    mergeInto(union, sketch);
  }
  return hasDense;
}

function inspect({ args, db, reply }: NodeCall): void {
  const sketch = sketchOf(db.string(args.key(2)));
  if (sketch === undefined) throw refusals.because('The specified key does not exist');
  if (args.is(1, 'encoding')) {
    reply.status(isDense(sketch) ? 'dense' : 'sparse');
  } else if (args.is(1, 'getreg')) {
    mergeInto(union.fill(0), sketch);
    reply.value(Array.from(union));
  } else if (args.is(1, 'todense')) {
    draft.load(sketch).makeDense();
    reply.flag(!isDense(sketch));
    if (!isDense(sketch)) db.updateString(args.key(2), draft);
  } else {
    throw refusals.about(args.text(1), (word) => `Unknown PFDEBUG subcommand '${word}'`);
  }
}

function selfTest({ reply }: NodeCall): void {
  const [sparse, dense] = [draft.load(undefined), new Draft().load(undefined)];
  dense.makeDense();
  for (let count = 1; count <= SELF_TEST_ELEMENTS; count++) {
    patch.view.setFloat64(0, count);
    const observation = observationOf(new Slice(patch, 0, 8));
    for (const each of [sparse, dense]) each.raise(indexOf(observation), rankOf(observation), DENSE_BYTES);
    if (!Number.isInteger(Math.log10(count))) continue;
    const [one, other] = [estimateOf(sparse), estimateOf(dense)];
    if (one !== other || Math.abs(one - count) > SELF_TEST_ERROR * count)
      throw new Refusal(`TESTFAILED ${count} elements were estimated as ${one} and ${other}`);
  }
  reply.ok();
}

export const hyperloglogHandlers: NodeHandlers<typeof HYPERLOGLOG_COMMANDS> = {
  pfdebug: inspect,
  pfselftest: selfTest,

  pfadd(call) {
    const key = call.args.key(1);
    const sketch = sketchOf(call.db.string(key));
    const hasChanged =
      sketch && isDense(sketch) && call.args.count <= PATCHED_ARGUMENTS
        ? addInPlace(call, key, sketch)
        : addInDraft(call, key, sketch);
    if (hasChanged) call.db.notify(Notice.string, 'pfadd', key);
    call.reply.flag(hasChanged);
  },

  pfcount(call) {
    const { args, db, reply, node } = call;
    if (args.count > 2) {
      unite(call);
      reply.integer(estimateOfRegisters(union));
      return;
    }
    const sketch = sketchOf(db.readString(args.key(1)));
    if (sketch === undefined || !isStale(sketch)) {
      reply.integer(sketch ? cachedCountOf(sketch) : 0);
      return;
    }
    const count = estimateOf(sketch);
    reply.integer(count);
    // Caching the count is a write, which only a master that is free to make its own may do.
    if (!node.keyspace.deletesExpired) return;
    patch.view.setBigInt64(0, BigInt(count), true);
    db.writeRange(args.key(1), COUNT_AT, new Slice(patch, 0, 8));
  },

  pfmerge(call) {
    const { args, db, reply, node } = call;
    const key = args.key(1);
    const hasDense = unite(call);
    draft.load(db.string(key));
    if (hasDense) draft.makeDense();
    for (let index = 0; index < REGISTER_COUNT; index++)
      if (union[index] > 0) draft.raise(index, union[index], node.settings.hllSparseMaxBytes);
    storeDraft(db, key);
    db.notify(Notice.string, 'pfadd', key);
    reply.ok();
  },
};

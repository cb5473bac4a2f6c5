// The commands on the bits of strings.
import { Block, NO_BYTES, Slice } from '../../../protocol/bytes.ts';
import type { BITMAP_COMMANDS } from '../../../protocol/commands/table.ts';
import { parseInt64 } from '../../../protocol/integer.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import { Notice } from '../../engine/notices.ts';
import { NO_DEADLINE } from '../../engine/record.ts';
import { bitAt, byteOf, combine, countOnes, findBit, NO_BIT } from '../../types/bitmap/bits.ts';
import { endByteOf, type Field, fitToField, type Overflow, patchFor, readField } from '../../types/bitmap/fields.ts';
import type { NodeCall, NodeHandlers } from '../call.ts';

const [HASH_SIGN, SIGNED, UNSIGNED] = Buffer.from('#iu');
const ACTIONS = ['get', 'set', 'incrby'] as const;
/** At most what a changed field logs besides its key. */
const PATCH_BYTES = 32;
const EXACT_BITS = 53;
const oneByte = new Slice(Block.allocate(1), 0, 1);

interface FieldStep extends Field {
  readonly action: 'get' | 'set' | 'incrby';
  readonly number: bigint;
  readonly overflow: Overflow;
}

/** Given a field's width, `#n` is the nth such field. */
function positionAt({ args, node }: NodeCall, index: number, bits = 0): number {
  const text = args.bytes(index);
  const isCounted = bits > 0 && text.length > 0 && text.block.bytes[text.start] === HASH_SIGN;
  const position = isCounted ? bits * Number(parseInt64(text.part(1, text.length))) : Number(parseInt64(text));
  if (position >= 0 && byteOf(position) < node.settings.protoMaxBulkLen) return position;
  throw refusals.because('bit offset is not an integer or out of range');
}

/** Reads `[start [end [BYTE|BIT]]]`, and gives the way to turn that into positions once the string is known. */
function rangeAt({ args }: NodeCall, index: number): (length: number) => [from: number, to: number] {
  if (args.count > index + 3) throw refusals.syntax;
  const start = args.count > index ? args.integer(index) : 0;
  const unitBits = args.count < index + 3 || args.is(index + 2, 'byte') ? 8 : 1;
  if (unitBits === 1 && !args.is(index + 2, 'bit')) throw refusals.syntax;
  const end = args.count > index + 1 ? args.integer(index + 1) : -1;
  return (length) => {
    const units = (8 * length) / unitBits;
    const place = (given: number): number => Math.max(0, given < 0 ? units + given : given);
    return [unitBits * place(start), unitBits * Math.min(place(end) + 1, units)];
  };
}

function fieldAt(call: NodeCall, index: number): Field {
  const text = call.args.bytes(index);
  const sign = text.block.bytes[text.start];
  const bits = text.length > 1 ? Number(parseInt64(text.part(1, text.length))) : 0;
  const isSigned = sign === SIGNED;
  if ((isSigned || sign === UNSIGNED) && bits > 0 && bits <= (isSigned ? 64 : 63))
    return { bits, isSigned, position: positionAt(call, index + 1, bits) };
  throw refusals.because(
    'Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.',
  );
}

function readFieldSteps(call: NodeCall): FieldStep[] {
  const { args } = call;
  const steps: FieldStep[] = [];
  let overflow: Overflow | undefined = 'wrap';
  for (let at = 2; at < args.count; ) {
    if (args.is(at, 'overflow')) {
      overflow = (['wrap', 'sat', 'fail'] as const).find((word) => args.is(at + 1, word));
      if (!overflow) throw refusals.because('Invalid OVERFLOW type specified');
      at += 2;
      continue;
    }
    const action = ACTIONS.find((word) => args.is(at, word));
    const next = at + (action === 'get' ? 3 : 4);
    if (!action || next > args.count) throw refusals.syntax;
    const { bits, isSigned, position } = fieldAt(call, at + 1);
    steps.push({
      bits,
      isSigned,
      position,
      action,
      overflow,
      number: action === 'get' ? 0n : BigInt(args.int64(at + 3)),
    });
    at = next;
  }
  return steps;
}

function bitfield(call: NodeCall, mayWrite: boolean): void {
  const { args, db, reply, node } = call;
  const steps = readFieldSteps(call);
  const length = steps.reduce((most, step) => (step.action === 'get' ? most : Math.max(most, endByteOf(step))), 0);
  if (length > 0 && !mayWrite) throw refusals.because('BITFIELD_RO only supports the GET subcommand');
  if (length > node.settings.protoMaxBulkLen) throw refusals.stringTooLong;
  const key = args.key(1);
  if (length > 0) node.keyspace.journal.requireRoom(steps.length * (key.end - key.start + PATCH_BYTES));
  let value = (length > 0 ? db.string(key) : db.readString(key)) ?? NO_BYTES;
  const write = (offset: number, bytes: Slice): void => {
    db.writeRange(key, offset, bytes);
    if (offset + bytes.length > value.length) value = db.string(key) as Slice;
  };
  const grows = length > value.length;
  let hasChanged = false;
  reply.array(steps.length);
  for (const step of steps) {
    const old = readField(value, step);
    // To an unsigned field, a negative number that is set outright is a huge one.
    const given = step.isSigned || step.number >= 0n ? step.number : BigInt.asUintN(64, step.number);
    const next =
      step.action === 'get' ? old : fitToField(step, step.action === 'set' ? given : old + step.number, step.overflow);
    if (next === undefined) {
      reply.null();
      continue;
    }
    const answer = step.action === 'set' ? old : next;
    reply.integer(step.bits <= EXACT_BITS ? Number(answer) : answer);
    if (next !== old) write(byteOf(step.position), patchFor(step, old, next));
    hasChanged ||= next !== old || (grows && step.action !== 'get');
  }
  if (length > value.length) write(length, NO_BYTES);
  if (hasChanged) db.notify(Notice.string, 'setbit', key);
}

export const bitmapHandlers: NodeHandlers<typeof BITMAP_COMMANDS> = {
  setbit(call) {
    const { args, db, reply } = call;
    const position = positionAt(call, 2);
    const bit = parseInt64(args.bytes(3));
    if (bit !== 0 && bit !== 1) throw refusals.because('bit is not an integer or out of range');
    const key = args.key(1);
    const value = db.string(key) ?? NO_BYTES;
    const [offset, old] = [byteOf(position), bitAt(value, position)];
    reply.integer(old);
    if (old === bit && offset < value.length) return;
    const byte = offset < value.length ? value.block.bytes[value.start + offset] : 0;
    oneByte.block.bytes[0] = byte ^ ((old ^ bit) << (7 - (position & 7)));
    db.writeRange(key, offset, oneByte);
    db.notify(Notice.string, 'setbit', key);
  },

  getbit(call) {
    const position = positionAt(call, 2);
    call.reply.integer(bitAt(call.db.readString(call.args.key(1)) ?? NO_BYTES, position));
  },

  bitcount(call) {
    const { args, db, reply } = call;
    const range = rangeAt(call, 2);
    const value = db.readString(args.key(1)) ?? NO_BYTES;
    const isBackwards = args.count > 3 && args.int64(2) < 0 && args.int64(2) > args.int64(3);
    reply.integer(isBackwards ? 0 : countOnes(value, ...range(value.length)));
  },

  bitpos(call) {
    const { args, db, reply } = call;
    const bit = args.integer(2);
    if (bit !== 0 && bit !== 1) throw refusals.because('The bit argument must be 1 or 0.');
    const range = rangeAt(call, 3);
    const value = db.readString(args.key(1));
    if (value === undefined) {
      reply.integer(bit === 0 ? 0 : NO_BIT);
      return;
    }
    const [from, to] = range(value.length);
    const found = findBit(value, bit, from, to);
    // Unless an end was given, the string counts as going on with zeros.
    reply.integer(found === NO_BIT && bit === 0 && args.count < 5 && from < to ? to : found);
  },

  bitop({ args, db, reply, node }) {
    const operation = (['and', 'or', 'xor', 'not'] as const).find((word) => args.is(1, word));
    if (!operation) throw refusals.syntax;
    if (operation === 'not' && args.count !== 4)
      throw refusals.because('BITOP NOT must be called with a single source key.');
    const sources = Array.from({ length: args.count - 3 }, (_, at) => db.readString(args.key(3 + at)) ?? NO_BYTES);
    const result = combine(operation, sources);
    const key = args.key(2);
    node.keyspace.journal.requireRoom(result.length);
    if (result.length > 0) {
      db.setString(key, result, NO_DEADLINE);
      db.notify(Notice.string, 'set', key);
    } else if (db.delete(key)) {
      db.notify(Notice.generic, 'del', key);
    }
    reply.integer(result.length);
  },

  bitfield: (call) => bitfield(call, true),
  bitfield_ro: (call) => bitfield(call, false),
};

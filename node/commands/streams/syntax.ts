// The arguments and refusals that the stream commands share.
import { Slice } from '../../../protocol/bytes.ts';
import { parseInt64 } from '../../../protocol/integer.ts';
import type { Arguments } from '../../../protocol/resp/arguments.ts';
import { type Refusal, refusals } from '../../../protocol/resp/errors.ts';
import { GREATEST_ID, parseIdNumber, StreamId, ZERO_ID } from '../../types/stream/id.ts';

const LONGEST_ID_ARGUMENT = 127;
const GREATEST_SEQUENCE = GREATEST_ID.exactSequence;
const [DASH, STAR, PARENTHESIS] = Buffer.from('-*(');

export const INVALID_ID = refusals.because('Invalid stream ID specified as stream command argument');

export function subcommandSyntax(args: Arguments): Refusal {
  const help = `Try ${args.text(0).toUpperCase()} HELP.`;
  return refusals.because(`unknown subcommand or wrong number of arguments for '${args.text(1)}'. ${help}`);
}

/** `ms-sequence`, or `ms` alone. Redis reads it as a C string, so a zero byte ends it. */
export function parseId(text: Slice, missingSequence: number | bigint = 0): StreamId | undefined {
  const { block, start } = text;
  if (text.length > LONGEST_ID_ARGUMENT) return undefined;
  let dashAt = -1;
  let end = start;
  for (; end < text.end && block.bytes[end] !== 0; end++) if (dashAt < 0 && block.bytes[end] === DASH) dashAt = end;
  const ms = parseIdNumber(new Slice(block, start, dashAt < 0 ? end : dashAt));
  const sequence = dashAt < 0 ? missingSequence : parseIdNumber(new Slice(block, dashAt + 1, end));
  return ms === undefined || sequence === undefined ? undefined : StreamId.of(ms, sequence);
}

/** The ID of `ms-*`, with a sequence of zero. */
export function parseOpenId(text: Slice): StreamId | undefined {
  const { block, start, end, length } = text;
  if (length < 3 || length > LONGEST_ID_ARGUMENT) return undefined;
  if (block.bytes[end - 1] !== STAR || block.bytes[end - 2] !== DASH || block.bytes[start] === DASH) return undefined;
  const ms = parseIdNumber(text.part(0, length - 2));
  return ms === undefined ? undefined : StreamId.of(ms, 0);
}

function valid(id: StreamId | undefined): StreamId {
  if (id === undefined) throw INVALID_ID;
  return id;
}

export function idAt(args: Arguments, index: number): StreamId {
  return valid(parseId(args.bytes(index)));
}

/** All the arguments from this one on. */
export function idsFrom(args: Arguments, first: number): StreamId[] {
  const ids: StreamId[] = [];
  for (let index = first; index < args.count; index++) ids.push(idAt(args, index));
  return ids;
}

/** It may also be `-` or `+`. */
export function idOrExtremeAt(args: Arguments, index: number, missingSequence: number | bigint = 0): StreamId {
  if (args.is(index, '-')) return ZERO_ID;
  return args.is(index, '+') ? GREATEST_ID : valid(parseId(args.bytes(index), missingSequence));
}

/** The first or last ID within a range, whose bound `(` excludes. */
export function boundAt(args: Arguments, index: number, side: 'start' | 'end'): StreamId {
  const text = args.bytes(index);
  const missingSequence = side === 'start' ? 0 : GREATEST_SEQUENCE;
  if (text.length < 2 || text.block.bytes[text.start] !== PARENTHESIS)
    return idOrExtremeAt(args, index, missingSequence);
  const excluded = valid(parseId(text.part(1, text.length), missingSequence));
  const bound = side === 'start' ? excluded.next() : excluded.previous();
  if (bound === undefined) throw refusals.because(`invalid ${side} ID for the interval`);
  return bound;
}

/** An integer that has a complaint of its own. */
export function integerAt(args: Arguments, index: number, complaint: string): number {
  const value = parseInt64(args.bytes(index));
  if (value === undefined) throw refusals.because(complaint);
  return Number(value);
}

/** Counters are kept as doubles. */
export function requireExactCounter(value: number, option: string): void {
  if (value > Number.MAX_SAFE_INTEGER) throw refusals.because(`${option} must be less than 2^53`);
}

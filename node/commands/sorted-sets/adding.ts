// ZADD and its options, which ZINCRBY and GEOADD are special cases of.
import type { Span } from '../../../protocol/bytes.ts';
import { spells } from '../../../protocol/resp/arguments.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import type { SortedSet } from '../../types/sorted-set/sorted-set.ts';
import type { NodeCall } from '../call.ts';
import { announceChange, doubleAt, writeSortedSet } from './access.ts';

/** As bits, in the order of `OPTION_WORDS`. */
export const AddOption = { nx: 1, xx: 2, ch: 4, gt: 8, lt: 16, incr: 32 } as const;
const OPTION_WORDS = Object.keys(AddOption);
const { nx: NX, xx: XX, ch: CH, gt: GT, lt: LT, incr: INCR } = AddOption;

export const hasBoth = (options: number, one: number, other: number): boolean =>
  (options & one) !== 0 && (options & other) !== 0;

/** Zero if there is none. */
function optionNamed({ block, start, end }: Span): number {
  for (let index = 0; index < OPTION_WORDS.length; index++) {
    const word = OPTION_WORDS[index];
    if (word.length === end - start && spells(block.bytes, start, word)) return 1 << index;
  }
  return 0;
}

/** The options that follow the key, and where they end. */
export function readAddOptions({ args }: NodeCall, allowed: number): { options: number; end: number } {
  let options = 0;
  let end = 2;
  for (; end < args.count; end++) {
    const option = optionNamed(args.bytes(end)) & allowed;
    if (option === 0) break;
    options |= option;
  }
  return { options, end };
}

function permits(options: number, previous: number, score: number): boolean {
  if (Number.isNaN(previous)) return (options & XX) === 0;
  return !(options & NX || (options & GT && score <= previous) || (options & LT && score >= previous));
}

/** Each member is the last of a group of arguments, and these groups end the command. */
export function addMembers(call: NodeCall, options: number, scores: readonly number[], groupLength: number): void {
  const { args, reply } = call;
  const set = writeSortedSet(call, args.key(1));
  if (set.entry.exists || (options & XX) === 0) set.expect(scores.length);
  let added = 0;
  let changed = 0;
  for (let index = 0; index < scores.length; index++) {
    const member = args.bytes(args.count - 1 - (scores.length - 1 - index) * groupLength);
    const score = scores[index];
    if (options & ~CH && !permits(options, set.members.scoreOf(member), score)) continue;
    const previous = set.add(member, score);
    if (Number.isNaN(previous)) added++;
    if (previous !== score) changed++;
  }
  if (changed > 0) announceChange(call, set, 'zadd');
  reply.integer(options & CH ? changed : added);
}

function increase(call: NodeCall, set: SortedSet, options: number, member: Span, amount: number): void {
  const previous = set.members.scoreOf(member);
  const score = Number.isNaN(previous) ? amount : previous + amount;
  if (!permits(options, previous, score)) {
    call.reply.null();
    return;
  }
  if (Number.isNaN(score)) throw refusals.because('resulting score is not a number (NaN)');
  if (set.add(member, score) !== score) announceChange(call, set, 'zincr');
  call.reply.double(score);
}

/** Redis reads ZINCRBY as it does ZADD, so an option's name in place of the amount is a syntax error. */
const add = (impliedOptions: number) => (call: NodeCall) => {
  const { args } = call;
  const { options: given, end } = readAddOptions(call, NX | XX | CH | GT | LT | INCR);
  const options = given | impliedOptions;
  if (end === args.count || (args.count - end) % 2 !== 0) throw refusals.syntax;
  if (hasBoth(options, NX, XX)) throw refusals.because('XX and NX options at the same time are not compatible');
  if (hasBoth(options, NX, GT | LT) || hasBoth(options, GT, LT)) {
    throw refusals.because('GT, LT, and/or NX options at the same time are not compatible');
  }
  if (options & INCR && args.count - end > 2)
    throw refusals.because('INCR option supports a single increment-element pair');
  const scores = [doubleAt(call, end)];
  for (let at = end + 2; at < args.count; at += 2) scores.push(doubleAt(call, at));
  if (options & INCR) increase(call, writeSortedSet(call, args.key(1)), options, args.bytes(end + 1), scores[0]);
  else addMembers(call, options, scores, 2);
};

export const addingHandlers = { zadd: add(0), zincrby: add(INCR) };

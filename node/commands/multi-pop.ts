// The arguments that LMPOP and ZMPOP share with their blocking forms: numkeys key [key ...] end [COUNT count].
import { parseInt64 } from '../../protocol/integer.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import type { Key } from '../engine/key.ts';
import type { NodeCall } from './call.ts';

export interface MultiPop<End extends string> {
  readonly keys: readonly Key[];
  readonly end: End;
  readonly count: number;
}

/** For a number that has the same complaint whether it is too small or no integer. */
export function countAt({ args }: NodeCall, index: number, least: number, complaint: string): number {
  const count = parseInt64(args.bytes(index));
  if (count === undefined || count < least) throw refusals.because(complaint);
  return Number(count);
}

/** Which of two words, given in lower case, the argument is. */
export function endAt<End extends string>({ args }: NodeCall, index: number, ends: readonly [End, End]): End {
  if (args.is(index, ends[0])) return ends[0];
  if (args.is(index, ends[1])) return ends[1];
  throw refusals.syntax;
}

/** The arguments from `first` up to, but not including, `end`. */
export function keysBetween({ args }: NodeCall, first: number, end: number): Key[] {
  const keys: Key[] = [];
  for (let at = first; at < end; at++) keys.push(args.key(at));
  return keys;
}

/** A blocking form reads its timeout after this. */
export function readMultiPop<End extends string>(
  call: NodeCall,
  keyCountAt: number,
  ends: readonly [End, End],
): MultiPop<End> {
  const { args } = call;
  const keysEnd = keyCountAt + 1 + countAt(call, keyCountAt, 1, 'numkeys should be greater than 0');
  const end = endAt(call, keysEnd, ends);
  const hasCount = args.count > keysEnd + 1;
  if (hasCount && !args.is(keysEnd + 1, 'count')) throw refusals.syntax;
  const count = hasCount ? countAt(call, keysEnd + 2, 1, 'count should be greater than 0') : 1;
  if (args.count > keysEnd + 3) throw refusals.syntax;
  return { keys: keysBetween(call, keyCountAt + 1, keysEnd), end, count };
}

// ZUNION, ZINTER and ZDIFF, and the forms of them that store or count.
import { refusals } from '../../../protocol/resp/errors.ts';
import type { Key } from '../../engine/key.ts';
import { SET } from '../../engine/record.ts';
import { MemberSet } from '../../types/set/member-set.ts';
import {
  AGGREGATES,
  type Aggregate,
  differenceOf,
  intersectionOf,
  type Operand,
  plainOperand,
  sortedOperand,
  unionOf,
  visitShared,
} from '../../types/sorted-set/algebra.ts';
import type { IndexedMembers } from '../../types/sorted-set/indexed-members.ts';
import type { NodeCall } from '../call.ts';
import { countAt, keysBetween } from '../multi-pop.ts';
import { answerRanks, doubleAt, layoutFor, readMembers, storeMembers } from './access.ts';

type Option = 'weights' | 'aggregate' | 'withscores' | 'limit';
type Combine = (operands: readonly Operand[], aggregate: Aggregate) => IndexedMembers;

const SCORING: readonly Option[] = ['weights', 'aggregate'];

interface Combination {
  readonly operands: readonly Operand[];
  aggregate: Aggregate;
  withScores: boolean;
  /** Zero for none. */
  limit: number;
}

function operandOf(call: NodeCall, key: Key): Operand {
  const { db } = call;
  return db.inspect(key)?.type === SET
    ? plainOperand(new MemberSet(db.read(key, SET)))
    : sortedOperand(readMembers(call, key));
}

function aggregateAt({ args }: NodeCall, index: number): Aggregate {
  for (const [name, aggregate] of Object.entries(AGGREGATES)) if (args.is(index, name)) return aggregate;
  throw refusals.syntax;
}

function readCombination(call: NodeCall, keyCountAt: number, allowed: readonly Option[]): Combination {
  const { args } = call;
  const keyCount = args.integer(keyCountAt);
  if (keyCount < 1)
    throw refusals.because(`at least 1 input key is needed for '${args.text(0).toLowerCase()}' command`);
  const keysEnd = keyCountAt + 1 + keyCount;
  if (keysEnd > args.count) throw refusals.syntax;
  const operands = keysBetween(call, keyCountAt + 1, keysEnd).map((key) => operandOf(call, key));
  const combination = { operands, aggregate: AGGREGATES.sum, withScores: false, limit: 0 };
  for (let at = keysEnd; at < args.count; at++) {
    const option = allowed.find((word) => args.is(at, word));
    if (option === 'withscores') combination.withScores = true;
    else if (option === 'aggregate') combination.aggregate = aggregateAt(call, ++at);
    else if (option === 'limit') combination.limit = countAt(call, ++at, 0, "LIMIT can't be negative");
    else if (option === undefined || at + keyCount >= args.count) throw refusals.syntax;
    else for (const operand of operands) operand.weight = doubleAt(call, ++at, 'weight value is not a float');
  }
  return combination;
}

const answering = (combine: Combine, allowed: readonly Option[]) => (call: NodeCall) => {
  const { operands, aggregate, withScores } = readCombination(call, 1, allowed);
  const result = combine(operands, aggregate);
  answerRanks(call.reply, result, { first: 0, count: result.size }, false, layoutFor(call.reply, withScores));
};

const storing = (combine: Combine, allowed: readonly Option[], event: string) => (call: NodeCall) => {
  const { operands, aggregate } = readCombination(call, 2, allowed);
  storeMembers(call, call.args.key(1), combine(operands, aggregate), event);
};

export const algebraHandlers = {
  zunion: answering(unionOf, [...SCORING, 'withscores']),
  zinter: answering(intersectionOf, [...SCORING, 'withscores']),
  zdiff: answering(differenceOf, ['withscores']),
  zunionstore: storing(unionOf, SCORING, 'zunionstore'),
  zinterstore: storing(intersectionOf, SCORING, 'zinterstore'),
  zdiffstore: storing(differenceOf, [], 'zdiffstore'),

  zintercard(call: NodeCall): void {
    const { operands, aggregate, limit } = readCombination(call, 1, ['limit']);
    let count = 0;
    visitShared(operands, aggregate, () => ++count !== limit);
    call.reply.integer(count);
  },
};

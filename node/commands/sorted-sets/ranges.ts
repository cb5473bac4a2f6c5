// The sorted-set commands that read, count, store or remove a range. Every kind of range comes down to a run of ranks.
import type { Span } from '../../../protocol/bytes.ts';
import { parseLenientDouble } from '../../../protocol/double.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import { IndexedMembers } from '../../types/sorted-set/indexed-members.ts';
import { ANY_SCORE, type Members } from '../../types/sorted-set/members.ts';
import type { NodeCall } from '../call.ts';
import {
  announceChange,
  answerRanks,
  layoutFor,
  type Ranks,
  readMembers,
  storeMembers,
  writeSortedSet,
} from './access.ts';

type RangeKind = 'rank' | 'score' | 'lex';

const [OPEN, CLOSED, PLUS, MINUS] = Buffer.from('([+-');
const NO_RANKS: Ranks = { first: 0, count: 0 };

/** One end of a range. */
interface Bound {
  /** A rank or a score. */
  readonly value: number;
  readonly member: Span | undefined;
  /** Whether the cut comes after what is equal to it. */
  readonly isAfter: boolean;
}

function boundAt({ args }: NodeCall, index: number, kind: RangeKind, isUpper: boolean): Bound {
  if (kind === 'rank') return { value: args.integer(index), member: undefined, isAfter: isUpper };
  const text = args.bytes(index);
  const mark = text.length > 0 ? text.block.bytes[text.start] : 0;
  const isAfter = isUpper !== (mark === OPEN);
  if (kind === 'score') {
    const value = parseLenientDouble(text.part(mark === OPEN ? 1 : 0, text.length));
    if (value === undefined) throw refusals.because('min or max is not a float');
    return { value, member: undefined, isAfter };
  }
  if (mark === OPEN || mark === CLOSED) return { value: ANY_SCORE, member: text.part(1, text.length), isAfter };
  if (text.length !== 1 || (mark !== PLUS && mark !== MINUS))
    throw refusals.because('min or max not valid string range item');
  return { value: ANY_SCORE, member: undefined, isAfter: mark === PLUS };
}

/** How many members lie before the bound. */
function cutAt(members: Members, kind: RangeKind, { value, member, isAfter }: Bound): number {
  if (kind !== 'rank') return members.countBefore(value, member, isAfter);
  const rank = value < 0 ? members.size + value : value;
  return Math.max(0, Math.min(isAfter ? rank + 1 : rank, members.size));
}

function ranksBetween(members: Members, kind: RangeKind, lower: Bound, upper: Bound): Ranks {
  const first = cutAt(members, kind, lower);
  return { first, count: Math.max(0, cutAt(members, kind, upper) - first) };
}

/** ZRANGE's arguments from the key on. Its older kin have the kind and the direction in their names. */
class RangeQuery {
  readonly members: Members;
  readonly ranks: Ranks;
  readonly isReverse: boolean;
  readonly withScores: boolean = false;

  constructor(call: NodeCall, keyAt: number, namedKind?: RangeKind, namedReverse?: boolean) {
    const { args } = call;
    let kind = namedKind;
    let isReverse = namedReverse;
    let offset = 0;
    let limit = -1;
    for (let at = keyAt + 3; at < args.count; at++) {
      if (keyAt === 1 && args.is(at, 'withscores')) this.withScores = true;
      else if (isReverse === undefined && args.is(at, 'rev')) isReverse = true;
      else if (kind === undefined && args.is(at, 'byscore')) kind = 'score';
      else if (kind === undefined && args.is(at, 'bylex')) kind = 'lex';
      else if (args.is(at, 'limit') && at + 2 < args.count) {
        offset = args.integer(++at);
        limit = args.integer(++at);
      } else throw refusals.syntax;
    }
    kind ??= 'rank';
    this.isReverse = isReverse ?? false;
    if (kind === 'rank' && limit !== -1) {
      throw refusals.because('syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX');
    }
    if (kind === 'lex' && this.withScores)
      throw refusals.because('syntax error, WITHSCORES not supported in combination with BYLEX');

    const isUpperFirst = this.isReverse && kind !== 'rank';
    const lower = boundAt(call, keyAt + (isUpperFirst ? 2 : 1), kind, false);
    const upper = boundAt(call, keyAt + (isUpperFirst ? 1 : 2), kind, true);
    this.members = readMembers(call, args.key(keyAt));
    const ranks = ranksBetween(this.members, kind, lower, upper);
    this.ranks = kind === 'rank' ? this.#turned(ranks) : this.#limited(ranks, offset, limit);
  }

  /** Reversed ranks count from the highest. */
  #turned({ first, count }: Ranks): Ranks {
    return { first: this.isReverse ? this.members.size - first - count : first, count };
  }

  #limited({ first, count }: Ranks, offset: number, limit: number): Ranks {
    if (offset < 0 || offset >= count) return NO_RANKS;
    const kept = limit < 0 ? count - offset : Math.min(limit, count - offset);
    return { first: this.isReverse ? first + count - offset - kept : first + offset, count: kept };
  }
}

const range = (kind?: RangeKind, namedReverse?: boolean) => (call: NodeCall) => {
  const { members, ranks, isReverse, withScores } = new RangeQuery(call, 1, kind, namedReverse);
  answerRanks(call.reply, members, ranks, isReverse, layoutFor(call.reply, withScores));
};

const countRange = (kind: RangeKind) => (call: NodeCall) => {
  const lower = boundAt(call, 2, kind, false);
  const upper = boundAt(call, 3, kind, true);
  call.reply.integer(ranksBetween(readMembers(call, call.args.key(1)), kind, lower, upper).count);
};

const removeRange = (kind: RangeKind, event: string) => (call: NodeCall) => {
  const lower = boundAt(call, 2, kind, false);
  const upper = boundAt(call, 3, kind, true);
  const set = writeSortedSet(call, call.args.key(1));
  const { first, count } = ranksBetween(set.members, kind, lower, upper);
  if (count > 0) {
    set.removeRanks(first, count);
    announceChange(call, set, event);
  }
  call.reply.integer(count);
};

export const rangeHandlers = {
  zrange: range(),
  zrevrange: range('rank', true),
  zrangebyscore: range('score', false),
  zrevrangebyscore: range('score', true),
  zrangebylex: range('lex', false),
  zrevrangebylex: range('lex', true),
  zcount: countRange('score'),
  zlexcount: countRange('lex'),
  zremrangebyrank: removeRange('rank', 'zremrangebyrank'),
  zremrangebyscore: removeRange('score', 'zremrangebyscore'),
  zremrangebylex: removeRange('lex', 'zremrangebylex'),

  zrangestore(call: NodeCall): void {
    const { members, ranks } = new RangeQuery(call, 2);
    storeMembers(call, call.args.key(1), IndexedMembers.copyOf(members, ranks.first, ranks.count), 'zrangestore');
  },
};

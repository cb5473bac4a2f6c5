// Unions, intersections and differences of sorted sets, and of plain sets, whose members all score one.
import type { Span } from '../../../protocol/bytes.ts';
import { NO_POSITION } from '../positions.ts';
import type { MemberSet } from '../set/member-set.ts';
import { IndexedMembers } from './indexed-members.ts';
import type { Members } from './members.ts';

export interface Operand {
  readonly size: number;
  weight: number;
  /** NaN if it is no member. */
  scoreOf(member: Span): number;
  /** Stops when `visit` returns false. */
  visitWhile(visit: (member: Span, score: number) => boolean): void;
}

export type Aggregate = (total: number, score: number) => number;

/** Infinity times zero, and infinities that cancel, count as zero. */
const orZero = (score: number): number => (Number.isNaN(score) ? 0 : score);

export const AGGREGATES: Readonly<Record<'sum' | 'min' | 'max', Aggregate>> = {
  sum: (total, score) => orZero(total + score),
  // biome-ignore-start lint/complexity/useMathMinMax: as in Redis, NaN and a zero of the other sign leave the total alone
  min: (total, score) => (score < total ? score : total),
  max: (total, score) => (score > total ? score : total),
  // biome-ignore-end lint/complexity/useMathMinMax: only these two
};

export function sortedOperand(members: Members): Operand {
  const { size } = members;
  return {
    size,
    weight: 1,
    scoreOf: (member) => members.scoreOf(member),
    visitWhile(visit) {
      let rank = 0;
      while (rank < size && visit(members.memberAt(rank), members.scoreAt(rank))) rank++;
    },
  };
}

export function plainOperand(set: MemberSet): Operand {
  return {
    size: set.size,
    weight: 1,
    scoreOf: (member) => (set.has(member) ? 1 : Number.NaN),
    visitWhile(visit) {
      let position = set.after(NO_POSITION);
      while (position !== NO_POSITION && visit(set.memberAt(position), 1)) position = set.after(position);
    },
  };
}

/** This is also the order in which Redis adds scores, on which a sum's last digit depends. */
const smallestFirst = (operands: readonly Operand[]): Operand[] =>
  operands.toSorted((one, other) => one.size - other.size);

export function unionOf(operands: readonly Operand[], aggregate: Aggregate): IndexedMembers {
  const result = new IndexedMembers();
  for (const { weight, visitWhile } of smallestFirst(operands)) {
    visitWhile((member, score) => {
      const total = result.scoreOf(member);
      const weighed = orZero(weight * score);
      // `put` would take a zero of the other sign for no change.
      if (Object.is(total, -0)) result.remove(member);
      result.put(member, Number.isNaN(total) ? weighed : aggregate(total, weighed));
      return true;
    });
  }
  return result;
}

/** Stops when `visit` returns false. */
export function visitShared(
  operands: readonly Operand[],
  aggregate: Aggregate,
  visit: (member: Span, score: number) => boolean,
): void {
  const sorted = smallestFirst(operands);
  sorted[0].visitWhile((member, firstScore) => {
    let total = orZero(sorted[0].weight * firstScore);
    for (let index = 1; index < sorted.length; index++) {
      const score = sorted[index].scoreOf(member);
      if (Number.isNaN(score)) return true;
      total = aggregate(total, sorted[index].weight * score);
    }
    return visit(member, total);
  });
}

export function intersectionOf(operands: readonly Operand[], aggregate: Aggregate): IndexedMembers {
  const result = new IndexedMembers();
  visitShared(operands, aggregate, (member, score) => {
    result.put(member, score);
    return true;
  });
  return result;
}

/** Of the first set and each other, only the smaller is walked. */
export function differenceOf([first, ...others]: readonly Operand[]): IndexedMembers {
  const result = new IndexedMembers();
  const larger = others.filter(({ size }) => size >= first.size);
  first.visitWhile((member, score) => {
    for (const other of larger) if (!Number.isNaN(other.scoreOf(member))) return true;
    result.put(member, score);
    return true;
  });
  for (const other of others.filter(({ size }) => size < first.size)) {
    other.visitWhile((member) => {
      result.remove(member);
      return result.size > 0;
    });
  }
  return result;
}

// What both forms of a sorted set offer. Members are in order of score and then of bytes, and ranks count from zero.
import type { Slice, Span } from '../../../protocol/bytes.ts';
import { NO_POSITION, type Positions, randomBelow } from '../positions.ts';

/** Given for a score, it leaves the order to the members' bytes. */
export const ANY_SCORE = Number.NaN;

export interface Members {
  readonly size: number;
  /** Ranks that follow one another, in either direction, take constant time each. Valid until the next change. */
  memberAt(rank: number): Slice;
  scoreAt(rank: number): number;
  /** Says that up to `MAX_EXPECTED` members from this rank on are about to be read. */
  expect(first: number, count: number): void;
  /** NaN if it is no member. */
  scoreOf(member: Span): number;
  /** How many come before this score and member. With no member, all of that score are equal to it. */
  countBefore(score: number, member: Span | undefined, orEqual: boolean): number;
}

export interface ChangeableMembers extends Members {
  /** Adds a member, or changes its score. Returns what `scoreOf` gave before. */
  put(member: Span, score: number): number;
  remove(member: Span): boolean;
  removeRanks(first: number, count: number): void;
}

export const ranksOf = ({ size }: Members): Positions => ({
  size,
  after: (rank) => (rank + 1 < size ? rank + 1 : NO_POSITION),
  random: () => randomBelow(size),
});

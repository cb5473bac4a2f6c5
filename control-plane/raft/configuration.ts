// Who belongs to the quorum, whose word is enough, and the single steps by which that may change.
import type { Address } from '../../protocol/address.ts';

export interface Member extends Address {
  readonly id: string;
}

export interface Configuration {
  readonly voters: readonly Member[];
  /** They are sent the log and count for nothing, so a newcomer can catch up without weakening the quorum. */
  readonly learners: readonly Member[];
}

/** A configuration, and the index of the entry that made it. */
export interface Membership extends Configuration {
  readonly index: number;
}

export const NO_MEMBERSHIP: Membership = { index: 0, voters: [], learners: [] };

/** Members that agree to something, each with whether it is unsure of its own disk. */
export type Backers = ReadonlyMap<string, boolean>;

export function membersOf({ voters, learners }: Configuration): Member[] {
  return [...voters, ...learners];
}

export function isVoter({ voters }: Configuration, id: string): boolean {
  return voters.some((voter) => voter.id === id);
}

export function majorityOf({ voters }: Configuration): number {
  return Math.floor(voters.length / 2) + 1;
}

/** Two majorities may share only a member that has forgotten the first, so an unsure member counts only if all agree. */
export function isQuorum(configuration: Configuration, backers: Backers): boolean {
  const { voters } = configuration;
  const sureCount = voters.filter(({ id }) => backers.get(id) === false).length;
  return sureCount >= majorityOf(configuration) || (voters.length > 0 && voters.every(({ id }) => backers.has(id)));
}

/** The voters that one of the two has and the other lacks. With at most one, their majorities always overlap. */
export function changedVoters(before: Configuration, after: Configuration): Member[] {
  return [
    ...before.voters.filter(({ id }) => !isVoter(after, id)),
    ...after.voters.filter(({ id }) => !isVoter(before, id)),
  ];
}

export function without({ voters, learners }: Configuration, id: string): Configuration {
  return { voters: voters.filter((each) => each.id !== id), learners: learners.filter((each) => each.id !== id) };
}

export function withLearner(configuration: Configuration, member: Member): Configuration {
  const { voters, learners } = without(configuration, member.id);
  return { voters, learners: [...learners, member] };
}

export function withVoter(configuration: Configuration, member: Member): Configuration {
  const { voters, learners } = without(configuration, member.id);
  return { voters: [...voters, member], learners };
}

export function withAddress({ voters, learners }: Configuration, moved: Member): Configuration {
  const relocate = (member: Member): Member => (member.id === moved.id ? moved : member);
  return { voters: voters.map(relocate), learners: learners.map(relocate) };
}

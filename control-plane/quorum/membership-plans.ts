// The next single step toward the membership that an operator asked for, or the reason why not. Pure.
import { type Address, formatAddress, sameAddress } from '../../protocol/address.ts';
import { problems } from '../problems.ts';
import {
  type Configuration,
  isVoter,
  type Member,
  majorityOf,
  membersOf,
  withLearner,
  without,
  withVoter,
} from '../raft/configuration.ts';

export const MAX_SENTINELS = 7;

/** The quorum as one sentinel sees it. */
export interface Surroundings {
  readonly membership: Configuration;
  readonly applicants: readonly Member[];
  isConnected(id: string): boolean;
}

export interface Addition {
  readonly newcomer: Member;
  readonly replaces: string | undefined;
}

export function requireMember({ membership }: Surroundings, id: string): Member {
  const member = membersOf(membership).find((each) => each.id === id);
  if (!member) throw problems.noSuchSentinel();
  return member;
}

/** A member that is not connected, at the very address of the newcomer, is the newcomer before it lost its disk. */
export function planAddition(quorum: Surroundings, address: Address, replaces: string | undefined): Addition {
  const there = membersOf(quorum.membership).filter((member) => sameAddress(member, address));
  const newcomer =
    quorum.applicants.find((applicant) => sameAddress(applicant, address)) ??
    there.find(({ id }) => quorum.isConnected(id));
  if (!newcomer)
    throw problems.conflict(
      `No sentinel waits at ${formatAddress(address)}. Start one there with an empty directory, and with itself and the members in --peers.`,
    );
  if (replaces === newcomer.id) throw problems.invalid('A sentinel cannot replace itself.');
  // A call that is repeated after it succeeded names a member that has gone.
  if (replaces !== undefined && !there.some(({ id }) => id === newcomer.id)) requireMember(quorum, replaces);
  return { newcomer, replaces: replaces ?? there.find(({ id }) => id !== newcomer.id)?.id };
}

/** Undefined once the addition is complete. */
export function nextOfAddition(quorum: Surroundings, { newcomer, replaces }: Addition): Configuration | undefined {
  const { membership } = quorum;
  const members = membersOf(membership);
  const old = members.find(({ id }) => id === replaces);
  if (!members.some(({ id }) => id === newcomer.id)) {
    if (members.length >= MAX_SENTINELS && !old)
      throw problems.conflict(`A quorum has at most ${MAX_SENTINELS} sentinels; remove one first.`);
    return withLearner(membership, newcomer);
  }
  // A dead voter only raises the majority, so it goes first. A live one stays until its successor votes.
  const isPromoted = isVoter(membership, newcomer.id);
  if (old && (isPromoted || !quorum.isConnected(old.id))) return nextOfRemoval(quorum, old.id);
  return isPromoted ? undefined : withVoter(membership, newcomer);
}

/** Undefined once the member is gone. */
export function nextOfRemoval(quorum: Surroundings, id: string): Configuration | undefined {
  if (!membersOf(quorum.membership).some((member) => member.id === id)) return undefined;
  const rest = without(quorum.membership, id);
  if (rest.voters.length === 0) throw problems.conflict('The last voter cannot be removed.');
  if (rest.voters.filter((voter) => quorum.isConnected(voter.id)).length < majorityOf(rest))
    throw problems.conflict('Too few of the other voters are reachable to make a majority; remove a dead one first.');
  return rest;
}

// Adds, replaces and removes sentinels, and moves the leadership, on an operator's request to any sentinel.
import { parseAddress } from '../../protocol/address.ts';
import type { SentinelAddition } from '../../protocol/rest.ts';
import { problems } from '../problems.ts';
import { type Configuration, isVoter } from '../raft/configuration.ts';
import type { Sentinel } from '../sentinel.ts';
import { insist, requireQuorum } from '../waiting.ts';
import { nextOfAddition, nextOfRemoval, planAddition, requireMember } from './membership-plans.ts';

/** A replacement takes three. The rest allow for other requests that come between them. */
const MAX_STEPS = 12;

export class MembershipOperator {
  readonly #sentinel: Sentinel;

  constructor(sentinel: Sentinel) {
    this.#sentinel = sentinel;
  }

  /** Every step leaves a working quorum, so a call that fails halfway can simply be made again. */
  async add({ address: text, replaces }: SentinelAddition): Promise<void> {
    const { quorum } = this.#sentinel;
    const address = parseAddress(text);
    if (!address) throw problems.invalid('"address" is the host:port that the new sentinel has in its --peers.');
    await requireQuorum(this.#sentinel);
    const addition = planAddition(quorum, address, replaces);
    await this.#stepThrough(() => nextOfAddition(quorum, addition));
  }

  async remove(id: string): Promise<void> {
    const { quorum } = this.#sentinel;
    await requireQuorum(this.#sentinel);
    requireMember(quorum, id);
    await this.#stepThrough(() => nextOfRemoval(quorum, id));
  }

  async moveLeadership(to: string | undefined): Promise<void> {
    const { quorum } = this.#sentinel;
    await requireQuorum(this.#sentinel);
    if (to !== undefined) requireMember(quorum, to);
    const before = quorum.leader;
    const isTarget = (id: string): boolean => (to === undefined ? id !== before : id === to);
    if (!quorum.members.some(({ id }) => isTarget(id) && isVoter(quorum.membership, id) && quorum.isConnected(id)))
      throw problems.conflict(`${to ? 'That sentinel is no' : 'There is no other'} reachable voter.`);
    const hasMoved = (): boolean => quorum.leader !== undefined && isTarget(quorum.leader);
    if (!(await insist(this.#sentinel, () => quorum.handOver(to), hasMoved))) throw problems.undecidedMembership();
  }

  async #stepThrough(plan: () => Configuration | undefined): Promise<void> {
    const { quorum } = this.#sentinel;
    for (let steps = 0; steps < MAX_STEPS; steps++) {
      const next = plan();
      if (!next) return;
      const { index } = quorum.membership;
      const hasMoved = (): boolean => quorum.isRemoved || quorum.membership.index !== index;
      if (!(await insist(this.#sentinel, () => quorum.reconfigure(next), hasMoved))) break;
      // A sentinel hears of its own removal from a peer's greeting, and of nothing after that.
      if (quorum.isRemoved && !isVoter(next, quorum.id)) return;
      if (quorum.isRemoved) break;
    }
    throw problems.undecidedMembership();
  }
}

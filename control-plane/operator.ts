// Carries out operators' requests on any sentinel: plans each on the latest topology, and waits for the quorum.
import { setTimeout as sleep } from 'node:timers/promises';
import type { GroupDeclaration, GroupView, ShardView } from '../protocol/rest.ts';
import type { NodeId, Shard } from '../protocol/topology.ts';
import { planDeclaration } from './actions/declaration.ts';
import { planDataLoss, planSwitchover } from './actions/shards.ts';
import type { Evidence } from './health/evidence.ts';
import { problems } from './problems.ts';
import { MembershipOperator } from './quorum/membership-operator.ts';
import { RecoveryOperator } from './recovery/recovery-operator.ts';
import { type DeclaredGroup, requireGroup, requireShard } from './requests.ts';
import type { Sentinel } from './sentinel.ts';
import type { Change } from './topology/changes.ts';
import { shardView } from './views.ts';
import { COMMIT_WAIT_MS, commit, requireQuorum, until } from './waiting.ts';

const MAX_PLANS = 50;
const MAX_REQUESTS = 256;

export class Operator {
  readonly membership: MembershipOperator;
  readonly recovery: RecoveryOperator;
  readonly #sentinel: Sentinel;
  #requestCount = 0;

  constructor(sentinel: Sentinel) {
    this.#sentinel = sentinel;
    this.membership = new MembershipOperator(sentinel);
    this.recovery = new RecoveryOperator(sentinel);
  }

  group(name: string): GroupView {
    return this.#sentinel.groupView(requireGroup(this.#sentinel.supervisor.topology, name));
  }

  async declare(name: string, declaration: GroupDeclaration): Promise<GroupView> {
    await this.#carryOut(() => planDeclaration(this.#sentinel.supervisor.topology, name, declaration));
    return this.group(name);
  }

  async switchOver(name: string, shardId: number, to: NodeId | undefined): Promise<ShardView> {
    const { supervisor } = this.#sentinel;
    let epoch: number | undefined;
    const change = await this.#carryOut(() => {
      const [group, shard] = this.#locate(name, shardId);
      // Several requests at once mean one switchover, not one after another.
      epoch ??= shard.epoch;
      if (shard.epoch !== epoch) throw problems.conflict('The master changed meanwhile.');
      return planSwitchover(group, shard, to, supervisor);
    });
    const target = change?.shard.switchoverTo;
    if (target) {
      await until(this.#sentinel, () => this.#locate(name, shardId)[1].switchoverTo !== target, COMMIT_WAIT_MS);
      const [, shard] = this.#locate(name, shardId);
      if (shard.switchoverTo === target) throw problems.undecided();
      if (shard.master !== target)
        throw problems.conflict('The switchover was given up, as a node did not answer in time.');
    }
    return shardView(...this.#locate(name, shardId), supervisor);
  }

  async acceptDataLoss(name: string, shardId: number, to: NodeId | undefined): Promise<ShardView> {
    const { supervisor } = this.#sentinel;
    await this.#carryOut(() => planDataLoss(...this.#locate(name, shardId), to, supervisor));
    return shardView(...this.#locate(name, shardId), supervisor);
  }

  async change(
    name: string,
    plan: (group: DeclaredGroup, evidence: Evidence) => Change | undefined,
  ): Promise<GroupView> {
    const { supervisor } = this.#sentinel;
    await this.#carryOut(() => plan(requireGroup(supervisor.topology, name), supervisor));
    return this.group(name);
  }

  #locate(name: string, shardId: number): [DeclaredGroup, Shard] {
    const group = requireGroup(this.#sentinel.supervisor.topology, name);
    return [group, requireShard(group, shardId)];
  }

  async #carryOut<Planned extends Change>(plan: () => Planned | undefined): Promise<Planned | undefined> {
    if (this.#requestCount >= MAX_REQUESTS) throw problems.tooMany(`At most ${MAX_REQUESTS} changes may wait at once.`);
    this.#requestCount++;
    try {
      await requireQuorum(this.#sentinel);
      for (let plans = 0; plans < MAX_PLANS; plans++) {
        const change = plan();
        if (change && this.#sentinel.isRebuilding(change.group)) throw problems.rebuilding(change.group);
        const tookEffect = change === undefined || (await commit(this.#sentinel, { change }));
        if (tookEffect === undefined) throw problems.undecided();
        if (tookEffect) return change;
        await sleep(plans);
      }
      throw problems.conflict('The group keeps changing; try again.');
    } finally {
      this.#requestCount--;
    }
  }
}

// Carries out operators' requests on any sentinel: plans each on the latest topology, and waits for the quorum.
import { setTimeout as sleep } from 'node:timers/promises';
import type { GroupDeclaration, GroupView, ShardView } from '../protocol/rest.ts';
import type { NodeId, Shard } from '../protocol/topology.ts';
import { newIdentifier } from '../runtime/identifier.ts';
import { problems } from './problems.ts';
import {
  type DeclaredGroup,
  planDataLoss,
  planDeclaration,
  planRemoval,
  planSwitchover,
  requireGroup,
  requireShard,
} from './requests.ts';
import type { Sentinel } from './sentinel.ts';
import type { Change } from './topology/changes.ts';
import { groupView, shardView } from './views.ts';

/** Long enough for the quorum to elect a leader. */
const LEADER_WAIT_MS = 1500;
const COMMIT_WAIT_MS = 3000;
const RETRY_MS = 250;
const MAX_PLANS = 50;
const MAX_REQUESTS = 256;

export class Operator {
  readonly #sentinel: Sentinel;
  #requestCount = 0;

  constructor(sentinel: Sentinel) {
    this.#sentinel = sentinel;
  }

  group(name: string): GroupView {
    const { supervisor } = this.#sentinel;
    return groupView(requireGroup(supervisor.topology, name), supervisor);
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
      await this.#until(() => this.#locate(name, shardId)[1].switchoverTo !== target, COMMIT_WAIT_MS);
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

  async removeNode(name: string, id: NodeId): Promise<GroupView> {
    const { supervisor } = this.#sentinel;
    await this.#carryOut(() => planRemoval(requireGroup(supervisor.topology, name), id, supervisor));
    return this.group(name);
  }

  #locate(name: string, shardId: number): [DeclaredGroup, Shard] {
    const group = requireGroup(this.#sentinel.supervisor.topology, name);
    return [group, requireShard(group, shardId)];
  }

  /** The barrier keeps a sentinel that lags from refusing, or agreeing, on the strength of an old topology. */
  async #carryOut<Planned extends Change>(plan: () => Planned | undefined): Promise<Planned | undefined> {
    if (this.#requestCount >= MAX_REQUESTS) throw problems.tooMany(`At most ${MAX_REQUESTS} changes may wait at once.`);
    this.#requestCount++;
    try {
      if (!(await this.#until(() => this.#sentinel.quorum.leader !== undefined, LEADER_WAIT_MS)))
        throw problems.noQuorum();
      if ((await this.#commit(undefined)) === undefined) throw problems.noQuorum();
      for (let plans = 0; plans < MAX_PLANS; plans++) {
        const change = plan();
        const tookEffect = change === undefined || (await this.#commit(change));
        if (tookEffect === undefined) throw problems.undecided();
        if (tookEffect) return change;
        await sleep(plans);
      }
      throw problems.conflict('The group keeps changing; try again.');
    } finally {
      this.#requestCount--;
    }
  }

  /** Whether the change took effect; undefined if its fate is unknown. The first copy to commit decides. */
  async #commit(change: Change | undefined): Promise<boolean | undefined> {
    const { quorum, events } = this.#sentinel;
    const id = newIdentifier();
    let outcome: boolean | undefined;
    const hear = (decided: string, tookEffect: boolean): void => {
      if (decided === id) outcome ??= tookEffect;
    };
    events.on('decided', hear);
    for (let waitedMs = 0; outcome === undefined && waitedMs < COMMIT_WAIT_MS; waitedMs += RETRY_MS) {
      quorum.propose({ id, change });
      await this.#until(() => outcome !== undefined, RETRY_MS);
    }
    events.off('decided', hear);
    return outcome;
  }

  /** Resolves with whether the condition came true in time. */
  async #until(condition: () => boolean, limitMs: number): Promise<boolean> {
    const { events } = this.#sentinel;
    const deadline = performance.now() + limitMs;
    // The sentinel steps after every change, and ten times a second without one.
    while (!condition() && performance.now() < deadline)
      await new Promise<void>((resolve) => events.once('stepped', resolve));
    return condition();
  }
}

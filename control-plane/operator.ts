// Carries out operators' requests on any sentinel: plans each on the latest topology, and waits for the quorum.
import { setTimeout as sleep } from 'node:timers/promises';
import type { DeletionView, GroupView, PlanView, ShardView, SlotsQuery, SlotsView } from '../protocol/rest.ts';
import { blankGroup, findGroup, type Group, masterMember, type NodeId, type Shard } from '../protocol/topology.ts';
import { planPurges } from './actions/deletion.ts';
import { planSwitchover } from './actions/shards.ts';
import { requireSharded } from './actions/slots.ts';
import { LANE_WAIT_MS, Lane } from './lane.ts';
import { Forecast } from './placement/forecast.ts';
import { problems } from './problems.ts';
import { MembershipOperator } from './quorum/membership-operator.ts';
import { RecoveryOperator } from './recovery/recovery-operator.ts';
import { type Action, type DeclaredGroup, placing, requireGroup, requireShard } from './requests.ts';
import { slotsView } from './rest/slots-view.ts';
import type { Sentinel } from './sentinel.ts';
import { type GroupLoads, surveySlots } from './surveying.ts';
import type { Change } from './topology/changes.ts';
import { planView, shardView, spareViews } from './views.ts';
import { COMMIT_WAIT_MS, commit, requireQuorum, until } from './waiting.ts';

const MAX_PLANS = 50;
const MAX_REQUESTS = 256;
const NO_SURVEY: GroupLoads = { loads: [], unanswered: [] };
/** Half of it is rest. */
const FORECAST_MS = 4000;

export class Operator {
  readonly membership: MembershipOperator;
  readonly recovery: RecoveryOperator;
  readonly #sentinel: Sentinel;
  readonly #lane = new Lane();
  /** Those under way, by group. Requests that come meanwhile share them. */
  readonly #surveys = new Map<string, Promise<GroupLoads>>();
  /** Apart, so that readers of statistics cannot keep a change out. */
  readonly #waiting = { changes: 0, reads: 0 };

  constructor(sentinel: Sentinel) {
    this.#sentinel = sentinel;
    this.membership = new MembershipOperator(sentinel);
    this.recovery = new RecoveryOperator(sentinel);
  }

  group(name: string): GroupView {
    return this.#sentinel.groupView(requireGroup(this.#sentinel.supervisor.topology, name));
  }

  slots(name: string, query: SlotsQuery): Promise<SlotsView> {
    const group = (): DeclaredGroup => requireGroup(this.#sentinel.supervisor.topology, name);
    requireSharded(group());
    return this.#count('reads', async (deadline) => {
      const survey = await this.#survey(name);
      return this.#lane.run(deadline, () => this.#lane.step(() => slotsView(group(), survey, query)));
    });
  }

  async perform(name: string, action: Action): Promise<GroupView> {
    await this.#carryOut(name, action);
    return this.group(name);
  }

  /** Refuses what `perform` would refuse, and changes nothing. */
  rehearse(name: string, action: Action): Promise<PlanView> {
    return this.#admit(async (deadline) => {
      const survey = await this.#survey(name);
      return this.#lane.run(deadline, async () => {
        const { forecast } = await this.#foresee(name, action, survey);
        return this.#lane.step(() => planView(forecast));
      });
    });
  }

  async delete(name: string, action: Action, isConfirmed: boolean): Promise<DeletionView> {
    const { supervisor, quorum } = this.#sentinel;
    if (!isConfirmed) await this.#recount(name, action);
    await this.#carryOut(name, action);
    // Best effort: the next deletion proposes whatever is left.
    for (const change of planPurges(supervisor.topology, supervisor)) quorum.propose({ change });
    return { name, spares: spareViews(this.#recordOf(name), supervisor) };
  }

  async switchOver(name: string, shardId: number, to: NodeId | undefined): Promise<ShardView> {
    const { supervisor } = this.#sentinel;
    let epoch: number | undefined;
    const change = await this.#carryOut(name, {
      plan: () => {
        const [group, shard] = this.#locate(name, shardId);
        // Several requests at once mean one switchover, not one after another.
        epoch ??= shard.epoch;
        if (shard.epoch !== epoch) throw problems.conflict('The master changed meanwhile.');
        return planSwitchover(group, shard, to, supervisor);
      },
    });
    const target = change?.type === 'shard' && change.shard.switchoverTo;
    if (target) {
      await until(this.#sentinel, () => this.#locate(name, shardId)[1].switchoverTo !== target, COMMIT_WAIT_MS);
      const [, shard] = this.#locate(name, shardId);
      if (shard.switchoverTo === target) throw problems.undecided();
      if (shard.master !== target)
        throw problems.conflict('The switchover was given up, as a node did not answer in time.');
    }
    return shardView(...this.#locate(name, shardId), supervisor);
  }

  async acceptDataLoss(name: string, shardId: number, action: Action): Promise<ShardView> {
    const { supervisor } = this.#sentinel;
    await this.#carryOut(name, action);
    return shardView(...this.#locate(name, shardId), supervisor);
  }

  /** A master that has confirmed a change made during the call has also told of every key written before the call. */
  async #recount(name: string, deletion: Action): Promise<void> {
    const { supervisor } = this.#sentinel;
    await this.#carryOut(name, {
      plan: (...known) => deletion.plan(...known) && placing(this.#recordOf(name), 'its keys are being counted', {}),
    });
    const { shards, version } = this.#recordOf(name);
    const masters = shards.flatMap((shard) => masterMember(shard) ?? []);
    const isCounted = (): boolean =>
      masters.every((master) => (supervisor.reportOf(master)?.groupVersion ?? 0) >= version);
    if (!(await until(this.#sentinel, isCounted, COMMIT_WAIT_MS)))
      throw problems.conflict('A master has not said how many keys it has; try again.');
  }

  #locate(name: string, shardId: number): [DeclaredGroup, Shard] {
    const group = requireGroup(this.#sentinel.supervisor.topology, name);
    return [group, requireShard(group, shardId)];
  }

  async #survey(name: string): Promise<GroupLoads> {
    const group = (): Group => this.#recordOf(name);
    if (group().spec?.kind !== 'sharded') return NO_SURVEY;
    const survey =
      this.#surveys.get(name) ?? surveySlots(this.#sentinel, group).finally(() => this.#surveys.delete(name));
    this.#surveys.set(name, survey);
    return survey;
  }

  #recordOf(name: string): Group {
    return findGroup(this.#sentinel.supervisor.topology, name) ?? blankGroup(name);
  }

  #plan(action: Action, survey: GroupLoads): Change | undefined {
    const { supervisor } = this.#sentinel;
    const change = action.plan(supervisor.topology, supervisor, survey);
    if (change && this.#sentinel.isRebuilding(change.group)) throw problems.rebuilding(change.group);
    return change;
  }

  /** Call in the lane. */
  async #foresee(name: string, action: Action, survey: GroupLoads): Promise<{ change?: Change; forecast: Forecast }> {
    const lane = this.#lane;
    const { change, forecast } = await lane.step(() => {
      const change = this.#plan(action, survey);
      return { change, forecast: new Forecast(this.#recordOf(name), change, this.#sentinel.supervisor, survey.loads) };
    });
    const deadline = performance.now() + FORECAST_MS;
    while (performance.now() < deadline && (await lane.step(() => forecast.advance())));
    if (change && forecast.isComplete && action.isMet?.(forecast.group) === false)
      throw problems.unmet(await lane.step(() => planView(forecast).waitingFor));
    return { change, forecast };
  }

  #carryOut(name: string, action: Action): Promise<Change | undefined> {
    return this.#admit(async (deadline) => {
      const survey = action.isMet ? await this.#survey(name) : NO_SURVEY;
      for (let plans = 0; plans < MAX_PLANS; plans++) {
        const { change } = action.isMet
          ? await this.#lane.run(deadline, () => this.#foresee(name, action, survey))
          : { change: this.#plan(action, survey) };
        const tookEffect = change === undefined || (await commit(this.#sentinel, { change }));
        if (tookEffect === undefined) throw problems.undecided();
        if (tookEffect) return change;
        await sleep(plans);
      }
      throw problems.conflict('The group keeps changing; try again.');
    });
  }

  #admit<Result>(work: (deadline: number) => Promise<Result>): Promise<Result> {
    return this.#count('changes', async (deadline) => {
      await requireQuorum(this.#sentinel);
      return work(deadline);
    });
  }

  /** `work` is told until when it may enter the lane. */
  async #count<Result>(kind: 'changes' | 'reads', work: (deadline: number) => Promise<Result>): Promise<Result> {
    if (this.#waiting[kind] >= MAX_REQUESTS)
      throw problems.tooMany(`At most ${MAX_REQUESTS} ${kind} may wait at once.`);
    this.#waiting[kind]++;
    try {
      return await work(performance.now() + LANE_WAIT_MS);
    } finally {
      this.#waiting[kind]--;
    }
  }
}

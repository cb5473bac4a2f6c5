// What would follow a change: the sentinels' own planners, run on a copy of the group whose live nodes do at once all
// that is asked of them. Time stands still, so nodes that are down stay down, and none fails. Pure.
import type { NodeReport } from '../../protocol/link.ts';
import type { SlotLoad } from '../../protocol/slot-loads.ts';
import { countSlots, eachSlot, type Slots, unionOf } from '../../protocol/slot-ranges.ts';
import {
  findNode,
  findShard,
  type Group,
  includesMember,
  type Member,
  type Move,
  type NodeId,
  nodesOf,
  type Shard,
} from '../../protocol/topology.ts';
import type { Evidence, Health } from '../health/evidence.ts';
import { describeMove } from '../slots/mover.ts';
import { nextMoves } from '../slots/steps.ts';
import { type SlotEvidence, Surveys } from '../slots/surveys.ts';
import { applyChange, type Change, EMPTY_TOPOLOGY } from '../topology/changes.ts';
import { handedOver } from '../topology/move-steps.ts';
import { withInSync, withMaster } from '../topology/shard-steps.ts';
import { reconcile } from './reconciler.ts';

const MAX_ROUNDS = 10_000;

interface Load {
  readonly keys: number;
  readonly bytes: number;
}

/** All that goes from one shard to another, in however many moves. */
export interface Transfer extends Load {
  readonly from: number;
  readonly to: number;
  readonly slots: Slots;
}

const NO_LOAD: Load = { keys: 0, bytes: 0 };

/** A slot's load goes with it, so one survey serves for every layout. */
class FinishedSurvey extends Surveys {
  readonly #bySlot: ReadonlyMap<number, SlotLoad>;

  constructor(loads: readonly SlotLoad[]) {
    super();
    this.#bySlot = new Map(loads.map((load) => [load.slot, load]));
  }

  override loadsOf({ slots }: Pick<Shard, 'slots'>): SlotLoad[] | undefined {
    const loads = Array.from(eachSlot(slots), (slot) => this.#bySlot.get(slot));
    return loads.every((load) => load !== undefined) ? loads : undefined;
  }
}

export class Forecast implements SlotEvidence {
  group: Group;
  /** Nothing more would happen. */
  isComplete = false;
  readonly surveys: FinishedSurvey;
  readonly #present: Evidence;
  /** A transfer is named by its key, since it may still grow. */
  readonly #steps: ({ readonly why: string } | { readonly transfer: string })[] = [];
  readonly #transfers = new Map<string, Transfer>();
  /** By shard. */
  readonly #loads = new Map<number, Load>();
  readonly #dropped = new Set<NodeId>();
  #places = new Map<NodeId, Shard>();
  #rounds = 0;

  constructor(group: Group, change: Change | undefined, present: Evidence, slotLoads: readonly SlotLoad[]) {
    this.surveys = new FinishedSurvey(slotLoads);
    this.group = group;
    this.#present = present;
    for (const shard of group.shards) {
      const master = findNode(group, shard.master);
      const report = master && present.reportOf(master);
      if (report) this.#loads.set(shard.id, { keys: report.keys, bytes: report.usedBytes });
    }
    this.#become({ ...group, moves: [] });
    if (change) this.#apply(change);
  }

  get steps(): string[] {
    return this.#steps.map((step) =>
      'why' in step ? step.why : `moving ${describeMove(this.#transfers.get(step.transfer) as Transfer)}`,
    );
  }

  get transfers(): Transfer[] {
    return [...this.#transfers.values()];
  }

  healthOf(member: Member): Health {
    return this.#present.healthOf(member);
  }

  downForMs(member: Member): number {
    return this.#present.downForMs(member);
  }

  unchangedForMs(): number {
    return Number.POSITIVE_INFINITY;
  }

  reportOf(member: Member): NodeReport | undefined {
    const report = this.#present.reportOf(member);
    if (!report || this.healthOf(member) !== 'up') return report;
    const shard = this.#places.get(member.id);
    const current = { ...report, groupVersion: this.group.version, wantsInSync: null, resting: [], moves: [] };
    if (shard ? shard.master === null : !this.#dropped.has(member.id)) return current;
    const { keys, bytes } = (shard && this.#loads.get(shard.id)) ?? NO_LOAD;
    const held = { keys, usedBytes: bytes, roomBytes: Math.max(0, report.roomBytes + report.usedBytes - bytes) };
    if (!shard) return { ...current, ...held, position: null };
    const position = { epoch: shard.epoch, writer: member.incarnation, offset: report.position?.offset ?? 0 };
    return { ...current, ...held, position, shardVersion: shard.version, following: true };
  }

  /** Takes one round. Returns whether there is another to take. */
  advance(): boolean {
    this.#become({ ...this.group, shards: this.group.shards.map((shard) => this.#settled(shard)) });
    const change = reconcile(this.group, this);
    const moves = change ? [] : nextMoves(this.group, this).moves;
    if (change) this.#apply(change);
    for (const move of moves) this.#carry(move);
    this.isComplete = !change && moves.length === 0;
    return !this.isComplete && ++this.#rounds < MAX_ROUNDS;
  }

  #become(group: Group): void {
    this.group = group;
    this.#places = new Map(group.shards.flatMap((shard) => shard.nodes.map((id) => [id, shard] as const)));
    if (group.shards.every(({ master }) => master !== null)) for (const { id } of group.released) this.#dropped.add(id);
  }

  #apply(change: Change): void {
    const { group } = this;
    this.#steps.push(...change.why.split('; ').map((why) => ({ why })));
    this.#become(
      applyChange({ ...EMPTY_TOPOLOGY, version: group.version, groups: [group] }, change)?.groups[0] ?? group,
    );
  }

  /** As its master would leave it. */
  #settled(shard: Shard): Shard {
    if (shard.master === null) return shard;
    const master = shard.switchoverTo ?? shard.master;
    const inSync = nodesOf(this.group, shard).filter(
      (node) => node.id === master || !(node.remote || shard.leaving.includes(node.id) || this.healthOf(node) !== 'up'),
    );
    if (master !== shard.master) return withMaster(shard, master, inSync);
    const isSame = inSync.length === shard.inSync.length && inSync.every((node) => includesMember(shard.inSync, node));
    return isSame ? shard : withInSync(shard, inSync);
  }

  #carry(move: Move): void {
    const { from, to, slots } = move;
    const key = `${from} ${to}`;
    const earlier = this.#transfers.get(key) ?? { ...NO_LOAD, slots: [] };
    if (!this.#transfers.has(key)) this.#steps.push({ transfer: key });
    const load = this.#loadIn(slots, from);
    const plus = ({ keys, bytes }: Load, sign: number): Load => ({
      keys: Math.max(0, keys + sign * load.keys),
      bytes: Math.max(0, bytes + sign * load.bytes),
    });
    this.#transfers.set(key, { from, to, slots: unionOf(earlier.slots, slots), ...plus(earlier, 1) });
    this.#loads.set(from, plus(this.#loads.get(from) ?? NO_LOAD, -1));
    this.#loads.set(to, plus(this.#loads.get(to) ?? NO_LOAD, 1));
    this.#become(handedOver(this.group, move));
    if (findShard(this.group, from)?.slots.length === 0) this.#loads.delete(from);
  }

  /** Without a survey, as if all the shard's slots held the same. */
  #loadIn(slots: Slots, shardId: number): Load {
    const surveyed = this.surveys.loadsOf({ slots });
    if (surveyed)
      return surveyed.reduce(
        (sum, { keys, memoryBytes }) => ({ keys: sum.keys + keys, bytes: sum.bytes + memoryBytes }),
        NO_LOAD,
      );
    const share = countSlots(slots) / countSlots((findShard(this.group, shardId) as Shard).slots);
    const { keys, bytes } = this.#loads.get(shardId) ?? NO_LOAD;
    return { keys: Math.round(keys * share), bytes: Math.round(bytes * share) };
  }
}

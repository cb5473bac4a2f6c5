// Measures a group's shards against its declaration: which nodes count, how many are missing, which are too many. Pure.
import { safeCountOf } from '../../protocol/copies.ts';
import {
  type Group,
  type GroupSpec,
  includesMember,
  type NodeId,
  type NodeRecord,
  type Shard,
} from '../../protocol/topology.ts';
import type { Evidence } from '../health/evidence.ts';
import { crowdingOf, lowestBy } from './spread.ts';
import { type Supply, supplyOf } from './supply.ts';

/** A node's claim to its place, strongest first. An `ailing` one is down, but not for long yet, or cannot write. */
const CLAIMS = ['master', 'live', 'ailing', 'draining', 'gone'] as const;
export type Claim = (typeof CLAIMS)[number];

/** Remote nodes and the others are counted, and replaced, each among themselves. */
export const REMOTE_OR_NOT = [false, true] as const;

export class Survey {
  readonly group: Group;
  readonly spec: GroupSpec;
  readonly evidence: Evidence;
  readonly supply: Supply;
  readonly draining: ReadonlySet<NodeId>;
  readonly safeCount: number;
  readonly #nodes: ReadonlyMap<NodeId, NodeRecord>;

  constructor(group: Group, spec: GroupSpec, evidence: Evidence) {
    this.group = group;
    this.spec = spec;
    this.evidence = evidence;
    this.supply = supplyOf(group, spec, evidence);
    this.draining = new Set(group.draining);
    this.safeCount = safeCountOf(spec);
    this.#nodes = new Map(group.nodes.map((node) => [node.id, node]));
  }

  node(id: NodeId): NodeRecord {
    return this.#nodes.get(id) as NodeRecord;
  }

  placesFor(remote: boolean): number {
    return remote ? this.spec.remoteReplicas : 1 + this.spec.replicas;
  }

  /** The shard's nodes of one kind, but for those that are leaving. */
  teamOf(shard: Shard, remote: boolean): NodeRecord[] {
    return shard.nodes
      .map((id) => this.node(id))
      .filter((node) => node.remote === remote && !shard.leaving.includes(node.id));
  }

  isUp(node: NodeRecord): boolean {
    return this.evidence.healthOf(node) === 'up';
  }

  isLongDown(node: NodeRecord): boolean {
    return !this.isUp(node) && this.evidence.downForMs(node) >= this.spec.replaceAfterMs;
  }

  /** It is up, can write, and is not stopping. */
  isSound(node: NodeRecord): boolean {
    const report = this.evidence.reportOf(node);
    return this.isUp(node) && report?.logError === null && !report.leaving;
  }

  /** It has the shard's data, and keeps up. */
  isReady(node: NodeRecord, shard: Shard): boolean {
    if (!this.isSound(node)) return false;
    return includesMember(shard.inSync, node) || (node.remote && this.evidence.reportOf(node)?.following === true);
  }

  /** Nothing of the shard is changed for placement's sake while an election or a switchover counts on its version. */
  isSteady(shard: Shard): boolean {
    return shard.master !== null && shard.switchoverTo === null && this.isUp(this.node(shard.master));
  }

  /** It has the nodes that are declared, all ready and all staying, so one may be exchanged for the spread alone. */
  isSettled(shard: Shard): boolean {
    if (shard.fate !== 'kept' || !this.isSteady(shard) || shard.leaving.length > 0) return false;
    const team = this.teamOf(shard, false);
    if (team.length !== this.placesFor(false)) return false;
    return team.every((node) => this.isReady(node, shard) && !this.draining.has(node.id));
  }

  claimOf(node: NodeRecord, shard: Shard): Claim {
    const isDraining = this.draining.has(node.id);
    if (this.isUp(node)) {
      if (isDraining) return 'draining';
      if (node.id === shard.master) return 'master';
      return this.evidence.reportOf(node)?.logError ? 'ailing' : 'live';
    }
    // While the shard has no master, any of its nodes may have the best copy that is left.
    const isDispensable = shard.master !== null && !shard.inSync.some(({ id }) => id === node.id);
    return isDispensable && (isDraining || this.isLongDown(node)) ? 'gone' : 'ailing';
  }

  /** Those of the team that need no replacement. */
  stayersOf(shard: Shard, remote: boolean): NodeRecord[] {
    return this.teamOf(shard, remote).filter((node) => !['draining', 'gone'].includes(this.claimOf(node, shard)));
  }

  /** The local nodes that hold a copy, or are expected to soon. */
  copyCountOf(shard: Shard): number {
    return this.teamOf(shard, false).filter((node) => this.claimOf(node, shard) !== 'gone').length;
  }

  /** A shard that is on its way out gets only what keeps its data safe until then. */
  vacanciesIn(shard: Shard, remote: boolean): number {
    if (shard.fate === 'kept') return Math.max(0, this.placesFor(remote) - this.stayersOf(shard, remote).length);
    return remote ? 0 : this.dangerOf(shard);
  }

  /** How many copies the shard's data lacks to be safe. */
  dangerOf(shard: Shard): number {
    if (shard.fate === 'abandoned' || (shard.fate === 'retiring' && shard.slots.length === 0)) return 0;
    return Math.max(0, this.safeCount - this.copyCountOf(shard));
  }

  /** Divides a team into as many as are declared and the rest: the weakest claims go, and then the most crowded. */
  divide(team: readonly NodeRecord[], shard: Shard, remote: boolean): { kept: NodeRecord[]; surplus: NodeRecord[] } {
    let kept = [...team];
    const surplus: NodeRecord[] = [];
    while (kept.length > this.placesFor(remote)) {
      const weakest = lowestBy(kept.toReversed(), (node) => [
        -CLAIMS.indexOf(this.claimOf(node, shard)),
        -crowdingOf(node, kept),
        Number(this.isReady(node, shard)),
        -node.priority,
      ]) as NodeRecord;
      surplus.push(weakest);
      kept = kept.filter((node) => node !== weakest);
    }
    return { kept, surplus };
  }

  /** The nodes that will be usable spares without anyone's help. `released` adds those that the group does not list yet. */
  comingOf(shards: readonly Shard[], released: readonly NodeId[], remote: boolean): NodeRecord[] {
    const freed = [...released, ...shards.flatMap(({ leaving }) => leaving)]
      .map((id) => this.node(id))
      .filter((node) => this.isUp(node) && !this.draining.has(node.id));
    return [...freed, ...this.supply.emptying].filter((node) => node.remote === remote);
  }
}

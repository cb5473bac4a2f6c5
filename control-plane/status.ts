// A group's status, and what it is waiting for. Pure.

import { formatAddress } from '../protocol/address.ts';
import { isBelowMinimum } from '../protocol/copies.ts';
import type { GroupView } from '../protocol/rest.ts';
import { countSlots } from '../protocol/slot-ranges.ts';
import { findNode, type Group, includesMember, type NodeRecord, nodesOf, type Shard } from '../protocol/topology.ts';
import { elect } from './failover/election.ts';
import type { Evidence } from './health/evidence.ts';
import { reconcile } from './placement/reconciler.ts';
import { shortfallsOf } from './placement/shortfalls.ts';
import type { DeclaredGroup } from './requests.ts';
import { nextMoves } from './slots/steps.ts';
import type { SlotEvidence } from './slots/surveys.ts';

export interface Knowledge extends SlotEvidence {
  /** Why the group's last move was given up, while the next is put off for it. */
  setbackOf?(group: string): string | undefined;
}

function troubleOf(node: NodeRecord, group: Group, shard: Shard, evidence: Evidence): string | undefined {
  const health = evidence.healthOf(node);
  const report = evidence.reportOf(node);
  if (health !== 'up') return `is ${health}`;
  if (!report) return 'has no link to this sentinel';
  if (report.logError !== null) return `cannot write its log: ${report.logError}`;
  const master = findNode(group, shard.master);
  if (master && evidence.reportOf(master)?.resting.includes(node.id))
    return 'keeps dropping out, and is left out for a while';
  if (!includesMember(shard.inSync, node) && !(node.remote && report.following)) return 'is catching up';
  return report.wantsInSync === null ? undefined : 'is changing its in-sync set';
}

function unconfirmedIn(group: Group, evidence: Evidence): string[] {
  return group.shards.flatMap((shard) =>
    nodesOf(group, shard)
      .filter(
        (node) =>
          evidence.healthOf(node) === 'up' &&
          (evidence.reportOf(node)?.groupVersion ?? group.version) !== group.version,
      )
      .map((node) => `Shard ${shard.id}: ${formatAddress(node)} has not confirmed the latest topology.`),
  );
}

function waitsOf(group: DeclaredGroup, shard: Shard, evidence: Evidence): string[] {
  const name = `Shard ${shard.id}`;
  if (shard.fate === 'abandoned') return [];
  if (shard.master === null) {
    const election = elect(group, shard, evidence, 0);
    const absent =
      'waitingFor' in election
        ? election.waitingFor.filter((node) => node.remote || evidence.healthOf(node) !== 'up')
        : [];
    if (absent.length === 0) return [`${name} is electing a master.`];
    const action = `POST /v1/groups/${group.name}/shards/${shard.id}/accept-data-loss`;
    const names = absent.map(formatAddress).join(' and ');
    return [
      `${name} has no master and waits for ${names}, which may hold writes that no live node has. To go on without: ${action}`,
    ];
  }
  const waits = nodesOf(group, shard).flatMap((node) => {
    const trouble = troubleOf(node, group, shard, evidence);
    return trouble ? [`${name}: ${formatAddress(node)} ${trouble}.`] : [];
  });
  const { minInSync } = group.spec;
  if (isBelowMinimum(group, shard)) waits.push(`${name} refuses writes until ${minInSync} nodes are in sync.`);
  if (shard.switchoverTo !== null) waits.push(`${name} is switching over.`);
  return waits;
}

function isLeaving(group: Group, shard: Shard, id: string): boolean {
  return shard.leaving.includes(id) || group.draining.includes(id);
}

/** From the topology alone, so that every sentinel shows it from the commit that asks for the work. */
function unfinishedIn(group: DeclaredGroup): string[] {
  const { spec, shards, reassignment } = group;
  const work = shards.flatMap((shard) => {
    if (shard.fate !== 'kept') return [`Shard ${shard.id} is ${shard.fate}, and goes once it has no slots.`];
    const nodes = nodesOf(group, shard);
    const leaving = nodes.filter(({ id }) => isLeaving(group, shard, id));
    if (leaving.length > 0) return leaving.map((node) => `Shard ${shard.id}: ${formatAddress(node)} is to leave.`);
    const remoteCount = nodes.filter(({ id, remote }) => remote && id !== shard.master).length;
    const hasSurplus =
      remoteCount > spec.remoteReplicas || nodes.filter(({ remote }) => !remote).length > 1 + spec.replicas;
    return hasSurplus ? [`Shard ${shard.id} has more replicas than are declared.`] : [];
  });
  const keptCount = shards.filter(({ fate }) => fate === 'kept').length;
  if (shards.length > 0 && keptCount !== spec.shards)
    work.push(`The group has ${keptCount} of its ${spec.shards} shards.`);
  if (reassignment) work.push(`${slotsLeftOf(reassignment)} of ${reassignment.slotCount} slots have yet to move.`);
  return work;
}

export function slotsLeftOf({ orders }: NonNullable<Group['reassignment']>): number {
  return countSlots(orders.flatMap(({ slots }) => slots));
}

export function statusOf(group: DeclaredGroup, knowledge: Knowledge): Pick<GroupView, 'status' | 'waitingFor'> {
  const { name, shards } = group;
  const troubles = shards.flatMap((shard) => waitsOf(group, shard, knowledge));
  const hindrances = [...shortfallsOf(group, knowledge), ...nextMoves(group, knowledge).obstacles];
  const work = unfinishedIn(group);
  const nextStep = work.length + hindrances.length === 0 ? reconcile(group, knowledge) : undefined;
  if (nextStep) work.push(`The next step is due: ${nextStep.why}.`);
  const setback = group.reassignment && knowledge.setbackOf?.(name);
  const isHeld = group.isPaused && group.reassignment?.cause !== 'operator' && work.length + hindrances.length > 0;
  const waitingFor = [
    ...troubles,
    ...hindrances,
    ...(setback ? [`The sentinels ${setback}; they will try again.`] : []),
    ...(isHeld ? [`Automation is paused. To go on: POST /v1/groups/${name}/resume`] : []),
    ...work,
    ...unconfirmedIn(group, knowledge),
  ];
  if (shards.length === 0) return { status: 'forming', waitingFor };
  if (shards.some(({ master, slots }) => master === null && slots.length > 0)) return { status: 'down', waitingFor };
  if (waitingFor.length === 0) return { status: 'healthy', waitingFor };
  // Planned work makes nodes catch up, so only a node that fails, or writes that are refused, count against it.
  const hasFailed = (node: NodeRecord): boolean =>
    knowledge.healthOf(node) !== 'up' || Boolean(knowledge.reportOf(node)?.logError);
  const isImpaired = (shard: Shard): boolean =>
    nodesOf(group, shard).some(hasFailed) || (shard.slots.length > 0 && isBelowMinimum(group, shard));
  const isDegraded =
    work.length > 0
      ? shards.some((shard) => shard.fate !== 'abandoned' && isImpaired(shard))
      : troubles.length + hindrances.length > 0;
  return { status: isDegraded ? 'degraded' : 'rebalancing', waitingFor };
}

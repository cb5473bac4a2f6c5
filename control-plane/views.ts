import type { GroupView, MoveView, NodeView, PlanView, ShardView } from '../protocol/rest.ts';
import type { Slots } from '../protocol/slot-ranges.ts';
import { type Group, includesMember, type Move, type NodeRecord, nodesOf, type Shard } from '../protocol/topology.ts';
import type { Evidence } from './health/evidence.ts';
import type { Forecast } from './placement/forecast.ts';
import { risksOf } from './placement/risks.ts';
import { sparesOf } from './placement/supply.ts';
import { type DeclaredGroup, isDeclared } from './requests.ts';
import { moveReportOf } from './slots/mover.ts';
import { type Knowledge, slotsLeftOf, statusOf } from './status.ts';

export const rangesOf = (slots: Slots): number[][] => slots.map((range) => [...range]);

function nodeView(group: Group, node: NodeRecord, shard: Shard | undefined, evidence: Evidence): NodeView {
  const report = evidence.reportOf(node);
  return {
    id: node.id,
    host: node.host,
    port: node.port,
    machine: node.machine,
    zone: node.zone,
    offset: report?.position?.offset ?? null,
    inSync: shard !== undefined && includesMember(shard.inSync, node),
    remote: node.remote,
    draining: group.draining.includes(node.id),
    health: evidence.healthOf(node),
    keys: report?.keys ?? null,
  };
}

export function shardView(group: Group, shard: Shard, evidence: Evidence): ShardView {
  const nodes = nodesOf(group, shard).map((node) => nodeView(group, node, shard, evidence));
  return {
    id: shard.id,
    epoch: shard.epoch,
    slots: rangesOf(shard.slots),
    fate: shard.fate,
    master: nodes.find(({ id }) => id === shard.master) ?? null,
    replicas: nodes.filter(({ id }) => id !== shard.master),
  };
}

function moveView(group: Group, move: Move, evidence: Evidence): MoveView {
  const { id, from, to } = move;
  const [source, target] = [from, to].map((shardId) => moveReportOf(group, move, shardId, evidence));
  const { keys = 0, sentKeys = 0, sentBytes = 0 } = source ?? {};
  const isDecided = target?.stage === 'ready' || target?.stage === 'failed';
  const stage = (isDecided ? target : source)?.stage ?? 'starting';
  return { id, from, to, slots: rangesOf(move.slots), stage, keys, sentKeys, sentBytes };
}

export function spareViews(group: Group, evidence: Evidence): NodeView[] {
  return sparesOf(group).map((node) => nodeView(group, node, undefined, evidence));
}

export function planView(forecast: Forecast): PlanView {
  const { group, steps, transfers, isComplete } = forecast;
  return {
    dryRun: true,
    steps,
    moves: transfers.map((transfer) => ({ ...transfer, slots: rangesOf(transfer.slots) })),
    shards: group.shards.map((shard) => shardView(group, shard, forecast)),
    spares: spareViews(group, forecast),
    waitingFor: isDeclared(group) && isComplete ? statusOf(group, forecast).waitingFor : [],
    complete: isComplete,
  };
}

export function groupView(group: DeclaredGroup, knowledge: Knowledge): GroupView {
  const { name, spec, shards, reassignment } = group;
  return {
    name,
    kind: spec.kind,
    ...statusOf(group, knowledge),
    declared: spec,
    shards: shards.map((shard) => shardView(group, shard, knowledge)),
    spares: spareViews(group, knowledge),
    reassignment: reassignment && {
      cause: reassignment.cause,
      slots: reassignment.slotCount,
      movedSlots: reassignment.slotCount - slotsLeftOf(reassignment),
    },
    moves: group.moves.map((move) => moveView(group, move, knowledge)),
    paused: group.isPaused,
    risks: risksOf(group),
  };
}

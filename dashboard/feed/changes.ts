// Tells, in words, what differs between two views of the topology.
import { formatAddress } from '../../protocol/address.ts';
import type { GroupView, NodeView, SentinelView, ShardView, TopologyView } from '../../protocol/rest.ts';
import { GROUP_STATUS, NODE_HEALTH, type Tone } from '../status.ts';

/** A failover is over in a blink, so its result stays marked for a while. */
const PROMOTION_MARKED_MS = 15_000;

export interface Change {
  readonly tone: Tone;
  readonly title: string;
  readonly detail: string;
  /** The id of the node that became master. */
  readonly promoted?: string;
}

export interface SeenChange extends Change {
  readonly serial: number;
  readonly atMs: number;
}

function byId<Item extends { id: unknown }>(items: readonly Item[]): Map<Item['id'], Item> {
  return new Map(items.map((item) => [item.id, item]));
}

function nodesIn({ master, replicas }: ShardView): NodeView[] {
  return master ? [master, ...replicas] : replicas;
}

function everyNodeIn(group: GroupView): NodeView[] {
  return [...group.shards.flatMap(nodesIn), ...group.spares];
}

function* sentinelChanges(before: readonly SentinelView[], after: readonly SentinelView[]): Generator<Change> {
  const known = byId(before);
  for (const gone of before.filter(({ id }) => !after.some((each) => each.id === id)))
    yield { tone: 'neutral', title: 'Sentinel removed', detail: formatAddress(gone) };
  for (const sentinel of after) {
    const was = known.get(sentinel.id)?.role;
    const detail = formatAddress(sentinel);
    if (was === undefined && before.length > 0) yield { tone: 'neutral', title: 'Sentinel added', detail };
    if (was === undefined || was === sentinel.role) continue;
    if (sentinel.role === 'unreachable') yield { tone: 'bad', title: 'Sentinel unreachable', detail };
    if (was === 'unreachable') yield { tone: 'good', title: 'Sentinel back', detail };
    if (sentinel.role === 'leader') yield { tone: 'neutral', title: 'Leader changed', detail: `${detail} leads` };
  }
}

function* healthChanges(before: GroupView, after: GroupView): Generator<Change> {
  const known = byId(everyNodeIn(before));
  for (const node of everyNodeIn(after)) {
    const was = known.get(node.id)?.health;
    if (was === node.health) continue;
    const detail = `${formatAddress(node)} in ${after.name}`;
    const { tone } = NODE_HEALTH[node.health];
    if (was === undefined) yield { tone: 'neutral', title: 'Node joined', detail };
    else if (node.health === 'up') yield { tone, title: 'Node back up', detail };
    else yield { tone, title: 'Node down', detail: `${detail} is ${node.health}` };
  }
}

function* shardChanges(groupName: string, before: ShardView, after: ShardView): Generator<Change> {
  const place = `${groupName} shard ${after.id}`;
  const { master, epoch } = after;
  if (!master && before.master) yield { tone: 'bad', title: 'No master', detail: `${place}, epoch ${epoch}` };
  if (master && (master.id !== before.master?.id || epoch !== before.epoch)) {
    const title = master.id === before.master?.id ? 'Master appointed again' : 'Master changed';
    const detail = `${formatAddress(master)} has ${place}, epoch ${epoch}`;
    yield { tone: 'neutral', title, detail, promoted: master.id };
  }
  const known = byId(nodesIn(before));
  for (const replica of after.replicas) {
    const was = known.get(replica.id)?.inSync;
    const detail = `${formatAddress(replica)} in ${place}`;
    if (replica.inSync && !was) yield { tone: 'good', title: was === undefined ? 'In sync' : 'Back in sync', detail };
    if (!replica.inSync && was) yield { tone: 'warning', title: 'Out of sync', detail };
  }
}

/** Causes come before their effects. */
function* groupChanges(before: GroupView | undefined, after: GroupView): Generator<Change> {
  if (!before) {
    yield { tone: 'neutral', title: 'Group added', detail: after.name };
    return;
  }
  yield* healthChanges(before, after);
  const known = byId(before.shards);
  for (const shard of after.shards) {
    const was = known.get(shard.id);
    if (was) yield* shardChanges(after.name, was, shard);
    else if (before.shards.length > 0)
      yield { tone: 'neutral', title: 'Shard added', detail: `${after.name} shard ${shard.id}` };
    known.delete(shard.id);
  }
  for (const id of known.keys()) yield { tone: 'neutral', title: 'Shard removed', detail: `${after.name} shard ${id}` };
  if (before.paused !== after.paused)
    yield { tone: 'neutral', title: `Automation ${after.paused ? 'paused' : 'resumed'}`, detail: after.name };
  if (before.status !== after.status) {
    const detail = `${after.name} was ${before.status}`;
    yield { tone: GROUP_STATUS[after.status].tone, title: `Group ${after.status}`, detail };
  }
}

export function changesBetween(before: TopologyView, after: TopologyView): Change[] {
  const known = new Map(before.groups.map((group) => [group.name, group]));
  const kept = new Set(after.groups.map(({ name }) => name));
  const deleted = before.groups.filter(({ name }) => !kept.has(name));
  return [
    ...sentinelChanges(before.sentinels, after.sentinels),
    ...deleted.map(({ name }): Change => ({ tone: 'neutral', title: 'Group deleted', detail: name })),
    ...after.groups.flatMap((group) => [...groupChanges(known.get(group.name), group)]),
  ];
}

export function recentPromotions(changes: readonly SeenChange[], nowMs: number): ReadonlySet<string> {
  const recent = changes.filter(({ atMs }) => nowMs - atMs < PROMOTION_MARKED_MS);
  return new Set(recent.flatMap(({ promoted }) => promoted ?? []));
}

// The entries of the Raft log, and how each changes the topology. They carry results and not decisions, so a log
// replays the same way whichever version of the rules wrote it. Pure.
import {
  blankGroup,
  findGroup,
  findNode,
  findShard,
  GROUPS,
  type Group,
  type GroupSpec,
  type Move,
  NODES,
  type NodeId,
  type NodeRecord,
  SHARDS,
  type Shard,
  shardOf,
  type Topology,
} from '../../protocol/topology.ts';
import { handedOver, withStandingMoves } from './move-steps.ts';

/** Each names what it was planned on, and does nothing if that has moved since. */
export type Change = { readonly group: string; readonly why: string } & (
  | { readonly type: 'declare'; readonly groupVersion: number; readonly spec: GroupSpec }
  | { readonly type: 'register'; readonly replaces: string | null; readonly node: NodeRecord }
  /** Changes which shards there are, and what they have. The group's version guards it, so nothing is given out twice. */
  | {
      readonly type: 'place';
      readonly groupVersion: number;
      readonly shards: Shard[];
      readonly forget: NodeId[];
      /** The ids of shards that go. */
      readonly retire?: number[];
      readonly set?: Partial<Pick<Group, 'spec' | 'reassignment' | 'moves' | 'isPaused' | 'draining' | 'released'>>;
    }
  /** Whichever of these two commits first decides the move. */
  | ({ readonly type: 'handover' | 'abort'; readonly move: string } & Pick<Move, 'fromEpoch' | 'toEpoch'>)
  /** Drops the record of a group that was deleted. */
  | { readonly type: 'purge'; readonly groupVersion: number }
  /** The shard that follows the one whose version is one lower. */
  | { readonly type: 'shard'; readonly shard: Shard }
);

export const EMPTY_TOPOLOGY: Topology = { version: 0, groups: [], purgedVersion: 0 };

/** Marks on nodes that are forgotten, or have a place again, no longer mean anything. */
function withoutLeftovers(group: Group): Group {
  const draining = group.draining.filter((id) => findNode(group, id));
  return {
    ...group,
    draining,
    released: group.released.filter(({ id }) => findNode(group, id) && !shardOf(group, id)),
  };
}

function changedGroup(group: Group, change: Exclude<Change, { type: 'purge' }>): Group | undefined {
  switch (change.type) {
    case 'declare':
      return change.groupVersion === group.version ? { ...group, spec: change.spec } : undefined;
    case 'register': {
      const { node, replaces } = change;
      if ((findNode(group, node.id)?.incarnation ?? null) !== replaces) return undefined;
      return { ...group, nodes: NODES.with(group.nodes, node) };
    }
    case 'place': {
      if (change.groupVersion !== group.version) return undefined;
      const forgotten = new Set(change.forget);
      const nodes = forgotten.size > 0 ? group.nodes.filter(({ id }) => !forgotten.has(id)) : group.nodes;
      const placed = [...new Map([...group.shards, ...change.shards].map((shard) => [shard.id, shard])).values()].sort(
        (left, right) => left.id - right.id,
      );
      const retired = placed.filter(({ id }) => change.retire?.includes(id));
      const retiredEpoch = Math.max(group.retiredEpoch, ...retired.map(({ epoch }) => epoch));
      const shards = placed.filter((shard) => !retired.includes(shard));
      return withoutLeftovers({ ...group, ...change.set, nodes, shards, retiredEpoch });
    }
    case 'handover':
    case 'abort': {
      const move = group.moves.find(({ id }) => id === change.move);
      if (move?.fromEpoch !== change.fromEpoch || move.toEpoch !== change.toEpoch) return undefined;
      const moves = group.moves.filter((other) => other !== move);
      return change.type === 'abort' ? { ...group, moves } : handedOver({ ...group, moves }, move);
    }
    case 'shard': {
      const { id, version } = change.shard;
      const follows = findShard(group, id)?.version === version - 1;
      return follows ? { ...group, shards: SHARDS.with(group.shards, change.shard) } : undefined;
    }
  }
}

/** The group, other than this one, whose shard the node serves. */
export function otherGroupServed(topology: Topology, { id, group }: NodeRecord): Group | undefined {
  return topology.groups.find((other) => other.name !== group && shardOf(other, id));
}

function purged(topology: Topology, name: string, groupVersion: number): Topology | undefined {
  if (findGroup(topology, name)?.version !== groupVersion) return undefined;
  const groups = topology.groups.filter((group) => group.name !== name);
  return { version: topology.version + 1, groups, purgedVersion: Math.max(topology.purgedVersion, groupVersion) };
}

/** Undefined if the change was planned on a state that has passed. */
export function applyChange(topology: Topology, change: Change): Topology | undefined {
  if (change.type === 'purge') return purged(topology, change.group, change.groupVersion);
  const changed = changedGroup(findGroup(topology, change.group) ?? blankGroup(change.group), change);
  const after = changed && withStandingMoves(changed);
  if (!after || (change.type === 'register' && otherGroupServed(topology, change.node))) return undefined;
  const version = topology.version + 1;
  const groups = GROUPS.with(topology.groups, { ...after, version });
  if (change.type !== 'register') return { ...topology, version, groups };
  // A spare that was restarted with another --group leaves the old one.
  const { id } = change.node;
  for (const [place, group] of groups.entries()) {
    if (group.name !== after.name && findNode(group, id))
      groups[place] = { ...group, version, nodes: group.nodes.filter((node) => node.id !== id) };
  }
  return { ...topology, version, groups };
}

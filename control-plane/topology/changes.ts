// The entries of the Raft log, and how each changes the topology. They carry results and not decisions, so a log
// replays the same way whichever version of the rules wrote it. Pure.
import {
  blankGroup,
  findGroup,
  findNode,
  type Group,
  type GroupSpec,
  type Move,
  type NodeId,
  type NodeRecord,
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
  /** The shard that follows the one whose version is one lower. */
  | { readonly type: 'shard'; readonly shard: Shard }
);

export const EMPTY_TOPOLOGY: Topology = { version: 0, groups: [] };

function replaced<Item>(items: readonly Item[], item: Item, isOld: (other: Item) => boolean): Item[] {
  return items.some(isOld) ? items.map((other) => (isOld(other) ? item : other)) : [...items, item];
}

function withShard(shards: readonly Shard[], shard: Shard): Shard[] {
  return replaced(shards, shard, ({ id }) => id === shard.id);
}

/** Marks on nodes that are forgotten, or have a place again, no longer mean anything. */
function withoutLeftovers(group: Group): Group {
  const draining = group.draining.filter((id) => findNode(group, id));
  return {
    ...group,
    draining,
    released: group.released.filter(({ id }) => findNode(group, id) && !shardOf(group, id)),
  };
}

function changedGroup(group: Group, change: Change): Group | undefined {
  switch (change.type) {
    case 'declare':
      return change.groupVersion === group.version ? { ...group, spec: change.spec } : undefined;
    case 'register': {
      const { node, replaces } = change;
      if ((findNode(group, node.id)?.incarnation ?? null) !== replaces) return undefined;
      return { ...group, nodes: replaced(group.nodes, node, ({ id }) => id === node.id) };
    }
    case 'place': {
      if (change.groupVersion !== group.version) return undefined;
      const nodes = group.nodes.filter(({ id }) => !change.forget.includes(id));
      const placed = change.shards.reduce(withShard, [...group.shards]).sort((left, right) => left.id - right.id);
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
      const follows = group.shards.some((old) => old.id === id && old.version + 1 === version);
      return follows ? { ...group, shards: withShard(group.shards, change.shard) } : undefined;
    }
  }
}

/** The group, other than this one, whose shard the node serves. */
export function otherGroupServed(topology: Topology, { id, group }: NodeRecord): Group | undefined {
  return topology.groups.find((other) => other.name !== group && shardOf(other, id));
}

/** Undefined if the change was planned on a state that has passed. */
export function applyChange(topology: Topology, change: Change): Topology | undefined {
  const changed = changedGroup(findGroup(topology, change.group) ?? blankGroup(change.group), change);
  const after = changed && withStandingMoves(changed);
  if (!after || (change.type === 'register' && otherGroupServed(topology, change.node))) return undefined;
  const version = topology.version + 1;
  const moved = change.type === 'register' ? change.node.id : null;
  // A spare that was restarted with another --group leaves the old one.
  const others = topology.groups.map((group) =>
    findNode(group, moved) ? { ...group, version, nodes: group.nodes.filter(({ id }) => id !== moved) } : group,
  );
  return { version, groups: replaced<Group>(others, { ...after, version }, ({ name }) => name === after.name) };
}

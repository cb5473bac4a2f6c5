// What the sentinels' Raft log decides: which nodes exist, and who masters and holds each shard.
import type { Address } from './address.ts';

export type NodeId = string;

/** One run of a node. A restarted node is a different member, because it may have lost the end of its log. */
export interface Member {
  readonly id: NodeId;
  readonly incarnation: string;
}

export interface NodeRecord extends Member, Address {
  readonly group: string;
  readonly zone: string | null;
  /** Among equally good candidates the lowest is elected. */
  readonly priority: number;
  /** Never waited for, and so never promoted unless an operator accepts the loss. */
  readonly remote: boolean;
}

/** The end of a node's log. `writer` is the incarnation that mastered the epoch, so no two histories look alike. */
export interface Position {
  readonly epoch: number;
  readonly writer: string;
  readonly offset: number;
}

export type SlotRange = readonly [first: number, last: number];

export interface Shard {
  readonly id: number;
  /** Every change to the shard names the version it was planned on, and raises it. */
  readonly version: number;
  readonly epoch: number;
  readonly slots: readonly SlotRange[];
  /** Null while the shard is sealed for an election. The master is always a member of `inSync`. */
  readonly master: NodeId | null;
  /** The node appointed most recently, which discovery keeps naming while the shard is sealed. */
  readonly lastMaster: NodeId;
  /** Every node that serves the shard or should, the master included. */
  readonly nodes: readonly NodeId[];
  /** The members that hold every acknowledged write. */
  readonly inSync: readonly Member[];
  /** The target of the planned switchover that is under way. */
  readonly switchoverTo: NodeId | null;
}

export interface GroupSpec {
  readonly kind: 'sharded' | 'replicated';
  readonly shards: number;
  readonly replicas: number;
  /** For each shard, besides `replicas`. */
  readonly remoteReplicas: number;
  readonly durability: 'sync' | 'async';
  readonly minInSync: number;
  readonly downAfterMs: number;
  readonly busyAfterMs: number;
}

export interface Group {
  readonly name: string;
  /** The topology's version when this group, or one of its nodes, last changed. */
  readonly version: number;
  /** Null while nodes have joined a group that nobody has declared. */
  readonly spec: GroupSpec | null;
  /** Empty until there are enough nodes to form the group. */
  readonly shards: readonly Shard[];
  readonly nodes: readonly NodeRecord[];
}

export interface Topology {
  readonly version: number;
  readonly groups: readonly Group[];
}

export const GROUP_NAME_PATTERN = '^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$';
export const DEFAULT_DOWN_AFTER_MS = 500;
export const DEFAULT_BUSY_AFTER_MS = 10_000;

export function sameMember(left: Member, right: Member): boolean {
  return left.id === right.id && left.incarnation === right.incarnation;
}

export function includesMember(members: readonly Member[], wanted: Member): boolean {
  return members.some((member) => sameMember(member, wanted));
}

/** Positive when `left` is further on. Null is "never synced", which is behind even an empty log. */
export function comparePositions(left: Position | null, right: Position | null): number {
  if (!left || !right) return Number(left !== null) - Number(right !== null);
  return left.epoch - right.epoch || left.offset - right.offset;
}

export function findGroup(topology: Topology, name: string): Group | undefined {
  return topology.groups.find((group) => group.name === name);
}

export function findNode(group: Group, id: NodeId | null): NodeRecord | undefined {
  return group.nodes.find((node) => node.id === id);
}

export function shardOf(group: Group, id: NodeId): Shard | undefined {
  return group.shards.find((shard) => shard.nodes.includes(id));
}

export function nodesOf(group: Group, shard: Shard): NodeRecord[] {
  return shard.nodes.flatMap((id) => findNode(group, id) ?? []);
}

export function masterMember(shard: Shard): Member | undefined {
  return shard.inSync.find((member) => member.id === shard.master);
}

/** The node that discovery names as the shard's master, and the others. */
export function announcedRoles(group: Group, shard: Shard): { master: NodeRecord; replicas: NodeRecord[] } {
  const nodes = nodesOf(group, shard);
  const [master] = nodes.filter((node) => node.id === shard.lastMaster);
  return { master, replicas: nodes.filter((node) => node !== master) };
}

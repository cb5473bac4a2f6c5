// What the sentinels' Raft log decides: which nodes exist, and who masters and holds each shard.
import type { Address } from './address.ts';
import { ListIndex } from './list-index.ts';
import type { Slots } from './slot-ranges.ts';

export type NodeId = string;

/** One run of a node. A restarted node is a different member, because it may have lost the end of its log. */
export interface Member {
  readonly id: NodeId;
  readonly incarnation: string;
}

export interface NodeRecord extends Member, Address {
  readonly group: string;
  /** The host that it fails with: the one in its address, unless it was told another name. */
  readonly machine: string;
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

export interface Shard {
  readonly id: number;
  /** Every change to the shard names the version it was planned on, and raises it. */
  readonly version: number;
  readonly epoch: number;
  readonly slots: Slots;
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
  /** Nodes that are to leave the shard, once the master has taken them out of the in-sync set. */
  readonly leaving: readonly NodeId[];
  /** The default `minInSync` has risen past it. It takes writes alone, as it did, until it has had a second member. */
  readonly awaitsSecond: boolean;
  /** The other two give up their slots and then go. An abandoned one has lost its data, and never gets a master again. */
  readonly fate: 'kept' | 'retiring' | 'abandoned';
}

/** Slots that are to go to a shard, from whichever shards have them. */
export interface Order {
  readonly to: number;
  readonly slots: Slots;
}

export interface Reassignment {
  readonly cause: 'declaration' | 'operator' | 'balance';
  /** What is left to do, moves under way included. No slot is in two orders, or with its target already. */
  readonly orders: readonly Order[];
  /** Of all the orders at first. */
  readonly slotCount: number;
}

/** Part of an order, on its way from one master to another. It lasts no longer than the order and both epochs. */
export interface Move extends Order {
  readonly id: string;
  readonly from: number;
  readonly fromEpoch: number;
  readonly toEpoch: number;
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
  /** How long a replica may be gone before another node takes its place. */
  readonly replaceAfterMs: number;
  /** How long all of a shard's nodes may be gone before its slots go to the others, empty; 0 for ever. */
  readonly abandonAfterMs: number;
  /** For each move; 0 for no limit. */
  readonly moveBytesPerSecond: number;
  /** What the sentinels keep even by themselves. */
  readonly balance: 'off' | 'slots' | 'memory' | 'traffic';
  /** How long the shards must have been uneven before they do. */
  readonly balanceAfterMs: number;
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
  readonly reassignment: Reassignment | null;
  readonly moves: readonly Move[];
  /** For maintenance: nothing is placed or moved unasked. Failover goes on. */
  readonly isPaused: boolean;
  /** Nodes that are to leave their shards, and to get no new place. */
  readonly draining: readonly NodeId[];
  /** Spares whose data is their former shard's, and is to be dropped; each since this version of the group. */
  readonly released: readonly { readonly id: NodeId; readonly version: number }[];
  /** The highest epoch of the shards that are gone. A new one starts above it, since it may have the same id. */
  readonly retiredEpoch: number;
}

export interface Topology {
  readonly version: number;
  readonly groups: readonly Group[];
  /** The highest version of the deleted groups whose records were dropped. */
  readonly purgedVersion: number;
}

export const GROUP_NAME_PATTERN = '^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$';
export const DEFAULT_DOWN_AFTER_MS = 500;
export const DEFAULT_BUSY_AFTER_MS = 10_000;
export const DEFAULT_REPLACE_AFTER_MS = 10_000;

export const GROUPS = new ListIndex(({ name }: Group) => name);
export const SHARDS = new ListIndex(({ id }: Shard) => id);
export const NODES = new ListIndex(({ id }: NodeRecord) => id);
const shardsByNode = new WeakMap<readonly Shard[], ReadonlyMap<NodeId, Shard>>();

export function blankGroup(name: string): Group {
  const lists = { shards: [], nodes: [], moves: [], draining: [], released: [] };
  return { name, version: 0, spec: null, reassignment: null, isPaused: false, retiredEpoch: 0, ...lists };
}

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
  return GROUPS.find(topology.groups, name);
}

export function findNode(group: Group, id: NodeId | null): NodeRecord | undefined {
  return id === null ? undefined : NODES.find(group.nodes, id);
}

export function findShard(group: Group, id: number): Shard | undefined {
  return SHARDS.find(group.shards, id);
}

export function shardOf({ shards }: Group, id: NodeId): Shard | undefined {
  if (shards.length <= 1) return shards.find(({ nodes }) => nodes.includes(id));
  const known = shardsByNode.get(shards);
  if (known) return known.get(id);
  const byNode = new Map<NodeId, Shard>();
  for (const shard of shards) for (const node of shard.nodes) byNode.set(node, shard);
  shardsByNode.set(shards, byNode);
  return byNode.get(id);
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

// Turns an operator's request into a change of topology, or throws the reason why not. Pure.
import { formatAddress, sameAddress } from '../protocol/address.ts';
import type { GroupDeclaration } from '../protocol/rest.ts';
import {
  DEFAULT_BUSY_AFTER_MS,
  DEFAULT_DOWN_AFTER_MS,
  DEFAULT_REPLACE_AFTER_MS,
  findGroup,
  findNode,
  type Group,
  type GroupSpec,
  type NodeId,
  type NodeRecord,
  nodesOf,
  type Shard,
  shardOf,
  type Topology,
} from '../protocol/topology.ts';
import { answersOf } from './failover/election.ts';
import { successorsOf } from './failover/shard-planner.ts';
import type { Evidence } from './health/evidence.ts';
import { supplyOf } from './placement/reconciler.ts';
import { problems } from './problems.ts';
import type { Change } from './topology/changes.ts';
import { withMaster, withNodes, withSwitchover } from './topology/shard-steps.ts';

export const MAX_GROUPS = 1024;

export type DeclaredGroup = Group & { readonly spec: GroupSpec };
export type ShardChange = Extract<Change, { type: 'shard' }>;

export function isDeclared(group: Group | undefined): group is DeclaredGroup {
  return Boolean(group?.spec);
}

export function requireGroup(topology: Topology, name: string): DeclaredGroup {
  const group = findGroup(topology, name);
  if (!isDeclared(group)) throw problems.noSuchGroup(name);
  return group;
}

export function requireShard(group: Group, id: number): Shard {
  const shard = group.shards.find((candidate) => candidate.id === id);
  if (!shard) throw problems.noSuchShard(group.name);
  return shard;
}

const usualMinInSync = (replicas: number): number => (replicas >= 2 ? 2 : 1);

/** A field that is left out keeps its value, so that a short declaration cannot reset a group by accident. */
export function specFrom(declaration: GroupDeclaration, old: GroupSpec | undefined): GroupSpec {
  const replicas = declaration.replicas ?? old?.replicas ?? 1;
  const hasOwnMinimum = old !== undefined && old.minInSync !== usualMinInSync(old.replicas);
  const spec: GroupSpec = {
    kind: declaration.kind,
    shards: declaration.shards ?? old?.shards ?? (declaration.kind === 'sharded' ? 3 : 1),
    replicas,
    remoteReplicas: declaration.remoteReplicas ?? old?.remoteReplicas ?? 0,
    durability: declaration.durability ?? old?.durability ?? 'sync',
    minInSync: declaration.minInSync ?? (hasOwnMinimum ? old.minInSync : usualMinInSync(replicas)),
    downAfterMs: declaration.downAfterMs ?? old?.downAfterMs ?? DEFAULT_DOWN_AFTER_MS,
    busyAfterMs: declaration.busyAfterMs ?? old?.busyAfterMs ?? DEFAULT_BUSY_AFTER_MS,
    replaceAfterMs: declaration.replaceAfterMs ?? old?.replaceAfterMs ?? DEFAULT_REPLACE_AFTER_MS,
    abandonAfterMs: declaration.abandonAfterMs ?? old?.abandonAfterMs ?? 0,
    moveBytesPerSecond: declaration.moveBytesPerSecond ?? old?.moveBytesPerSecond ?? 0,
    balance: declaration.balance ?? old?.balance ?? 'off',
  };
  if (spec.kind === 'replicated' && spec.shards !== 1) throw problems.invalid('A replicated group has one shard.');
  if (spec.minInSync > replicas + 1)
    throw problems.invalid(`minInSync cannot exceed the ${replicas + 1} nodes of a shard.`);
  return spec;
}

/** Undefined if the group is declared so already. */
export function planDeclaration(topology: Topology, name: string, declaration: GroupDeclaration): Change | undefined {
  const group = findGroup(topology, name);
  if (!group && topology.groups.length >= MAX_GROUPS)
    throw problems.conflict(`A quorum holds at most ${MAX_GROUPS} groups.`);
  const old = group?.spec ?? undefined;
  const spec = specFrom(declaration, old?.kind === declaration.kind ? old : undefined);
  if (JSON.stringify(spec) === JSON.stringify(old)) return undefined;
  if (group && old && group.shards.length > 0) {
    if (spec.kind !== old.kind)
      throw problems.conflict(`The group is ${old.kind}; declare another group for another kind.`);
    if (spec.shards !== old.shards)
      throw problems.conflict(`The group has ${old.shards} shards, and slots cannot be moved.`);
    const most = (remote: boolean): number =>
      Math.max(...group.shards.map((shard) => nodesOf(group, shard).filter((node) => node.remote === remote).length));
    const isCut = (wanted: number, was: number, held: number): boolean => wanted < was && wanted < held;
    if (
      isCut(spec.replicas, old.replicas, most(false) - 1) ||
      isCut(spec.remoteReplicas, old.remoteReplicas, most(true))
    )
      throw problems.conflict('A shard has more replicas than that; stop and remove some first.');
  }
  const why = `declared as ${spec.kind}: ${spec.shards} x (1 master + ${spec.replicas} replicas)`;
  return { type: 'declare', group: name, groupVersion: group?.version ?? 0, spec, why };
}

/** Undefined if `to` is the master already. */
export function planSwitchover(
  group: Group,
  shard: Shard,
  to: NodeId | undefined,
  evidence: Evidence,
): ShardChange | undefined {
  if (shard.master === null) throw problems.conflict('The shard has no master; the group says whom it waits for.');
  if (to === shard.master) return undefined;
  if (shard.switchoverTo !== null) throw problems.conflict('A switchover is already under way.');
  const target = successorsOf(group, shard, evidence).find(({ id }) => id === (to ?? id));
  if (!target) throw problems.conflict(`${to ? 'That node is no' : 'The shard has no'} live replica that is in sync.`);
  const why = `shard ${shard.id}: switching over to ${formatAddress(target)}`;
  return { type: 'shard', group: group.name, shard: withSwitchover(shard, target.id), why };
}

/** Undefined if the group has no such node. A live one would only join again, and a member may hold the only copy. */
export function planRemoval(group: Group, id: NodeId, evidence: Evidence): Change | undefined {
  const [node, shard] = [findNode(group, id), shardOf(group, id)];
  if (!node) return undefined;
  if (evidence.healthOf(node) === 'up') throw problems.conflict('The node is running; stop it first.');
  if (shard?.inSync.some((member) => member.id === id))
    throw problems.conflict('The node is still in the in-sync set, and may hold writes that no live node has.');
  const shards = shard
    ? [
        withNodes(
          shard,
          shard.nodes.filter((other) => other !== id),
        ),
      ]
    : [];
  const why = `${formatAddress(node)} is removed`;
  return { type: 'place', group: group.name, groupVersion: group.version, shards, forget: [id], why };
}

/** With none of the shard's nodes left, an empty spare takes the place of one, by preference at its address. */
export function planDataLoss(group: DeclaredGroup, shard: Shard, to: NodeId | undefined, evidence: Evidence): Change {
  if (shard.master !== null) throw problems.conflict('The shard has a master, so there is no loss to accept.');
  const absent = nodesOf(group, shard).filter((node) => evidence.healthOf(node) !== 'up');
  const predecessorOf = (spare: NodeRecord): NodeRecord | undefined => absent.find((old) => sameAddress(old, spare));
  const spares = absent.length === shard.nodes.length ? supplyOf(group, group.spec, evidence).usable : [];
  const answering = answersOf(group, shard, evidence).map(({ node }) => node);
  const node = [...answering, ...spares.filter(predecessorOf), ...spares].find(({ id }) => id === (to ?? id));
  if (!node)
    throw problems.conflict(
      `${to ? 'That node is no' : 'There is no'} live node of the shard, nor an empty spare; start one first.`,
    );
  const why = `shard ${shard.id}: ${formatAddress(node)} is made master by an operator who accepts the loss of data`;
  const forget = answering.includes(node) ? [] : [(predecessorOf(node) ?? absent[0]).id];
  const nodes = shard.nodes.map((id) => (forget.includes(id) ? node.id : id));
  const shards = [withMaster({ ...shard, nodes }, node.id, [node])];
  return { type: 'place', group: group.name, groupVersion: group.version, shards, forget, why };
}

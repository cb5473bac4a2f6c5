// Declares a group, or changes its declaration. Pure.

import type { GroupDeclaration } from '../../protocol/rest.ts';
import {
  DEFAULT_BUSY_AFTER_MS,
  DEFAULT_DOWN_AFTER_MS,
  DEFAULT_REPLACE_AFTER_MS,
  findGroup,
  type GroupSpec,
  type Topology,
} from '../../protocol/topology.ts';
import { problems } from '../problems.ts';
import { isFormed } from '../recovery/custody.ts';
import { hasRoomForGroup, isDeleted, MAX_GROUPS } from '../requests.ts';
import { DEFAULT_BALANCE_AFTER_MS } from '../slots/balancer.ts';
import type { Change } from '../topology/changes.ts';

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
    balanceAfterMs: declaration.balanceAfterMs ?? old?.balanceAfterMs ?? DEFAULT_BALANCE_AFTER_MS,
  };
  if (spec.kind === 'replicated' && spec.shards !== 1) throw problems.invalid('A replicated group has one shard.');
  if (spec.minInSync > replicas + 1)
    throw problems.invalid(`minInSync cannot exceed the ${replicas + 1} nodes of a shard.`);
  if (spec.abandonAfterMs > 0 && spec.durability !== 'async')
    throw problems.invalid('abandonAfterMs gives up data, so it must be 0 where durability is "sync".');
  if (spec.kind === 'replicated' && (spec.abandonAfterMs > 0 || spec.balance !== 'off'))
    throw problems.invalid(
      'A replicated group has no other shard to give slots to; leave out abandonAfterMs and balance.',
    );
  return spec;
}

/** Undefined if the group is declared so already. */
export function planDeclaration(topology: Topology, name: string, declaration: GroupDeclaration): Change | undefined {
  const group = findGroup(topology, name);
  if ((!group || isDeleted(group)) && !hasRoomForGroup(topology))
    throw problems.conflict(`A quorum holds at most ${MAX_GROUPS} groups.`);
  const old = group?.spec ?? undefined;
  const spec = specFrom(declaration, old?.kind === declaration.kind ? old : undefined);
  if (JSON.stringify(spec) === JSON.stringify(old)) return undefined;
  if (old && old.kind !== spec.kind && isFormed(group))
    throw problems.conflict(`The group is ${old.kind}; delete it first, or declare another group.`);
  const why = `declared as ${spec.kind}: ${spec.shards} x (1 master + ${spec.replicas} replicas)`;
  return { type: 'declare', group: name, groupVersion: group?.version ?? 0, spec, why };
}

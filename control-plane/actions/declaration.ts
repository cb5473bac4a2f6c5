// Declares a group, or changes its declaration. Pure.

import type { GroupDeclaration } from '../../protocol/rest.ts';
import {
  DEFAULT_BUSY_AFTER_MS,
  DEFAULT_DOWN_AFTER_MS,
  DEFAULT_REPLACE_AFTER_MS,
  findGroup,
  type Group,
  type GroupSpec,
  type Shard,
  type Topology,
} from '../../protocol/topology.ts';
import { problems } from '../problems.ts';
import { isFormed } from '../recovery/custody.ts';
import { hasRoomForGroup, isDeleted, MAX_GROUPS, placing } from '../requests.ts';
import { DEFAULT_BALANCE_AFTER_MS } from '../slots/balancer.ts';
import type { Change } from '../topology/changes.ts';
import { withAwaitsSecond } from '../topology/shard-steps.ts';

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

/** More replicas must not stop the writes while they are filled. A minimum that is asked for holds at once. */
function shardsToMark({ shards, spec: old }: Group, spec: GroupSpec, { minInSync }: GroupDeclaration): Shard[] {
  const awaits = (shard: Shard): boolean =>
    minInSync === undefined &&
    spec.minInSync > 1 &&
    shard.inSync.length === 1 &&
    (shard.awaitsSecond || old?.minInSync === 1);
  return shards.flatMap((shard) =>
    awaits(shard) === shard.awaitsSecond ? [] : [withAwaitsSecond(shard, awaits(shard))],
  );
}

/** Undefined if the group is declared so already. */
export function planDeclaration(topology: Topology, name: string, declaration: GroupDeclaration): Change | undefined {
  const group = findGroup(topology, name);
  if ((!group || isDeleted(group)) && !hasRoomForGroup(topology))
    throw problems.conflict(`A quorum holds at most ${MAX_GROUPS} groups.`);
  const old = group?.spec ?? undefined;
  const spec = specFrom(declaration, old?.kind === declaration.kind ? old : undefined);
  const shards = group ? shardsToMark(group, spec, declaration) : [];
  if (shards.length === 0 && JSON.stringify(spec) === JSON.stringify(old)) return undefined;
  if (old && old.kind !== spec.kind && isFormed(group))
    throw problems.conflict(`The group is ${old.kind}; delete it first, or declare another group.`);
  const why = `declared as ${spec.kind}: ${spec.shards} x (1 master + ${spec.replicas} replicas)`;
  if (group && shards.length > 0) return placing(group, why, { shards, set: { spec } });
  return { type: 'declare', group: name, groupVersion: group?.version ?? 0, spec, why };
}

// What every request of an operator starts from: the group and the shard that it names. Pure.

import { findGroup, findShard, type Group, type GroupSpec, type Shard, type Topology } from '../protocol/topology.ts';
import type { Evidence } from './health/evidence.ts';
import { problems } from './problems.ts';
import type { GroupLoads } from './surveying.ts';
import type { Change } from './topology/changes.ts';

export const MAX_GROUPS = 1024;

export type DeclaredGroup = Group & { readonly spec: GroupSpec };

export interface Action {
  /** Undefined if there is nothing to do. Throws the reason for a refusal. Only one with `isMet` can count on `survey`. */
  plan(topology: Topology, evidence: Evidence, survey: GroupLoads): Change | undefined;
  /** Of a one-off action, which is refused unless the group that its forecast ends with passes this. */
  isMet?(outcome: Group): boolean;
}

type Placing = Extract<Change, { type: 'place' }>;

export function isDeclared(group: Group | undefined): group is DeclaredGroup {
  return Boolean(group?.spec);
}

/** Its record stays, so that its nodes can be told, and none of them brings it back. One that never formed leaves a blank. */
export function isDeleted(group: Group): boolean {
  return group.spec === null && (group.retiredEpoch > 0 || group.nodes.length === 0);
}

export function hasRoomForGroup({ groups }: Topology): boolean {
  return groups.filter((group) => !isDeleted(group)).length < MAX_GROUPS;
}

export function requireGroup(topology: Topology, name: string): DeclaredGroup {
  const group = findGroup(topology, name);
  if (!isDeclared(group)) throw problems.noSuchGroup(name);
  return group;
}

export function requireShard(group: Group, id: number): Shard {
  const shard = findShard(group, id);
  if (!shard) throw problems.noSuchShard(group.name);
  return shard;
}

/** A change that takes effect only on the group as it is now. */
export function placing(group: Group, why: string, parts: Partial<Placing>): Placing {
  return { type: 'place', group: group.name, groupVersion: group.version, shards: [], forget: [], why, ...parts };
}

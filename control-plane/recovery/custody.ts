// Whose nodes a quorum looks after, and which of their groups it has yet to rebuild. Part of the replicated state. Pure.
import type { Reign } from '../../protocol/link.ts';
import { findGroup, findNode, type Group, type Topology } from '../../protocol/topology.ts';

/** More than any node can be ahead of the copies that a recovery sees, so no node ever sees a version go back. */
export const VERSION_LEAP = 1_000_000;

export interface Custody {
  readonly deployment: string;
  /** Rises with each recovery. A node obeys the highest that it has heard of. */
  readonly generation: number;
  /** Groups whose record here may be behind their nodes. Nothing changes them until they are rebuilt. */
  readonly pending: readonly string[];
}

/** All that the Raft log decides, and so all that a snapshot holds. */
export interface ReplicatedState {
  readonly topology: Topology;
  /** Null in a quorum that has only ever had the deployment that it founded. */
  readonly custody: Custody | null;
}

export type RecoveryStep =
  | { readonly type: 'claim'; readonly deployment: string; readonly generation: number; readonly follows: number }
  | { readonly type: 'rebuilt'; readonly generation: number; readonly group: Group };

export function reignOf(lineage: string, custody: Custody | null): Reign {
  return { deployment: custody?.deployment ?? lineage, lineage, generation: custody?.generation ?? 0 };
}

export function isFormed(group: Group | null | undefined): group is Group {
  return (group?.shards.length ?? 0) > 0;
}

/** 0 until the group first forms. It outlasts a deletion, and shards that are made later start above it. */
export function lastEpochOf(group: Group | null | undefined): number {
  return Math.max(group?.retiredEpoch ?? 0, ...(group?.shards ?? []).map(({ epoch }) => epoch));
}

/** No group has ever formed here, so there are no nodes to disown by taking another deployment's. */
export function isFresh(topology: Topology): boolean {
  return topology.groups.every((group) => lastEpochOf(group) === 0);
}

/** A node's copy tells of shards, or of their deletion, that the topology knows nothing of, and never did. */
export function isUnaccountedFor(topology: Topology, copy: Group | null | undefined): copy is Group {
  if (!copy || copy.version <= topology.purgedVersion) return false;
  const record = findGroup(topology, copy.name);
  return !isFormed(record) && lastEpochOf(copy) > lastEpochOf(record);
}

/** The quorum has no record of the group's shards that it can trust. */
export function lacksShards({ topology, custody }: ReplicatedState, name: string): boolean {
  return custody !== null && (custody.pending.includes(name) || !isFormed(findGroup(topology, name)));
}

/** The clock makes an operator's later call outrank an earlier one that this quorum has never heard of. */
export function planClaim(
  custody: Custody | null,
  deployment: string,
  seen: number,
  wallClockMs: number,
): RecoveryStep {
  const follows = custody?.generation ?? 0;
  return { type: 'claim', deployment, follows, generation: Math.max(wallClockMs, follows + 1, seen + 1) };
}

/** Undefined if the step was planned on a state that has passed. */
export function applyRecoveryStep(state: ReplicatedState, step: RecoveryStep): ReplicatedState | undefined {
  const { topology, custody } = state;
  if (step.type === 'claim') {
    if (step.follows !== (custody?.generation ?? 0)) return undefined;
    const version = topology.version + VERSION_LEAP;
    const pending = topology.groups.filter(isFormed).map(({ name }) => name);
    // A pending group keeps its version, by which it is compared with the nodes' copies.
    const groups = topology.groups.map((group) => (pending.includes(group.name) ? group : { ...group, version }));
    const { deployment, generation } = step;
    return { topology: { ...topology, version, groups }, custody: { deployment, generation, pending } };
  }
  const { group } = step;
  if (custody?.generation !== step.generation) return undefined;
  if (!custody.pending.includes(group.name) && !isUnaccountedFor(topology, group)) return undefined;
  const version = Math.max(topology.version + 1, group.version);
  const others = topology.groups.filter(({ name }) => name !== group.name);
  const groups = others.map((other) => {
    const nodes = other.nodes.filter(({ id }) => other.shards.length > 0 || !findNode(group, id));
    return nodes.length === other.nodes.length ? other : { ...other, version, nodes };
  });
  return {
    topology: { ...topology, version, groups: [...groups, { ...group, version }] },
    custody: { ...custody, pending: custody.pending.filter((name) => name !== group.name) },
  };
}

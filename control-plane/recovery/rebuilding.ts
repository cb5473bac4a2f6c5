// Rebuilds a group from the copies that its nodes hold. Pure.
//
// Any copy may be behind on masters and in-sync sets, so none is believed on those. It is believed on which nodes a
// shard has: a master stores that before it sends a newcomer any data, so a node that holds writes is named by the copy
// of one that held them before. Once every node of the newest copy has pledged, no other can hold anything, and no
// earlier quorum can move any of them. Each shard is then sealed, and its furthest node is elected.
//
// It is believed on slots too. A source syncs a handover before it deletes a key, and a target writes it down before it
// serves one, so the newest copy gives each slot to a shard that has all its keys.
// If the newest copy has no shards, the group was deleted, and stays so.
import type { Holding } from '../../protocol/link.ts';
import {
  findGroup,
  findNode,
  type Group,
  type NodeId,
  type NodeRecord,
  type Shard,
  shardOf,
} from '../../protocol/topology.ts';
import { isUnaccountedFor, type ReplicatedState, VERSION_LEAP } from './custody.ts';

/** A node may have been fenced at epochs that neither its log nor its stored copy shows. */
const EPOCH_LEAP = 1000;
/** No run has this incarnation, so the election treats every member as restarted, and waits for them all. */
const NO_RUN = '0'.repeat(40);

/** A linked node that obeys no earlier quorum. */
export interface Witness {
  readonly node: NodeRecord;
  readonly holding: Holding | null;
}

export interface Rebuilding {
  /** The newest copy. */
  readonly basis: Group;
  readonly witnesses: readonly Witness[];
  readonly missing: readonly NodeRecord[];
}

/** The groups that wait to be rebuilt. */
export function rebuildingsOf({ topology, custody }: ReplicatedState, everyone: readonly Witness[]): Rebuilding[] {
  if (!custody) return [];
  const offered = everyone.flatMap(({ node, holding }) =>
    isUnaccountedFor(topology, holding?.group) ? [node.group] : [],
  );
  return [...new Set([...custody.pending, ...offered])].map((name) => {
    const witnesses = everyone.filter(({ node }) => node.group === name);
    const copies = witnesses.flatMap(({ holding }) => holding?.group ?? []);
    const candidates = custody.pending.includes(name)
      ? [findGroup(topology, name) as Group, ...copies]
      : copies.filter((copy) => isUnaccountedFor(topology, copy));
    const [basis] = candidates.sort((left, right) => right.version - left.version);
    const present = new Set(witnesses.map(({ node }) => node.id));
    const holders = new Set(basis.shards.flatMap(({ fate, nodes }) => (fate === 'abandoned' ? [] : nodes)));
    return { basis, witnesses, missing: basis.nodes.filter(({ id }) => holders.has(id) && !present.has(id)) };
  });
}

function sealedAnew(shard: Shard, group: Group, witnesses: ReadonlyMap<NodeId, Witness>): Shard {
  const isMember = (id: NodeId): boolean => shard.inSync.some((member) => member.id === id);
  // A remote replica is never waited for, unless an operator has made it master.
  const isRemote = (id: NodeId): boolean =>
    findNode(group, id)?.remote === true && witnesses.get(id)?.node.remote !== false;
  const members = shard.nodes.filter((id) => isMember(id) || !isRemote(id));
  const present = members.filter((id) => witnesses.has(id));
  const epochs = shard.nodes.map((id) => witnesses.get(id)?.holding?.epoch ?? 0);
  return {
    ...shard,
    version: shard.version + VERSION_LEAP,
    epoch: Math.max(shard.epoch, ...epochs) + EPOCH_LEAP,
    master: null,
    switchoverTo: null,
    // A shard with none of its nodes stays down for them.
    inSync: (present.length > 0 ? present : members).map((id) => ({ id, incarnation: NO_RUN })),
  };
}

/** Undefined while a node is missing that the operator has not given up. Spares are left out and register again, unless drained or released. */
export function rebuilt({ basis, witnesses, missing }: Rebuilding, givenUp: readonly NodeId[]): Group | undefined {
  if (missing.some(({ id }) => !givenUp.includes(id))) return undefined;
  const byId = new Map(witnesses.map((witness) => [witness.node.id, witness]));
  const marked = new Set([...basis.draining, ...basis.released.map(({ id }) => id)]);
  const nodes = basis.nodes.filter(({ id }) => marked.has(id) || shardOf(basis, id));
  return {
    ...basis,
    version: basis.version + VERSION_LEAP,
    moves: [],
    shards: basis.shards.map((shard) => sealedAnew(shard, basis, byId)),
    nodes: nodes.map((node) => byId.get(node.id)?.node ?? node),
  };
}

// An operator's actions on nodes: each gives a change of topology, or throws the reason why not. Pure.
import { formatAddress } from '../../protocol/address.ts';
import { findNode, type Group, type NodeId, shardOf } from '../../protocol/topology.ts';
import type { Evidence } from '../health/evidence.ts';
import { problems } from '../problems.ts';
import { placing } from '../requests.ts';
import type { Change } from '../topology/changes.ts';
import { withNodes } from '../topology/shard-steps.ts';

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
  return placing(group, why, { shards, forget: [id] });
}

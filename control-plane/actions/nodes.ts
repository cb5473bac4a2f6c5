// An operator's actions on nodes: each gives a change of topology, or throws the reason why not. Pure.
import { formatAddress } from '../../protocol/address.ts';
import type { NodeChoice } from '../../protocol/rest.ts';
import { findNode, type Group, type NodeId, type NodeRecord, shardOf } from '../../protocol/topology.ts';
import type { Evidence } from '../health/evidence.ts';
import { problems } from '../problems.ts';
import { placing } from '../requests.ts';
import type { Change } from '../topology/changes.ts';
import { withNodes } from '../topology/shard-steps.ts';

/** Undefined if the group has no such node. A live one would only join again, and a member may hold the only copy. */
export function planRemoval(group: Group, id: NodeId, evidence: Evidence): Change | undefined {
  const [node, shard] = [findNode(group, id), shardOf(group, id)];
  if (!node) return undefined;
  if (evidence.healthOf(node) === 'up')
    throw problems.conflict(
      shard
        ? `The node is running. Drain it with POST /v1/groups/${group.name}/drain, and stop it once it is a spare.`
        : 'The node is running, and would join again; stop it first.',
    );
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
  const why = `${formatAddress(node)} is forgotten`;
  return placing(group, why, { shards, forget: [id] });
}

function isChosen({ id, machine, host }: NodeRecord, choice: NodeChoice): boolean {
  return id === choice.node || machine === choice.host || host === choice.host;
}

/** Undefined if the nodes are marked so already. */
export function planDraining(group: Group, choice: NodeChoice, isDraining: boolean): Change | undefined {
  if ((choice.node === undefined) === (choice.host === undefined))
    throw problems.invalid('Give either "node" or "host".');
  const chosen = group.nodes.filter((node) => isChosen(node, choice));
  if (chosen.length === 0) throw problems.noSuchNode(group.name);
  const ids = new Set(chosen.map(({ id }) => id));
  const draining = [...group.draining.filter((id) => !ids.has(id)), ...(isDraining ? ids : [])];
  if (draining.length === group.draining.length) return undefined;
  const subject = choice.host === undefined ? formatAddress(chosen[0]) : `the host ${choice.host}`;
  return placing(group, `${subject} is ${isDraining ? 'to be drained' : 'no longer drained'}`, { set: { draining } });
}

export function isDrained(group: Group, choice: NodeChoice): boolean {
  return !group.nodes.some((node) => isChosen(node, choice) && shardOf(group, node.id));
}

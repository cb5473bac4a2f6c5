// An operator's actions on one shard: each gives a change of topology, or throws the reason why not. Pure.
import { formatAddress, sameAddress } from '../../protocol/address.ts';
import { type Group, type NodeId, type NodeRecord, nodesOf, type Shard } from '../../protocol/topology.ts';
import { answersOf } from '../failover/election.ts';
import { successorsOf } from '../failover/shard-planner.ts';
import type { Evidence } from '../health/evidence.ts';
import { abandonment, obstacleToAbandoning } from '../placement/abandon.ts';
import { supplyOf } from '../placement/supply.ts';
import { problems } from '../problems.ts';
import { type DeclaredGroup, placing } from '../requests.ts';
import type { Change } from '../topology/changes.ts';
import { withMaster, withSwitchover } from '../topology/shard-steps.ts';

export type ShardChange = Extract<Change, { type: 'shard' }>;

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

/** With none of the shard's nodes left, an empty spare takes the place of one, by preference at its address. */
export function planDataLoss(group: DeclaredGroup, shard: Shard, to: NodeId | undefined, evidence: Evidence): Change {
  if (shard.fate === 'abandoned') throw problems.conflict('The shard is abandoned, and its slots go to the others.');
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
  return placing(group, why, { shards, forget });
}

/** Undefined if the shard is abandoned already. */
export function planAbandonment(group: Group, shard: Shard, evidence: Evidence): Change | undefined {
  if (shard.fate === 'abandoned') return undefined;
  const obstacle = obstacleToAbandoning(group, shard, evidence);
  if (obstacle) throw problems.conflict(obstacle);
  return abandonment(group, [shard], `shard ${shard.id} is abandoned by an operator who accepts the loss of its keys`);
}

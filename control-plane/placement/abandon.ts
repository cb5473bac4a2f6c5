// Gives up the data of shards whose nodes are gone, so that the others can serve their slots. Pure.
import { formatAddress } from '../../protocol/address.ts';
import { type Group, type GroupSpec, type NodeRecord, nodesOf, type Shard } from '../../protocol/topology.ts';
import type { Evidence } from '../health/evidence.ts';
import type { Change } from '../topology/changes.ts';
import { withFate } from '../topology/shard-steps.ts';
import { Draft } from './draft.ts';
import { chooseShards, orderEvenly } from './resizing.ts';

/** All of the shard's nodes, but for newcomers that never got any of its data. */
function holdersOf(group: Group, shard: Shard, evidence: Evidence): NodeRecord[] {
  return nodesOf(group, shard).filter(
    (node) =>
      evidence.healthOf(node) !== 'up' ||
      evidence.reportOf(node)?.position !== null ||
      shard.inSync.some(({ id }) => id === node.id),
  );
}

/** Why the shard may not be abandoned, as a sentence for an operator. */
export function obstacleToAbandoning(group: Group, shard: Shard, evidence: Evidence): string | undefined {
  if (shard.master !== null) return 'The shard has a master. To be rid of it and keep its keys, declare fewer shards.';
  const running = holdersOf(group, shard, evidence).find((node) => evidence.healthOf(node) === 'up');
  if (running) return `${formatAddress(running)} of the shard is running; accept-data-loss keeps what it has.`;
  if (group.shards.some(({ master }) => master !== null)) return undefined;
  return 'No other shard has a master to take the slots; start an empty node and use accept-data-loss.';
}

export function abandonment(group: Group, shards: readonly Shard[], why: string): Change {
  const draft = new Draft(group);
  draft.explain(why);
  for (const shard of shards) draft.put(withFate(shard, 'abandoned'));
  chooseShards(draft, group.spec as GroupSpec);
  orderEvenly(draft);
  return draft.toChange();
}

/** Only a cache does this by itself, and only if it was declared to. A node that is only busy is not gone. */
export function overdueAbandonment(group: Group, spec: GroupSpec, evidence: Evidence): Change | undefined {
  if (spec.durability !== 'async' || spec.abandonAfterMs === 0) return undefined;
  const isGone = (node: NodeRecord): boolean =>
    evidence.healthOf(node) !== 'busy' && evidence.downForMs(node) >= spec.abandonAfterMs;
  const lost = group.shards.filter(
    (shard) =>
      shard.master === null &&
      shard.fate !== 'abandoned' &&
      obstacleToAbandoning(group, shard, evidence) === undefined &&
      holdersOf(group, shard, evidence).every(isGone),
  );
  if (lost.length === 0) return undefined;
  const subject = lost.length === 1 ? `shard ${lost[0].id} is` : `shards ${lost.map(({ id }) => id).join(', ')} are`;
  return abandonment(group, lost, `${subject} abandoned, after ${spec.abandonAfterMs} ms without a node`);
}

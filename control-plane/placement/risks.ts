// Finds the hosts and zones whose loss would lose acknowledged writes. Pure.

import type { Group, NodeRecord } from '../../protocol/topology.ts';
import { groupedBy } from './grouping.ts';

/** The host that all the nodes are on, or else the zone that they are all in. */
function commonGroundOf([first, ...others]: readonly NodeRecord[]): string | undefined {
  if (others.every(({ machine }) => machine === first.machine)) return `host ${first.machine}`;
  return first.zone !== null && others.every(({ zone }) => zone === first.zone) ? `zone ${first.zone}` : undefined;
}

/** Only the in-sync set counts, since no other node is sure to have every write. */
export function risksOf(group: Group): string[] {
  const nodes = new Map(group.nodes.map((node) => [node.id, node]));
  const exposed = groupedBy(
    group.shards.filter(({ fate, slots }) => fate !== 'abandoned' && slots.length > 0),
    ({ inSync }) => commonGroundOf(inSync.map(({ id }) => nodes.get(id) as NodeRecord)),
  );
  return [...exposed].flatMap(([ground, shards]) => {
    const whose = `${shards.length === 1 ? 'shard' : 'shards'} ${shards.map(({ id }) => id).join(', ')}`;
    return ground ? [`Losing ${ground} would lose the data of ${whose}: no copy elsewhere is in sync.`] : [];
  });
}

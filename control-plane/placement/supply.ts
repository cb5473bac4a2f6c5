// Which of a group's spares may be given a place. Pure.
import type { Group, GroupSpec, NodeRecord, Shard } from '../../protocol/topology.ts';
import type { Evidence } from '../health/evidence.ts';

export interface Supply {
  /** Live spares that may be given a place, in the order that they get one. */
  readonly usable: NodeRecord[];
  /** The same of remote ones. */
  readonly remote: NodeRecord[];
  /** Live spares, remote or not, that will be usable once they have dropped their former shard's data. */
  readonly emptying: NodeRecord[];
  /** Live spares whose data would be overwritten. */
  readonly refused: NodeRecord[];
}

const hostOrder = new Intl.Collator('en', { numeric: true });

export function sparesOf(group: Group): NodeRecord[] {
  const placed = new Set(group.shards.flatMap(({ nodes }) => nodes));
  return group.nodes.filter(({ id }) => !placed.has(id));
}

/** A released node keeps its data, and so is of no use, until every shard has a master. */
export function canReuseNodes(shards: readonly Shard[]): boolean {
  return shards.every(({ master }) => master !== null);
}

export function supplyOf(group: Group, spec: GroupSpec, evidence: Evidence): Supply {
  const draining = new Set(group.draining);
  const releases = new Map(group.released.map(({ id, version }) => [id, version]));
  const [empty, emptying, withData]: NodeRecord[][] = [[], [], []];
  const spares = sparesOf(group).sort(
    (left, right) => hostOrder.compare(left.host, right.host) || left.port - right.port,
  );
  for (const node of spares) {
    const report = evidence.reportOf(node);
    if (draining.has(node.id) || evidence.healthOf(node) !== 'up' || report?.logError !== null || report.leaving)
      continue;
    const releasedAt = releases.get(node.id);
    if (releasedAt === undefined) (report.keys === 0 ? empty : withData).push(node);
    else if (report.groupVersion >= releasedAt && report.keys === 0 && report.position === null) empty.push(node);
    else emptying.push(node);
  }
  // Data from outside can only become a new group's own, and only where it is clear whose and no slot rule applies.
  const adopts =
    group.shards.length === 0 && spec.kind === 'replicated' && withData.length === 1 && !withData[0].remote;
  const usable = (adopts ? [...withData, ...empty] : empty).filter((node) => !node.remote);
  return { usable, remote: empty.filter((node) => node.remote), emptying, refused: adopts ? [] : withData };
}

// Which nodes have something to do about a change of their group. The others only tell clients of it. Pure.
import { sameContent } from '../../protocol/group-patch.ts';
import { ListIndex } from '../../protocol/list-index.ts';
import { findShard, type Group, NODES, type NodeId, SHARDS, shardOf } from '../../protocol/topology.ts';

const MOVES = new ListIndex(({ id }: Group['moves'][number]) => id);
const RELEASES = new ListIndex(({ id }: Group['released'][number]) => id);

/** The items that differ, as they were and as they are. */
function changed<Item, Key>(index: ListIndex<Item, Key>, before: readonly Item[], after: readonly Item[]): Item[] {
  return index
    .differences(before, after)
    .flatMap(([old, item]) => (sameContent(old, item) ? [] : [old, item]))
    .filter((item) => item !== undefined);
}

export function concernedBy(before: Group | undefined, after: Group): Set<NodeId> {
  if (!before || !sameContent(before.spec, after.spec)) return new Set(after.nodes.map(({ id }) => id));
  const records = changed(NODES, before.nodes, after.nodes).map(({ id }) => id);
  const shards = [
    ...changed(SHARDS, before.shards, after.shards),
    ...records.map((id) => shardOf(after, id)),
    ...changed(MOVES, before.moves, after.moves).flatMap(({ from, to }) =>
      [from, to].map((id) => findShard(after, id)),
    ),
  ];
  const released = changed(RELEASES, before.released, after.released).map(({ id }) => id);
  return new Set([...records, ...released, ...shards.flatMap((shard) => shard?.nodes ?? [])]);
}

// What a spare does with the data and the history of the shard that it used to serve.
import type { Group, Member, NodeId } from '../../protocol/topology.ts';
import type { Log } from '../log/log.ts';

/** No epoch is ever begun under this name, so the log has no position. */
const NO_SHARD = 'spare';

/** While a shard is down, even an old copy may be worth something to an operator. */
function isReleased({ released, shards }: Group, id: NodeId): boolean {
  return released.some((each) => each.id === id) && shards.every(({ master }) => master !== null);
}

/** Returns whether there was data to drop. A spare that has data and is not released keeps it. */
export function letGoOfShard(log: Log, group: Group, { id, incarnation }: Member): boolean {
  const { keyspace } = log;
  const hasKeys = keyspace.keyCount > 0;
  if (hasKeys && !isReleased(group, id)) return false;
  // The history goes first, or a crash could leave an emptied log that passes for part of the shard's.
  log.shard = undefined;
  log.disown(incarnation);
  log.shard = NO_SHARD;
  if (isReleased(group, id)) {
    for (const database of keyspace.databases) database.flush();
    keyspace.libraries.removeAll(keyspace.journal);
    log.seal();
  }
  return hasKeys;
}

// Big groups with no processes behind them.
import { specFrom } from '../../control-plane/actions/declaration.ts';
import { evenRange } from '../../control-plane/placement/forming.ts';
import { newShard, withInSync } from '../../control-plane/topology/shard-steps.ts';
import { blankGroup, type Group, type NodeRecord } from '../../protocol/topology.ts';

export const REIGN = { deployment: 'd'.repeat(40), lineage: 'd'.repeat(40), generation: 0 };

let nodeCount = 0;

export function newNode(group: string): NodeRecord {
  const port = ++nodeCount;
  const [id, incarnation] = ['a', 'b'].map((filler) => `${port}`.padStart(40, filler));
  return { id, incarnation, group, host: '127.0.0.1', port, machine: id, zone: null, priority: 100, remote: false };
}

/** Shard N has the nodes 2N, its master, and 2N + 1, both in sync. */
export function healthyGroup(name: string, shardCount: number): Group {
  const blank = blankGroup(name);
  const teams = Array.from({ length: shardCount }, () => [newNode(name), newNode(name)]);
  const shards = teams.map((team, id) => withInSync(newShard(blank, id, [evenRange(id, shardCount)], team), team));
  const spec = specFrom({ kind: 'sharded', shards: shardCount, replicas: 1 }, undefined);
  return { ...blank, version: 1, spec, shards, nodes: teams.flat() };
}

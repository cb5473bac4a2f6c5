// Sentinel events when a sentinel learns of things in an awkward order.

import { expect, test } from 'vitest';
import { Announcer } from '../../control-plane/discovery/announcer.ts';
import type { Evidence } from '../../control-plane/health/evidence.ts';
import { newShard, sealed, withInSync, withMaster } from '../../control-plane/topology/shard-steps.ts';
import type { NodeRecord, Shard, Topology } from '../../protocol/topology.ts';
import { blankGroup } from '../../protocol/topology.ts';

const nodes: NodeRecord[] = [1, 2].map((port) => {
  return { id: `${port}`, incarnation: `${port}`, group: 'main', host: 'host', port, zone: null, priority: 100 };
});
const limits = { minInSync: 1, downAfterMs: 500, busyAfterMs: 10_000 };
const spec = { kind: 'replicated', shards: 1, replicas: 1, durability: 'sync', ...limits } as const;

function watcher(): (shard: Shard, deadId?: string) => string[] {
  const announcer = new Announcer();
  return (shard, deadId) => {
    const topology: Topology = { version: 1, groups: [{ name: 'main', version: 1, spec, shards: [shard], nodes }] };
    const evidence: Evidence = { healthOf: ({ id }) => (id === deadId ? 'dead' : 'up'), reportOf: () => undefined };
    return announcer.look(topology, evidence, 3).map(([channel]) => channel);
  };
}

const formed = newShard(blankGroup('main'), 0, [], nodes);
const elected = withMaster(sealed(formed), '2', [nodes[1]]);

test('a sentinel that hears of the seal before the verdict still reports the master as down first', () => {
  const look = watcher();
  look(formed);
  expect(look(sealed(formed))).toEqual(['+sdown', '+odown', '+new-epoch']);
  expect(look(sealed(formed), '1')).toEqual([]);
  expect(look(elected, '1')).toEqual(['+new-epoch', '+switch-master', '+slave']);
});

test('so does one that hears of the seal and the election together', () => {
  const look = watcher();
  look(formed);
  expect(look(elected)).toEqual(['+sdown', '+odown', '+new-epoch', '+switch-master', '+slave']);
  expect([look(elected), look(elected, '1'), look(elected)]).toEqual([[], [], []]);
  expect(look(withInSync(elected, nodes))).toEqual(['-sdown', '+slave']);
});

test('a planned switchover reports nobody as down', () => {
  const look = watcher();
  look(formed);
  expect(look(withMaster(formed, '2', nodes))).toEqual(['+new-epoch', '+switch-master', '+slave']);
});

// The reconciler: forming a declared group from spares, and giving out the slots.
import { expect, test } from 'vitest';
import type { Evidence } from '../../control-plane/health/evidence.ts';
import { evenRange } from '../../control-plane/placement/forming.ts';
import { reconcile } from '../../control-plane/placement/reconciler.ts';
import { DEFAULT_SETTINGS } from '../../control-plane/raft/settings.ts';
import type { NodeReport } from '../../protocol/link.ts';
import { MAX_REPLICAS, MAX_SHARDS } from '../../protocol/rest.ts';
import { blankGroup, type GroupSpec, type NodeRecord } from '../../protocol/topology.ts';
import { healthyShard } from './world.ts';

function formed(spec: Partial<GroupSpec>, hosts: string[], keys: number[] = []) {
  const nodes = hosts.map(
    (host, port) =>
      ({
        id: `${port}`.padStart(40),
        incarnation: 'i'.repeat(40),
        host,
        machine: host,
        zone: null,
        remote: false,
        port,
      }) as NodeRecord,
  );
  const evidence: Evidence = {
    healthOf: () => 'up',
    reportOf: ({ id }) => ({ keys: keys[Number(id)] ?? 0, logError: null }) as NodeReport,
  };
  const group = {
    ...blankGroup('main'),
    nodes,
    spec: { kind: 'sharded', replicas: 1, ...spec } as GroupSpec,
  };
  const change = reconcile(group, evidence);
  const teams = change?.type === 'place' ? change.shards.map((shard) => shard.nodes.map(Number)) : undefined;
  return { change, teams };
}

test.each([1, 2, 3, 7, 100, MAX_SHARDS])('%i shards get even, contiguous ranges of all the slots', (count) => {
  const ranges = Array.from({ length: count }, (_, index) => evenRange(index, count));
  const sizes = ranges.map(([first, last]) => last - first + 1);
  expect(ranges.map(([first]) => first)).toEqual([0, ...ranges.slice(0, -1).map(([, last]) => last + 1)]);
  expect(ranges.at(-1)?.[1]).toBe(16383);
  expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
});

test('a group forms only when it has all its nodes', () => {
  expect(formed({ shards: 2 }, ['a', 'a', 'a']).teams).toBeUndefined();
  expect(formed({ shards: 2 }, ['a', 'a', 'a', 'a']).teams).toEqual([
    [0, 2],
    [1, 3],
  ]);
});

test("masters are spread over hosts, and no replica shares its master's", () => {
  const hosts = ['a', 'a', 'b', 'b', 'c', 'c'];
  const teams = formed({ shards: 3 }, hosts).teams?.map((team) => team.map((node) => hosts[node])) ?? [];
  expect(teams.map(([master]) => master)).toEqual(['a', 'b', 'c']);
  expect(teams.filter(([master, replica]) => master === replica)).toEqual([]);
});

test('a node with data becomes the master of a new replicated group, and nothing else', () => {
  expect(formed({ kind: 'replicated', shards: 1 }, ['a', 'a'], [0, 5]).teams).toEqual([[1, 0]]);
  expect(formed({ kind: 'replicated', shards: 1 }, ['a', 'a'], [5, 5]).teams).toBeUndefined();
  expect(formed({ shards: 1 }, ['a', 'a'], [0, 5]).teams).toBeUndefined();
});

test('the largest group that can be declared fits in one Raft entry', () => {
  const hosts = Array.from({ length: MAX_SHARDS * (1 + MAX_REPLICAS) }, (_, index) => `host${index % 50}`);
  const { change, teams } = formed({ shards: MAX_SHARDS, replicas: MAX_REPLICAS }, hosts);
  expect(teams).toHaveLength(MAX_SHARDS);
  expect(JSON.stringify({ change }).length).toBeLessThan(DEFAULT_SETTINGS.batchLength);
});

test('a replica whose disk was emptied is replaced by the new node at its address', () => {
  const { world, master, replica } = healthyShard();
  world.settle(master.write('a'));
  replica.kill();
  const heir = world.addNode({ port: replica.record.port });
  world.runUntilHealthy();
  expect([world.inSync, heir.values, world.view.spares]).toEqual([[master, heir], ['a'], []]);
});

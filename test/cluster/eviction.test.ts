// `maxmemory` in a shard: only the master's counts.
import { expect, test } from 'vitest';
import { until } from '../harness/lab.ts';
import { ask, info } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { contentsOf, fill, startGroup } from './incidents.ts';

const LIMIT_BYTES = 1 << 20;

test('a replica ignores its limit until it is promoted, and then evicts for both', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated');
  const { master, replicas } = await deployment.roles();
  const [replica] = replicas;
  await ask(lab, replica, 'CONFIG', 'SET', 'maxmemory', LIMIT_BYTES, 'maxmemory-policy', 'allkeys-lru');
  await fill(lab, master, 'key', 3000, 1000);
  expect(await ask(lab, replica, 'DBSIZE')).toBe(3000);
  await deployment.switchOver();
  await until('the eviction', async () => Number((await info(lab, replica)).used_memory) <= LIMIT_BYTES);
  await deployment.healthy();
  // A delete makes nothing more to evict, and its answer waits for the other node.
  await ask(lab, replica, 'DEL', String(await ask(lab, replica, 'RANDOMKEY')));
  const contents = await contentsOf(lab, replica);
  expect(Object.keys(contents).length).toBeGreaterThan(500);
  expect(await contentsOf(lab, master)).toEqual(contents);
});

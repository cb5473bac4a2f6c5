// What SORT does that a comparison with one standalone Redis cannot show: its rules in a sharded group, and its limits.
import { expect, test } from 'vitest';
import { Deployment } from '../harness/deployment.ts';
import { startNode } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { encode, RawConnection } from './raw-connection.ts';

test("in a sharded group, patterns must name keys of the sorted key's slot", async () => {
  const lab = testLab();
  const deployment = await Deployment.start(lab, { kind: 'sharded', shards: 1, replicas: 0 }, { sentinels: 1 });
  const client = await RawConnection.open(lab, (await deployment.roles()).master);
  const sort = (options: string) => client.call('SORT', '{a}list', ...options.split(' '));
  await client.call('RPUSH', '{a}list', 1, 2);
  await client.call('MSET', '{a}weight:1', 20, '{a}weight:2', 10);
  expect(await sort('BY {a}weight:* GET # GET {a}weight:*')).toBe(encode([2, 10, 1, 20]));
  expect(await sort('BY nosort DESC')).toBe(encode([2, 1]));
  expect(await sort('STORE {a}sorted')).toBe(':2\r\n');
  expect(await sort('STORE {b}sorted')).toMatch(/^-CROSSSLOT/);
  for (const pattern of ['weight:*', '{b}*', '*{a}', '{a*}', '{}{a}*', '?{a}*'])
    for (const option of ['BY', 'GET'])
      expect(await sort(`${option} ${pattern}`)).toMatch(`-ERR ${option} option of SORT denied in Cluster mode`);
});

test('STORE may replace what it reads, and too many results are refused before anything changes', async () => {
  const lab = testLab();
  const client = await RawConnection.open(lab, await startNode(lab));
  const numbers = Array.from({ length: 8192 }, (_, index) => index);
  await client.call('LPUSH', 'list', ...numbers);
  expect(await client.call('SORT', 'list', 'STORE', 'list')).toBe(':8192\r\n');
  const gets = Array.from({ length: 4097 }, () => ['GET', '#']).flat();
  expect(await client.call('SORT', 'list', ...gets, 'STORE', 'list')).toMatch(/^-ERR SORT handles at most 33554432 /);
  expect(await client.call('LRANGE', 'list', 0, -1)).toBe(encode(numbers));
  // No key can have so long a name, so there is nothing to find.
  expect(await client.call('SORT', 'list', 'LIMIT', 0, 1, 'GET', `${'k'.repeat(70_000)}*`)).toBe('*1\r\n$-1\r\n');
});

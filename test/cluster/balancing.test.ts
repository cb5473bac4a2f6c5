// The slots' statistics on real nodes, and rebalancing by them. The tests share one group, and each leaves it empty.
import { Cluster } from 'ioredis';
import { afterEach, beforeAll, expect, test } from 'vitest';
import type { GroupView } from '../../protocol/rest.ts';
import { SLOT_COUNT, slotOf } from '../../protocol/slot.ts';
import { includesSlot } from '../../protocol/slot-ranges.ts';
import { Deployment, GROUP } from '../harness/deployment.ts';
import { until } from '../harness/lab.ts';
import { ask, connect, info, type Server } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';

const MB = 1 << 20;
const lab = sharedLab();
let deployment: Deployment;
let masters: Server[];
let cluster: Cluster;
beforeAll(async () => {
  const declaration = { kind: 'sharded', shards: 2, replicas: 0, downAfterMs: 5000 } as const;
  deployment = await Deployment.start(lab, declaration, { sentinels: 1, nodeFlags: { appendonly: 'no' } });
  masters = [(await deployment.roles(0)).master, (await deployment.roles(1)).master];
  cluster = new Cluster([{ host: masters[0].host, port: masters[0].port }]);
  lab.defer(() => cluster.disconnect());
});
afterEach(() => Promise.all(masters.map((master) => ask(lab, master, 'FLUSHALL'))));

const slotNamed = (key: string) => slotOf(Buffer.from(key), 0, key.length);
const post = (path: string, body: object) => deployment.rest<GroupView>('POST', `/groups/${GROUP}${path}`, body);

async function statsOf(server: Server, ...args: (string | number)[]) {
  const rows = (await ask(lab, server, 'CLUSTER', 'SLOT-STATS', ...args)) as [number, (string | number)[]][];
  return rows.map(([slot, fields]) => ({
    slot,
    ...Object.fromEntries(fields.flatMap((name, at) => (at % 2 === 0 ? [[name, fields[at + 1]]] : []))),
  }));
}

const statsOfSlot = async (server: Server, slot: number) => (await statsOf(server, 'SLOTSRANGE', slot, slot))[0];

/** Names in different slots, all of the shard's. */
async function keysOf(shard: number, count: number) {
  const { slots } = (await deployment.group()).shards[shard];
  const keys = new Map<number, string>();
  for (let number = 0; keys.size < count; number++)
    if (includesSlot(slots, slotNamed(`k${number}`))) keys.set(slotNamed(`k${number}`), `k${number}`);
  return [...keys.values()];
}

const sizes = () => Promise.all(masters.map(async (master) => (await ask(lab, master, 'DBSIZE')) as number));

async function move(slot: number, to: number) {
  await post('/moves', { slots: [slot], to });
  await deployment.healthy();
}

test('SLOT-STATS counts keys, time and bytes once each, however a command comes', async () => {
  const [master, slot] = [masters[0], slotNamed('b')];
  const client = connect(lab, master, { protocol: 2 });
  const bytesOf = (...commands: string[]) =>
    commands.reduce(
      (sum, command) =>
        sum + command.split(' ').reduce((bytes, word) => bytes + `$${word.length}\r\n${word}\r\n`.length, 4),
      0,
    );
  const blocked = connect(lab, master, { protocol: 2 }).blpop('{b}l', 0);
  await until('the client to block', async () => (await info(lab, master)).blocked_clients === '1');
  await client.pipeline().set('b', 'value').get('b').ping().exec();
  await client.multi().incr('{b}n').exec();
  const script = "return(redis.call('get',KEYS[1]))";
  await client.eval(script, 1, 'b');
  await client.rpush('{b}l', 'x');
  await blocked;
  const stats = await statsOfSlot(master, slot);
  expect(stats).toEqual({
    slot,
    'key-count': 2,
    'memory-bytes': expect.any(Number),
    'cpu-usec': expect.any(Number),
    'network-bytes-in': bytesOf(
      'blpop {b}l 0',
      'set b value',
      'get b',
      'incr {b}n',
      `eval ${script} 1 b`,
      'rpush {b}l x',
    ),
    'network-bytes-out': '+OK\r\n$5\r\nvalue\r\n:1\r\n$5\r\nvalue\r\n:1\r\n*2\r\n$4\r\n{b}l\r\n$1\r\nx\r\n'.length,
  });
  expect(stats['cpu-usec']).toBeGreaterThan(0);
  expect(await ask(lab, master, 'CLUSTER', 'COUNTKEYSINSLOT', slot)).toBe(2);
  await client.config('RESETSTAT');
  expect(await statsOfSlot(master, slot)).toEqual({
    ...stats,
    'cpu-usec': 0,
    'network-bytes-in': 0,
    'network-bytes-out': 0,
  });
});

test("SLOT-STATS gives the shard's own slots, in the order asked for, with the memory of big values", async () => {
  const [master, keys] = [masters[0], await keysOf(0, 3)];
  await cluster.set(keys[0], 'x'.repeat(MB));
  await cluster.rpush(keys[1], ...Array.from({ length: 2000 }, () => 'x'.repeat(100)));
  await cluster.set(keys[2], 'x');
  const biggest = await statsOf(master, 'ORDERBY', 'memory-bytes', 'LIMIT', 3);
  expect(biggest.map(({ slot }) => slot)).toEqual(keys.map(slotNamed));
  expect(biggest.map((stats) => Math.floor(Math.log10(stats['memory-bytes'])))).toEqual([6, 5, 1]);
  const slotsOf = async (...args: (string | number)[]) => (await statsOf(master, ...args)).map(({ slot }) => slot);
  expect(await slotsOf('orderby', 'KEY-COUNT', 'asc', 'limit', 2)).toEqual([0, 1]);
  expect(await slotsOf('ORDERBY', 'cpu-usec')).toHaveLength(SLOT_COUNT / 2);
  expect(await slotsOf('SLOTSRANGE', 8190, 9000)).toEqual([8190, 8191]);
});

test.each([
  ['SLOTSRANGE 0 16384', 'Invalid or out of range slot'],
  ['SLOTSRANGE x 1', 'Invalid or out of range slot'],
  ['SLOTSRANGE 2 1', 'Start slot number 2 is greater than end slot number 1'],
  ['SLOTSRANGE 2', "unknown subcommand or wrong number of arguments for 'SLOT-STATS'. Try CLUSTER HELP."],
  ['ORDERBY size', 'Unrecognized sort metric for ORDERBY.'],
  ['ORDERBY key-count LIMIT 0', 'Limit has to lie in between 1 and 16384 (maximum number of slots).'],
  ['ORDERBY key-count LIMIT', 'syntax error'],
  ['ORDERBY key-count ASC DESC', 'Multiple filters of the same type are disallowed.'],
])('SLOT-STATS %s is refused as by Valkey', async (words, error) => {
  await expect(statsOf(masters[0], ...words.split(' '))).rejects.toThrow(`ERR ${error}`);
});

test("a slot's keys and memory move with it, and its traffic starts again", async () => {
  const slot = slotNamed('b');
  await cluster.set('b', 'value');
  const before = await statsOfSlot(masters[0], slot);
  const moved = { ...before, 'cpu-usec': 0, 'network-bytes-in': 0, 'network-bytes-out': 0 };
  expect(before).not.toEqual(moved);
  await move(slot, 1);
  expect([await statsOfSlot(masters[0], slot), await statsOfSlot(masters[1], slot)]).toEqual([undefined, moved]);
  await move(slot, 0);
  expect(await statsOfSlot(masters[0], slot)).toEqual(moved);
});

test('a move that does not fit is refused by the size of its own slot', async () => {
  const [big, small] = await keysOf(0, 2);
  await cluster.set(big, 'x'.repeat(6 * MB));
  await cluster.set(small, 'x');
  await ask(lab, masters[1], 'CONFIG', 'SET', 'maxmemory', 4 * MB);
  const attempt = (key: string, query = '') =>
    deployment.request('POST', `/groups/${GROUP}/moves${query}`, { slots: [slotNamed(key)], to: 1 });
  await until('the limit to be known', async () => /lacks/.test(await (await attempt(big, '?dryRun=true')).text()));
  const refusal = await attempt(big);
  expect([refusal.status, await refusal.text()]).toEqual([409, expect.stringContaining('lacks 3 MB of memory')]);
  await move(slotNamed(small), 1);
  await ask(lab, masters[1], 'CONFIG', 'SET', 'maxmemory', 0);
});

test('a rebalance by memory evens the bytes, not the keys', async () => {
  const [big, ...small] = await keysOf(0, 201);
  await cluster.set(big, 'x'.repeat(2 * MB));
  await Promise.all(small.map((key) => cluster.set(key, key.padEnd(20_000))));
  await post('/rebalance', { by: 'memory' });
  await deployment.healthy();
  const held = await Promise.all(
    masters.map(async (master) =>
      (await statsOf(master, 'ORDERBY', 'memory-bytes', 'LIMIT', 201)).reduce(
        (sum, stats) => sum + stats['memory-bytes'],
        0,
      ),
    ),
  );
  expect(Math.abs(held[0] - held[1]) / (held[0] + held[1])).toBeLessThan(0.05);
  for (const key of small) expect(await cluster.get(key)).toBe(key.padEnd(20_000));
});

test('a rebalance by traffic parts the hot slots', async () => {
  const hot = await keysOf(1, 4);
  const client = connect(lab, masters[1]);
  for (const key of hot) await client.set(key, 'x');
  for (let round = 0; round < 10; round++)
    await client.pipeline(Array.from({ length: 8000 }, (_, at) => ['get', hot[at % hot.length]])).exec();
  await post('/rebalance', { by: 'traffic' });
  await deployment.healthy();
  expect(await sizes()).toEqual([2, 2]);
});

test('a group that balances its memory evens out by itself, once it is no longer paused', async () => {
  const keys = await keysOf(0, 40);
  await post('/pause', {});
  await deployment.declare({ balance: 'memory', balanceAfterMs: 200 });
  for (const key of keys) await cluster.set(key, key.padEnd(MB));
  expect(await sizes()).toEqual([40, 0]);
  await post('/resume', {});
  await until('even shards', async () => (await sizes()).every((size) => Math.abs(size - 20) <= 1));
  await deployment.healthy();
  for (const key of keys) expect((await cluster.getrange(key, 0, 9)).trim()).toBe(key);
});

test('a group that balances its traffic parts hot slots by itself', async () => {
  await deployment.declare({ balance: 'off' });
  const hot = await keysOf(0, 8);
  for (const key of hot) await cluster.set(key, 'x');
  await deployment.declare({ balance: 'traffic', balanceAfterMs: 200 });
  await until('both shards to have hot slots', async () => {
    await Promise.all(hot.flatMap((key) => Array.from({ length: 500 }, () => cluster.get(key))));
    return (await sizes()).every((size) => size > 0);
  });
});

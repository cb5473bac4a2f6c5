// What comparing replies with a peer cannot show of hashes and sets: chance, time, events and limits.
import { beforeAll, expect, test } from 'vitest';
import { until } from '../harness/lab.ts';
import { connect, type Server, startNode } from '../harness/servers.ts';
import { sharedLab, testLab } from '../harness/test-lab.ts';
import { RawConnection } from './raw-connection.ts';

const shared = sharedLab();
let node: Server;

beforeAll(async () => {
  node = await startNode(shared);
});

test.each([
  ['integers', 300, ''],
  ['packed', 100, 'm'],
  ['big', 3000, 'm'],
])('SPOP hands out each member of a set once (%s)', async (key, size, prefix) => {
  const client = connect(testLab(), node);
  const members = Array.from({ length: size }, (_, index) => `${prefix}${index}`);
  await client.sadd(key, members);
  expect(new Set(await client.srandmember(key, size - 1)).size).toBe(size - 1);
  expect(members).toEqual(expect.arrayContaining([...new Set(await client.srandmember(key, -size))]));
  const popped = [await client.spop(key)];
  for (const count of [5, size / 2, size]) popped.push(...(await client.spop(key, count)));
  expect(popped.sort()).toEqual(members.sort());
  expect(await client.exists(key)).toBe(0);
});

test('a count that no reply could hold is refused at once', async () => {
  const connection = await RawConnection.open(testLab(), node);
  await connection.pipeline([
    ['SADD', 'set', 'a'],
    ['HSET', 'hash', 'a', 1],
  ]);
  const replies = await connection.pipeline([
    ['SRANDMEMBER', 'set', '-4611686018427387904'],
    ['HRANDFIELD', 'hash', -1e9, 'WITHVALUES'],
  ]);
  for (const reply of replies) expect(reply).toContain('-ERR reply is longer than 1 GB');
});

test('fields that nobody reads are reclaimed, also after a rename or a copy', async () => {
  const client = connect(testLab(), node);
  const pairs = Array.from({ length: 1500 }, (_, index) => [index, 'v']).flat();
  await client
    .multi()
    .call('HSETEX', 'brief', 'PX', 20, 'FIELDS', 1500, ...pairs)
    .call('HSETEX', 'small', 'PX', 20, 'FIELDS', 1, 'a', 1)
    .copy('brief', 'copied')
    .rename('small', 'renamed')
    .exec()
    .then((results) => expect(results?.map(([, reply]) => reply)).toEqual([1, 1, 1, 'OK']));
  await until('the sweep', async () => (await client.exists('brief', 'copied', 'renamed')) === 0);
});

test('commands announce the events that Valkey does', async () => {
  const lab = testLab();
  const [client, listener] = [connect(lab, node), connect(lab, node)];
  const events: string[] = [];
  listener.on('pmessage', (_, __, event) => events.push(event));
  await client.config('SET', 'notify-keyspace-events', 'KA');
  await listener.psubscribe('__keyspace@0__:told*');
  const story = [
    ['HSET told a 1 b 2 c 3', 'hset'],
    ['HSETNX told a 1', ''],
    ['HINCRBY told a 1', 'hincrby'],
    ['HINCRBYFLOAT told a 1', 'hincrbyfloat'],
    ['HEXPIRE told 100 FIELDS 2 a b', 'hexpire'],
    ['HPERSIST told FIELDS 1 a', 'hpersist'],
    ['HGETEX told PERSIST FIELDS 1 a', ''],
    ['HGETEX told EXAT 1 FIELDS 1 a', 'hexpired'],
    ['HDEL told b', 'hdel'],
    ['HGETDEL told FIELDS 1 c', 'hdel del'],
    ['HSETEX told EX 0 FIELDS 1 a 1', 'hset hexpire hexpired del'],
    ['SADD told a b', 'sadd'],
    ['SADD told a', ''],
    ['SUNIONSTORE told2 told', 'sunionstore'],
    ['SMOVE told told2 a', 'srem'],
    ['SMOVE told told3 b', 'srem del sadd'],
    ['SINTERSTORE told3 told', 'del'],
    ['SPOP told2 2', 'spop del'],
    ['HSETEX told PX 1 FIELDS 1 a 1', 'hset hexpire hexpired del'],
  ];
  for (const [command] of story) {
    const [name, ...args] = command.split(' ');
    await client.call(name, ...args);
  }
  const expected = story.flatMap(([, told]) => told.match(/\w+/g) ?? []);
  await until('the events', () => events.length >= expected.length);
  expect(events).toEqual(expected);
});

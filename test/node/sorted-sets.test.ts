// What the differential test cannot see of sorted sets: waiting, keyspace events, and a scan while the set changes.
import { beforeAll, expect, test } from 'vitest';
import { until } from '../harness/lab.ts';
import { connect, info, type Server, startNode } from '../harness/servers.ts';
import { sharedLab, testLab } from '../harness/test-lab.ts';

const shared = sharedLab();
let node: Server;

beforeAll(async () => {
  node = await startNode(shared);
});

test('waiting clients are served in turn, with every digit of a delay score', async () => {
  const lab = testLab();
  const [first, second, writer] = [0, 1, 2].map(() => connect(lab, node));
  const blocked = (count: number) =>
    until('the wait', async () => (await info(lab, node)).blocked_clients === `${count}`);
  expect(await first.bzpopmin('delayed', 0.001)).toBeNull();
  const lowest = first.bzpopmin('other', 'delayed', 0);
  await blocked(1);
  const highest = second.call('BZMPOP', 0, 1, 'delayed', 'MAX', 'COUNT', 5);
  await blocked(2);
  await writer.zadd('delayed', '7368331685289986', 'b', '7368331685289985', 'a');
  expect(await lowest).toEqual(['delayed', 'a', '7368331685289985']);
  expect(await highest).toEqual(['delayed', [['b', '7368331685289986']]]);
  expect(await writer.exists('delayed')).toBe(0);
});

test('only real changes are announced, under the names that Redis gives them', async () => {
  const lab = testLab();
  const [listener, writer] = [connect(lab, node), connect(lab, node)];
  const events: string[] = [];
  listener.on('pmessage', (_, channel, event) => events.push(`${event} ${channel.split(':')[1]}`));
  await writer.config('SET', 'notify-keyspace-events', 'Kgz');
  await listener.psubscribe('__keyspace@0__:*');
  const script = [
    ['ZADD a 1 x 2 y 3 z', 'zadd a'],
    ['ZADD a 1 x'],
    ['ZINCRBY a 0 x'],
    ['ZADD a INCR 1 x', 'zincr a'],
    ['ZREM a none'],
    ['ZUNIONSTORE a 2 a a', 'zunionstore a'],
    ['ZRANGESTORE b a 0 0', 'zrangestore b'],
    ['ZDIFFSTORE b 2 b a', 'del b'],
    ['ZPOPMAX a', 'zpopmax a'],
    ['ZREMRANGEBYSCORE a -inf +inf', 'zremrangebyscore a', 'del a'],
    ['GEOADD a 13 38 x', 'zadd a'],
    ['GEORADIUS a 13 38 1 km STOREDIST b', 'georadiusstore b'],
    ['ZREM a x', 'zrem a', 'del a'],
  ];
  for (const [name, ...args] of script.map(([command]) => command.split(' '))) await writer.call(name, args);
  await listener.ping();
  expect(events).toEqual(script.flatMap(([, ...expected]) => expected));
});

test('a scan meets every lasting member while scores change and others come and go', async () => {
  const client = connect(testLab(), node);
  const names = (prefix: string, count: number) => Array.from({ length: count }, (_, index) => `${prefix}${index}`);
  const add = (members: string[], score: number) => client.zadd('scanned', ...members.flatMap((name) => [score, name]));
  const unseen = new Set(names('lasting', 600));
  await add([...unseen], 0);
  let cursor = '0';
  let round = 0;
  do {
    const [next, found] = await client.zscan('scanned', cursor, 'COUNT', 100);
    for (const name of found) unseen.delete(name);
    await add([...names('lasting', 600), ...names(`brief${++round}:`, 300)], round % 2 ? round : -round);
    await client.zrem('scanned', names(`brief${round - 1}:`, 300));
    cursor = next;
  } while (cursor !== '0');
  expect(round).toBeGreaterThan(1);
  expect([...unseen]).toEqual([]);
});

// Pub/sub and tracking on one node: their limits, and where Picket does more than Redis.
// `test/system/differential/messaging.test.ts` compares the rest with Redis.
import { beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { until } from '../harness/lab.ts';
import { type Server, startNode } from '../harness/servers.ts';
import { sharedLab, testLab } from '../harness/test-lab.ts';
import { drain, pushOf } from './pushes.ts';
import { bulk, encode, itemsOf, RawConnection, type Words } from './raw-connection.ts';

const OK = '+OK\r\n';
const shared = sharedLab();
let node: Server;
let other: RawConnection;

beforeAll(async () => {
  node = await startNode(shared, { 'client-output-buffer-limit': 'pubsub 1mb 0 0', 'notify-keyspace-events': 'Ex' });
  other = await RawConnection.open(shared, node);
});
beforeEach(() => other.call('FLUSHALL'));

/** A RESP3 connection that has run these commands. */
async function open(...commands: Words[]): Promise<RawConnection> {
  const connection = await RawConnection.open(testLab(), node);
  await connection.pipeline([['HELLO', 3], ...commands]);
  return connection;
}

const invalidation = (...keys: string[]): string => pushOf(['invalidate', keys.length > 0 ? keys : null]);

describe('subscribers', () => {
  test('get any bytes, each in its own protocol', async () => {
    const [channel, message] = ['\0\xff\r\n', '\x80\r\n$1\r\n'];
    const [three, two] = [await open(['SUBSCRIBE', channel]), await open(['HELLO', 2], ['SUBSCRIBE', channel])];
    expect(await other.call('PUBLISH', channel, message)).toBe(':2\r\n');
    expect(await three.reply()).toBe(pushOf(['message', channel, message]));
    expect(await two.reply()).toBe(pushOf(['message', channel, message], '*'));
  });

  test('hear of a key that expires unread', async () => {
    const subscriber = await open(['SUBSCRIBE', '__keyevent@0__:expired']);
    await other.call('SET', 'brief', 1, 'PX', 1);
    expect(await subscriber.reply()).toBe(pushOf(['message', '__keyevent@0__:expired', 'brief']));
  });

  test('are closed if they do not read, and others go on', async () => {
    const [stuck, reading] = [await open(['SUBSCRIBE', 'flood']), await open(['SUBSCRIBE', 'flood'])];
    const message = 'x'.repeat(500_000);
    stuck.socket.pause();
    await until('the subscriber to be closed', async () => {
      const count = await other.call('PUBLISH', 'flood', message);
      expect((await reading.reply()).length).toBeGreaterThan(message.length);
      return count === ':1\r\n';
    });
    await node.program.says(/closed a client with over 1048576 bytes unsent \(client-output-buffer-limit pubsub\)/);
    expect(await drain(reading)).toEqual([]);
  });

  test('get none of their subscriptions if one is refused', async () => {
    const subscriber = await open();
    const tooLong = '-ERR channel or pattern is longer than 65535 bytes\r\n';
    expect(await subscriber.call('SUBSCRIBE', 'fine', 'x'.repeat(65_536))).toBe(tooLong);
    expect(await other.call('PUBLISH', 'x'.repeat(65_536), '')).toBe(tooLong);
    expect(await other.call('PUBLISH', 'fine', '')).toBe(':0\r\n');
    subscriber.send(`*1000002\r\n${bulk('PSUBSCRIBE')}`);
    subscriber.send(Array.from({ length: 1_000_001 }, (_, index) => bulk(index.toString(36))).join(''));
    expect(await subscriber.reply()).toMatch(/^-ERR a node allows 1000000 subscriptions/);
    expect(await other.call('PUBSUB', 'NUMPAT')).toBe(':0\r\n');
  });
});

describe('a client that caches', () => {
  const TRACK = ['CLIENT', 'TRACKING', 'ON'];

  test('is told of its own write after the reply, and before the next', async () => {
    const client = await open(TRACK, ['GET', 'key']);
    client.send(encode(['SET', 'key', 1]) + encode(['GET', 'key']));
    expect(await drain(client)).toEqual([OK, invalidation('key'), bulk('1')]);
  });

  test('is told of the write of its blocked command after the reply', async () => {
    const client = await open(TRACK, ['LLEN', 'to']);
    client.send(encode(['BLMOVE', 'from', 'to', 'LEFT', 'LEFT', 0]));
    await until('it to block', async () => (await other.call('INFO', 'clients')).includes('blocked_clients:1'));
    await other.call('LPUSH', 'from', 'job');
    expect(await drain(client)).toEqual([bulk('job'), invalidation('to')]);
  });

  test.each([[['FLUSHALL']], [['SWAPDB', 0, 1]]])('is told once to drop everything by %j', async (command) => {
    const client = await open(['MSET', 'a', 1], ['COPY', 'a', 'a', 'DB', 1], TRACK, ['GET', 'a']);
    await other.call(...command);
    expect(await drain(client)).toEqual([invalidation()]);
  });

  test('with NOLOOP is told of later changes to what it wrote', async () => {
    const client = await open([...TRACK, 'NOLOOP'], ['GET', 'key'], ['SET', 'key', 'own']);
    expect(await drain(client)).toEqual([]);
    await other.call('SET', 'key', 'foreign');
    expect(await drain(client)).toEqual([invalidation('key')]);
  });

  test('with NOLOOP is told of a key that expires during its own command', async () => {
    const client = await open([...TRACK, 'NOLOOP']);
    // The sweep runs ten times a second, so the second read nearly always finds the key first.
    await client.pipeline([
      ['SET', 'key', 1, 'PX', 5],
      ['GET', 'key'],
    ]);
    const replies: string[] = [];
    while (!replies.includes('_\r\n')) replies.push(...(await drain(client.send(encode(['GET', 'key'])))));
    expect(replies).toContain(invalidation('key'));
  });

  test('with NOLOOP is told of a hash field that expires during its own write', async () => {
    const client = await open([...TRACK, 'NOLOOP']);
    await client.pipeline([
      ['HSET', 'hash', 'brief', 1, 'lasting', 1],
      ['HGETALL', 'hash'],
      ['HPEXPIRE', 'hash', 5, 'FIELDS', 1, 'brief'],
    ]);
    const replies: string[] = [];
    while (!replies.includes(':1\r\n'))
      replies.push(...(await drain(client.send(encode(['HSETNX', 'hash', 'brief', 2])))));
    expect(replies).toContain(invalidation('hash'));
  });

  test('with OPTOUT is tracked again after a command that was refused', async () => {
    const client = await open([...TRACK, 'OPTOUT'], ['CLIENT', 'CACHING', 'NO'], ['GET'], ['GET', 'key']);
    await other.call('SET', 'key', 1);
    expect(await drain(client)).toEqual([invalidation('key')]);
  });

  test('is told of each key once, whether it leaves a full table or changes', async () => {
    const keys = Array.from({ length: 3000 }, (_, index) => `key:${index}`);
    const clients = [await open(TRACK, ['MGET', ...keys]), await open(TRACK, ['MGET', ...keys])];
    testLab().defer(() => other.call('CONFIG', 'SET', 'tracking-table-max-keys', 1_000_000));
    expect(await other.call('CONFIG', 'SET', 'tracking-table-max-keys', 100)).toBe(OK);
    const told = clients.map((): string[] => []);
    for (const [index, client] of clients.entries())
      while (told[index].length < 2900) told[index].push(await client.reply());
    expect(await drain(clients[0])).toEqual([]);
    await other.call('MSET', ...keys.flatMap((key) => [key, 1]));
    for (const [index, client] of clients.entries())
      expect(told[index].concat(await drain(client)).sort()).toEqual(keys.map((key) => invalidation(key)).sort());
  });

  test('by prefix is told of every key of a huge write', async () => {
    const client = await open([...TRACK, 'BCAST', 'PREFIX', 'a']);
    const keys = Array.from({ length: 600 }, (_, index) => `a${index}`.padEnd(1000));
    await other.call('MSET', 'b', 1, ...keys.flatMap((key) => [key, 1]));
    expect((await drain(client)).flatMap((push) => itemsOf(itemsOf(push)[1]))).toEqual(keys.map(bulk));
  });

  test('is refused too many prefixes, or one too long', async () => {
    const client = await open();
    const many = Array.from({ length: 1001 }, (_, index) => ['PREFIX', `${index}:`]).flat();
    for (const prefixes of [many, ['PREFIX', 'x'.repeat(1025)]])
      expect(await client.call(...TRACK, 'BCAST', ...prefixes)).toMatch(/^-ERR a client may track 1000 prefixes/);
    expect(await client.call('CLIENT', 'GETREDIR')).toBe(':-1\r\n');
  });
});

// Clients that wait for a list: who is served, with what, and when.
import { beforeAll, beforeEach, expect, test } from 'vitest';
import { until } from '../harness/lab.ts';
import { connect, type Server, startNode } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { bulk, encode, RawConnection, type Words } from './raw-connection.ts';

const lab = sharedLab();
let node: Server;
let control: RawConnection;
const open = () => RawConnection.open(lab, node);
const array = (...items: string[]): string => encode(items);

const blockedCount = async () => Number(/blocked_clients:(\d+)/.exec(await control.call('INFO', 'clients'))?.[1]);
const untilBlocked = (count: number) => until(`${count} blocked`, async () => (await blockedCount()) === count);

async function blocked(...command: Words): Promise<RawConnection> {
  const count = await blockedCount();
  const connection = (await open()).send(encode(command));
  await untilBlocked(count + 1);
  return connection;
}

beforeAll(async () => {
  node = await startNode(lab);
  control = await open();
});

beforeEach(async () => {
  expect(await blockedCount()).toBe(0);
  await control.call('FLUSHALL');
});

test('clients are served in the order in which they blocked, after the whole push', async () => {
  const first = await blocked('BLPOP', 'jobs', 0);
  const second = await blocked('BLMPOP', 0, 1, 'jobs', 'RIGHT', 'COUNT', 2);
  const third = await blocked('BRPOP', 'jobs', 0);
  expect(
    await control.pipeline([
      ['RPUSH', 'jobs', 'a', 'b', 'c'],
      ['EXISTS', 'jobs'],
    ]),
  ).toEqual([':3\r\n', ':0\r\n']);
  expect(await first.reply()).toBe(array('jobs', 'a'));
  expect(await second.reply()).toBe(`*2\r\n${bulk('jobs')}${array('c', 'b')}`);
  await control.call('LPUSH', 'jobs', 'd');
  expect(await third.reply()).toBe(array('jobs', 'd'));
});

test('a client on several keys takes one element, from the first of them that has any', async () => {
  const client = await blocked('BLPOP', 'high', 'low', 'low', 0);
  await control.pipeline([['MULTI'], ['RPUSH', 'low', 'l'], ['RPUSH', 'high', 'h'], ['EXEC']]);
  expect(await client.reply()).toBe(array('high', 'h'));
  expect(await control.call('LRANGE', 'low', 0, -1)).toBe(array('l'));
});

test('a list that a transaction makes and removes, or a key of another type, wakes nobody', async () => {
  const client = await blocked('BLPOP', 'jobs', 0);
  await control.pipeline([['MULTI'], ['RPUSH', 'jobs', 'a'], ['DEL', 'jobs'], ['EXEC']]);
  await control.pipeline([
    ['SET', 'jobs', 'text'],
    ['DEL', 'jobs'],
    ['RPUSH', 'jobs', 'b'],
  ]);
  expect(await client.reply()).toBe(array('jobs', 'b'));
});

test('a timeout gives a null array, and the commands behind it then run', async () => {
  const waits = [
    ['BLPOP', 'none', 0.01],
    ['BLMOVE', 'none', 'other', 'LEFT', 'LEFT', 0.001],
    ['BLMPOP', 0.01, 1, 'none', 'LEFT'],
  ];
  expect(await (await open()).pipeline([...waits, ['PING']])).toEqual(['*-1\r\n', '*-1\r\n', '*-1\r\n', '+PONG\r\n']);
});

test('nothing waits inside a transaction', async () => {
  const replies = await control.pipeline([['MULTI'], ['BRPOP', 'none', 0], ['BRPOPLPUSH', 'none', 'b', 0], ['EXEC']]);
  expect(replies[3]).toBe('*2\r\n*-1\r\n$-1\r\n');
});

test('a client that has left takes nothing', async () => {
  const leaver = await blocked('BLPOP', 'jobs', 0);
  const stayer = await blocked('BLPOP', 'jobs', 0);
  leaver.socket.end();
  await untilBlocked(1);
  await control.call('RPUSH', 'jobs', 'a', 'b');
  expect(await stayer.reply()).toBe(array('jobs', 'a'));
  expect(await control.call('LRANGE', 'jobs', 0, -1)).toBe(array('b'));
});

test.each<[string, Words[]]>([
  [
    'RENAME',
    [
      ['RPUSH', 'other', 'a'],
      ['RENAME', 'other', 'jobs'],
    ],
  ],
  [
    'COPY',
    [
      ['RPUSH', 'other', 'a'],
      ['COPY', 'other', 'jobs'],
    ],
  ],
  [
    'MOVE',
    [
      ['SELECT', 1],
      ['RPUSH', 'jobs', 'a'],
      ['MOVE', 'jobs', 0],
    ],
  ],
  [
    'SWAPDB',
    [
      ['SELECT', 1],
      ['RPUSH', 'jobs', 'a'],
      ['SWAPDB', 0, 1],
    ],
  ],
  [
    'SORT',
    [
      ['RPUSH', 'other', 'b', 'a'],
      ['SORT', 'other', 'ALPHA', 'STORE', 'jobs'],
    ],
  ],
])('a list that arrives by %s wakes a client', async (_, commands) => {
  const client = await blocked('BLPOP', 'jobs', 0);
  await (await open()).pipeline(commands);
  expect(await client.reply()).toBe(array('jobs', 'a'));
});

test('a move wakes the next client, and a move onto another type leaves the element', async () => {
  await control.call('SET', 'text', 'value');
  const mistaken = await blocked('BRPOPLPUSH', 'first', 'text', 0);
  const mover = await blocked('BLMOVE', 'first', 'second', 'LEFT', 'RIGHT', 0);
  const taker = await blocked('BLPOP', 'second', 0);
  await control.call('RPUSH', 'first', 'a');
  expect(await mistaken.reply()).toMatch(/^-WRONGTYPE/);
  expect([await mover.reply(), await taker.reply()]).toEqual([bulk('a'), array('second', 'a')]);
  expect(await control.call('EXISTS', 'first', 'second')).toBe(':0\r\n');
});

test('ioredis workers on one queue get every job exactly once', async () => {
  const work = async (): Promise<string[]> => {
    const client = connect(lab, node);
    const done: string[] = [];
    for (let job = await client.blpop('jobs', 0); job && job[1] !== 'stop'; job = await client.blpop('jobs', 0))
      done.push(job[1]);
    return done;
  };
  const workers = [work(), work(), work()];
  await untilBlocked(workers.length);
  const jobs = Array.from({ length: 300 }, (_, index) => `job ${index}`);
  for (const job of [...jobs, ...workers.map(() => 'stop')]) await control.call('RPUSH', 'jobs', job);
  expect((await Promise.all(workers)).flat().sort()).toEqual(jobs.sort());
});

// CONFIG SET changes all or nothing, and what it changes takes effect.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { until } from '../harness/lab.ts';
import { ask, info, type Server, startNode } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { bulk, encode, RawConnection } from './raw-connection.ts';

const lab = sharedLab();
let node: Server;
const open = () => RawConnection.open(lab, node);
const config = (...words: (string | number)[]) => ask(lab, node, 'CONFIG', ...words);

beforeAll(async () => {
  node = await startNode(lab, { appendfsync: 'always' });
});

test.each([
  [['maxmemory-samples', 'many'], /'maxmemory-samples'.* parsed into an integer/],
  [['appendonly', 'no'], /'appendonly'.* immutable/],
  [['replica-read-only', 'no'], /immutable/],
  [['slowlog-max-len', 8], /duplicate parameter/],
  [['no-such-option', 1], /Unknown option/],
])('nothing changes when %j is among the changes', async (words, error) => {
  await expect(config('SET', 'slowlog-max-len', 7, ...words)).rejects.toThrow(error);
  expect(await config('GET', 'slowlog-max-len')).toEqual(['slowlog-max-len', '128']);
});

test('all that CONFIG GET shows can be set again, and stays the same', async () => {
  const shown = (await config('GET', '*')) as string[];
  const present = shown.flatMap((name, at) =>
    at % 2 === 0 && !/ziplist|slave|lua-time/.test(name) ? [name, shown[at + 1]] : [],
  );
  expect(present).toEqual(expect.arrayContaining(['dir', 'databases', 'hz', 'sentinels']));
  expect(await config('SET', ...present)).toBe('OK');
  expect(await config('GET', '*')).toEqual(shown);
});

test('an older name is the same option, and output limits change one class at a time', async () => {
  await config('SET', 'LUA-TIME-LIMIT', 77, 'client-output-buffer-limit', 'pubsub 3000 2000 1');
  await config('SET', 'client-output-buffer-limit', 'slave 4 5 6');
  expect(await config('GET', 'busy-reply-threshold', 'client-output*')).toEqual([
    ...['busy-reply-threshold', '77'],
    ...['client-output-buffer-limit', 'normal 0 0 0 slave 4 5 6 pubsub 3000 2000 1'],
  ]);
});

test('a run that has left `appendfsync always` is not trusted after a power cut, even if it goes back', async () => {
  const recorded = (): string => readFileSync(join(node.dir, 'node.json'), 'utf8');
  expect(recorded()).toMatch(/"logging": ?"always"/);
  for (const policy of ['no', 'always']) {
    await config('SET', 'appendfsync', policy);
    expect(await ask(lab, node, 'SET', 'k', policy)).toBe('OK');
    expect(recorded()).toMatch(/"logging": ?"no"/);
  }
});

test('a new password locks out new connections only, and can be lifted', async () => {
  const admin = await open();
  await admin.call('CONFIG', 'SET', 'requirepass', 'sesame');
  const replies = await (await open()).pipeline([['PING'], ['AUTH', 'wrong'], ['AUTH', 'sesame']]);
  expect(replies.map((reply) => reply.split(/\s/)[0])).toEqual(['-NOAUTH', '-WRONGPASS', '+OK']);
  expect(await admin.call('CONFIG', 'GET', 'requirepass', 'req*')).toBe('*0\r\n');
  expect(await admin.call('CONFIG', 'SET', 'requirepass', '')).toBe('+OK\r\n');
  expect(await ask(lab, node, 'PING')).toBe('PONG');
});

test('snapshots that a transaction asks for start after it, and are logged at the new level', async () => {
  await config('SET', 'loglevel', 'verbose');
  const replies = await (await open()).pipeline([['MULTI'], ['BGSAVE'], ['BGREWRITEAOF'], ['INFO'], ['EXEC']]);
  expect(replies[4]).toMatch(/saving scheduled.*rewriting scheduled.*rdb_saves:0.*aof_rewrites:0/s);
  await node.program.says(/snapshot saved.*snapshot saved/s);
  expect(await info(lab, node)).toMatchObject({ rdb_saves: '1', aof_rewrites: '1' });
});

test('`timeout` closes an idle client, and not one that is blocked or subscribed', async () => {
  const [blocked, subscriber] = [await open(), await open()];
  blocked.send(encode(['BLPOP', 'queue', 0]));
  await until('the block', async () => (await info(lab, node)).blocked_clients === '1');
  await subscriber.call('SUBSCRIBE', 'news');
  const idle = await open();
  await idle.call('CONFIG', 'SET', 'timeout', 1);
  expect(await idle.untilClosed()).toBe('');
  await ask(lab, node, 'RPUSH', 'queue', 'job');
  expect(await blocked.reply()).toContain(bulk('job'));
  expect(await subscriber.call('PING')).toContain('pong');
});

// Blocked clients, transactions and big collections stay inside the promise: nothing shows before it is safe.
import { beforeAll, expect, test } from 'vitest';
import type { Deployment } from '../harness/deployment.ts';
import { until } from '../harness/lab.ts';
import { info, type Server } from '../harness/servers.ts';
import { sharedLab, testLab } from '../harness/test-lab.ts';
import { encode, RawConnection, type Words } from '../node/raw-connection.ts';
import { freeze, startGroup, thaw } from './incidents.ts';

const lab = sharedLab();
let deployment: Deployment;
beforeAll(async () => {
  deployment = await startGroup(lab, 'sharded', { shards: 1 });
});

async function send(server: Server, ...commands: Words[]): Promise<RawConnection> {
  return (await RawConnection.open(testLab(), server)).send(commands.map(encode).join(''));
}

const untilBlocked = (server: Server, count: number) =>
  until(`${count} blocked clients`, async () => (await info(lab, server)).blocked_clients === `${count}`);

test('what a blocked client is served, and what a transaction answers, waits for the replica', async () => {
  await deployment.healthy();
  const { master, replicas } = await deployment.roles();
  const popper = await send(master, ['BLPOP', 'jobs', 0]);
  const reader = await send(master, ['XREAD', 'BLOCK', 0, 'STREAMS', '{jobs}events', '$']);
  const writer = await send(master, ['MULTI'], ['RPUSH', 'jobs', 'a'], ['XADD', '{jobs}events', '1-1', 'f', 'v']);
  for (let count = 0; count < 3; count++) await writer.reply();
  await untilBlocked(master, 2);
  const watcher = await send(master);
  await watcher.pipeline([['WATCH', 'jobs'], ['MULTI']]);
  const receivedBytes = () => [popper, reader, writer, watcher].map(({ socket }) => socket.bytesRead);
  const before = receivedBytes();
  await freeze(replicas[0]);
  writer.send(encode(['EXEC']));
  await untilBlocked(master, 0);
  watcher.send(encode(['EXEC']));
  await until('its EXEC', async () => (await info(lab, master)).watching_clients === '0');
  // One more round trip, which anything already sent would have beaten.
  await info(lab, master);
  const whileFrozen = receivedBytes();
  thaw(replicas[0]);
  expect(whileFrozen).toEqual(before);
  expect(await popper.reply()).toBe('*2\r\n$4\r\njobs\r\n$1\r\na\r\n');
  expect(await reader.reply()).toContain('1-1');
  expect(await watcher.reply()).toBe('*-1\r\n');
  expect(await writer.reply()).toBe('*2\r\n:1\r\n$3\r\n1-1\r\n');
});

test('a read that blocks on a replica is woken by the log', async () => {
  await deployment.healthy();
  const { master, replicas } = await deployment.roles();
  const reader = await send(replicas[0], ['READONLY'], ['XREAD', 'BLOCK', 0, 'STREAMS', 'news', '$']);
  await untilBlocked(replicas[0], 1);
  await send(master, ['XADD', 'news', '5-5', 'f', 'v']);
  expect([await reader.reply(), await reader.reply()]).toEqual(['+OK\r\n', expect.stringContaining('5-5')]);
});

test('a transaction over two slots is refused whole', async () => {
  const { master } = await deployment.roles();
  const client = await send(master);
  const replies = await client.pipeline([['MULTI'], ['SET', '{a}', 1], ['SET', '{b}', 1], ['EXEC'], ['EXISTS', '{a}']]);
  expect(replies.slice(3)).toEqual(["-CROSSSLOT Keys in request don't hash to the same slot\r\n", ':0\r\n']);
});

test('a switchover sends away a blocked client, and a transaction that was queued before it', async () => {
  await deployment.healthy();
  const { master, replicas } = await deployment.roles();
  const popper = await send(master, ['BLPOP', 'nothing', 0]);
  const writer = await send(master);
  await writer.pipeline([['MULTI'], ['SET', 'key', 'late']]);
  await untilBlocked(master, 1);
  await deployment.switchOver();
  expect(await popper.untilClosed()).toMatch(/^-UNBLOCKED /);
  expect(await writer.call('EXEC')).toBe(`-MOVED 12539 127.0.0.1:${replicas[0].port}\r\n`);
  expect(await (await send(replicas[0], ['EXISTS', 'key'])).reply()).toBe(':0\r\n');
});

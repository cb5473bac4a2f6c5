// MULTI, EXEC and WATCH on one node, and a transaction across a crash.
import { beforeAll, beforeEach, expect, test } from 'vitest';
import { until } from '../harness/lab.ts';
import { type Server, startNode } from '../harness/servers.ts';
import { sharedLab, testLab } from '../harness/test-lab.ts';
import { encode, itemsOf, RawConnection, type Words } from './raw-connection.ts';
import { startAgain } from './standalone.ts';

const lab = sharedLab();
let node: Server;
let client: RawConnection;
let other: RawConnection;

const commandsIn = (text: string): Words[] => text.split('; ').map((command) => command.split(' '));
const lastReply = async (connection: RawConnection, text: string) =>
  (await connection.pipeline(commandsIn(text))).at(-1);

beforeAll(async () => {
  node = await startNode(lab, { 'client-query-buffer-limit': '1mb' });
  [client, other] = [await RawConnection.open(lab, node), await RawConnection.open(lab, node)];
});

beforeEach(() => Promise.all([client, other].map((connection) => lastReply(connection, 'RESET; FLUSHALL'))));

test('queued commands run at EXEC, and one that fails stops no other', async () => {
  expect(await lastReply(client, 'MULTI; SET a x; INCR a; SELECT 1; SET a y')).toBe('+QUEUED\r\n');
  expect(await other.call('GET', 'a')).toBe('$-1\r\n');
  expect(await client.call('EXEC')).toBe('*4\r\n+OK\r\n-ERR value is not an integer or out of range\r\n+OK\r\n+OK\r\n');
  expect([await other.call('GET', 'a'), await client.call('GET', 'a')]).toEqual(['$1\r\nx\r\n', '$1\r\ny\r\n']);
});

test.each(['NOTHING', 'GET', 'SAVE'])('%s cannot be queued, so EXEC runs nothing', async (wrong) => {
  expect(await lastReply(client, `MULTI; SET a x; ${wrong}; EXEC`)).toBe(
    '-EXECABORT Transaction discarded because of previous errors.\r\n',
  );
  expect(await client.call('EXISTS', 'a')).toBe(':0\r\n');
});

test('a transaction may be longer than a batch, and no longer than the query buffer', async () => {
  const replies = await client.pipeline([['MULTI'], ...Array(1000).fill(['INCR', 'n']), ['EXEC']]);
  expect(itemsOf(replies[1001]).at(-1)).toBe(':1000\r\n');
  const refused = await client.pipeline([['MULTI'], ...Array(30).fill(['SET', 'n', 'x'.repeat(50_000)]), ['EXEC']]);
  expect(refused).toContain('-ERR the transaction exceeds client-query-buffer-limit\r\n');
  expect(await client.call('GET', 'n')).toBe('$4\r\n1000\r\n');
});

test('inline commands count for what they take when queued', async () => {
  const line = `SADD set${' a'.repeat(20_000)}\r\n`;
  client.send(`MULTI\r\n${line.repeat(8)}`);
  for (let count = 0; count < 8; count++) expect(await client.reply()).toMatch(/^\+/);
  expect(await client.reply()).toBe('-ERR the transaction exceeds client-query-buffer-limit\r\n');
});

test.each(['OFF', 'SKIP'])('a command that blocks under CLIENT REPLY %s is never answered', async (mode) => {
  client.send(commandsIn(`CLIENT REPLY ${mode}; BLPOP list 0; CLIENT REPLY ON`).map(encode).join(''));
  await until('it to block', async () => (await other.call('INFO', 'clients')).includes('blocked_clients:1'));
  expect(await lastReply(other, 'RPUSH list a; EXISTS list')).toBe(':0\r\n');
  expect(await client.reply()).toBe('+OK\r\n');
});

test('too many keys to watch or to block on are refused, and the EXEC that follows runs nothing', async () => {
  const roomy = await RawConnection.open(testLab(), await startNode(testLab()));
  const keys = Array(524_000).fill('k');
  const commands = [['WATCH'].concat(keys), ...commandsIn('MULTI; SET a 1; EXEC'), ['BLPOP'].concat(keys, '0')];
  const replies = await roomy.pipeline(commands);
  expect(replies[0]).toMatch(/^-ERR .* watch too many keys/);
  expect(replies[3]).toBe('*-1\r\n');
  expect(replies[4]).toMatch(/^-ERR .* blocked on too many keys/);
  expect(await lastReply(roomy, 'WATCH k; MULTI; SET a 1; EXEC')).toBe('*1\r\n+OK\r\n');
});

test('a broken watch lets go of its keys, and stays broken', async () => {
  await client.call('WATCH', 'a', 'b');
  expect(await lastReply(other, 'SET a 1; INFO clients')).toContain('total_watched_keys:0\r\n');
  expect(await lastReply(client, 'WATCH c; MULTI; PING; EXEC')).toBe('*-1\r\n');
});

test('nothing blocks inside a transaction', async () => {
  expect(await lastReply(client, 'MULTI; BLPOP list 0; WAIT 1 0; EXEC')).toBe('*2\r\n*-1\r\n:0\r\n');
});

test('a blocked client is served only what is left at the end of a transaction', async () => {
  other.send(encode(['BLPOP', 'list', 0]));
  await until('it to block', async () => (await client.call('INFO', 'clients')).includes('blocked_clients:1'));
  expect(await lastReply(client, 'MULTI; RPUSH list a; DEL list; RPUSH list b; EXEC; EXISTS list')).toBe(':0\r\n');
  expect(await other.reply()).toBe('*2\r\n$4\r\nlist\r\n$1\r\nb\r\n');
});

test.each([
  ['SET a 2', true],
  ['RPUSH missing x', true],
  ['PEXPIRE a 100000', true],
  ['RENAME a b', true],
  ['FLUSHDB', true],
  ['SELECT 1; SET missing 1; SWAPDB 0 1; SWAPDB 0 1', true],
  ['SET b 1; GET a; SETNX a 2; DEL missing; LPOP missing', false],
  ['SELECT 1; SET a 2; FLUSHDB', false],
])('after %s by another client, whether a watch is broken is %s', async (change, isBroken) => {
  await lastReply(client, 'SET a 1; WATCH a missing');
  await lastReply(other, change);
  expect(await lastReply(client, 'MULTI; PING; EXEC')).toBe(isBroken ? '*-1\r\n' : '*1\r\n+PONG\r\n');
  expect(await lastReply(client, 'SET a 3; MULTI; PING; EXEC')).toBe('*1\r\n+PONG\r\n');
});

test('a watched key that expires breaks the watch', async () => {
  await lastReply(client, 'SET a 1 PX 20; WATCH a');
  await until('the key to expire', async () => (await other.call('EXISTS', 'a')) === ':0\r\n');
  expect(await lastReply(client, 'MULTI; PING; EXEC')).toBe('*-1\r\n');
});

test('kill -9 amid transactions and rewrites of the log leaves each whole or absent', async () => {
  const own = testLab();
  const crashing = await startNode(own);
  const transfer = commandsIn('MULTI; RPUSH queue job; BGREWRITEAOF; HINCRBY counts jobs 1; INCR total; EXEC');
  let acknowledged = 0;
  for (let crash = 0; crash < 3; crash++) {
    const writer = await RawConnection.open(own, crashing);
    for (let round = 0; round < 50; round++, acknowledged++) await writer.pipeline(transfer);
    writer.send(transfer.map(encode).join('').repeat(3000));
    await writer.reply();
    await crashing.program.end();
    await startAgain(own, crashing);
    const reader = await RawConnection.open(own, crashing);
    const counts = await reader.pipeline(commandsIn('LLEN queue; HINCRBY counts jobs 0; INCRBY total 0'));
    expect(new Set(counts).size).toBe(1);
    expect(Number(counts[0].slice(1))).toBeGreaterThanOrEqual(acknowledged);
  }
});

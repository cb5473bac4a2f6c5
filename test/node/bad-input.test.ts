// Input that is not RESP, or is past a limit, costs its sender an error and costs other clients nothing.
import { afterEach, beforeAll, describe, expect, test } from 'vitest';
import { until } from '../harness/lab.ts';
import { launchNode, type Server, startNode } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { bulk, encode, RawConnection } from './raw-connection.ts';

const KB = 1024;
const MB = 1024 * KB;
const lab = sharedLab();
let node: Server;
let bystander: RawConnection;
const open = () => RawConnection.open(lab, node);
const protocolError = (reason: string) => `-ERR Protocol error: ${reason}\r\n`;

beforeAll(async () => {
  node = await startNode(lab, { 'proto-max-bulk-len': '1mb', 'client-query-buffer-limit': '2mb' });
  bystander = await open();
  bystander.send('*2\r\n$4\r\nECHO\r\n$9\r\nun');
});

// The bystander is in the middle of a request during every test.
afterEach(async () => {
  expect(await bystander.send('touched\r\n').reply()).toBe(bulk('untouched'));
  expect(await bystander.call('EXISTS', 'smuggled')).toBe(':0\r\n');
  bystander.send('*2\r\n$4\r\nECHO\r\n$9\r\nun');
});

describe('malformed input', () => {
  const SMUGGLED = '\r\nSET smuggled 1\r\n';

  test.each([
    ['*x\r\n', 'invalid multibulk length'],
    ['*\r\n', 'invalid multibulk length'],
    ['*1\n$4\nPING\n', 'invalid multibulk length'],
    ['*4294967297\r\n', 'invalid multibulk length'],
    ['*1\r\n+PING\r\n', "expected '$', got '+'"],
    ['*1\r\n\r\n', "expected '$', got ' '"],
    ['*1\r\n$-1\r\n', 'invalid bulk length'],
    ['*1\r\n$99999999999999999999\r\n', 'invalid bulk length'],
    ['*1\r\n$3\r\nPING\r\n', 'invalid CRLF in request'],
    ['SET k "open', 'unbalanced quotes in request'],
    ["SET k 'closed'early", 'unbalanced quotes in request'],
  ])('%j is refused after what came before it, and nothing later runs', async (input, reason) => {
    const connection = (await open()).send(encode(['SET', 'before', 1]) + input + SMUGGLED);
    expect(await connection.untilClosed()).toBe(`+OK\r\n${protocolError(reason)}`);
  });

  test.each(['GET / HTTP/1.1', 'POST /form HTTP/1.1', 'PRI * HTTP/2.0'])(
    '%s is refused with its body',
    async (line) => {
      const connection = (await open()).send(`${line}\r\nHost: localhost\r\n${SMUGGLED}`);
      expect(await connection.untilClosed()).toBe(protocolError('this port speaks RESP, not HTTP'));
    },
  );

  test('a real HTTP client fails, and does not hang', async () => {
    const request = fetch(`http://${node.host}:${node.port}/`, { method: 'POST', body: SMUGGLED });
    await expect(request).rejects.toThrow('fetch failed');
  });

  test('half a command from a client that leaves does not run', async () => {
    const connection = await open();
    connection.socket.end(encode(['SET', 'smuggled', 'value']).slice(0, -1));
    expect(await connection.untilClosed()).toBe('');
  });

  test('a link is told that the node is standalone', async () => {
    expect(await (await open()).send('\xffPICKET\n').untilClosed()).toContain('this node is standalone');
  });
});

describe('limits', () => {
  test.each([
    ['arguments', `*${2 ** 23 + 1}\r\n`, 'invalid multibulk length'],
    ['an argument', `*2\r\n$4\r\nECHO\r\n$${MB + 1}\r\n`, 'invalid bulk length'],
    ['an inline command', 'x'.repeat(64 * KB), 'too big inline request'],
    [
      'waiting input',
      `*1000\r\n${bulk('x'.repeat(MB)).repeat(2)}`,
      'unprocessed input exceeds client-query-buffer-limit',
    ],
  ])('on %s refuse a request without waiting for its end', async (_, start, reason) => {
    expect(await (await open()).send(start).untilClosed()).toBe(protocolError(reason));
  });

  test('let through the longest inline command', async () => {
    const text = 'x'.repeat(64 * KB - 'ECHO \r\n'.length);
    expect(await (await open()).send(`ECHO ${text}\r\n`).reply()).toBe(bulk(text));
  });

  test.each([
    ['a key', 65_535, (size: number) => ['SET', 'k'.repeat(size), 'v'], /^-ERR key is longer/],
    ['a string', MB, (size: number) => ['SETRANGE', 'long', size - 1, 'v'], /^-ERR string exceeds/],
    ['a name', KB, (size: number) => ['CLIENT', 'SETNAME', 'n'.repeat(size)], /^-ERR .* over 1024 bytes/],
    ['a query', 1024, (size: number) => ['COMMAND', 'INFO', ...Array(size).fill('get')], /^-ERR at most 1024/],
  ])('on %s are exact, and keep the connection', async (_, most, commandOf, refusal) => {
    const connection = await open();
    expect(await connection.call(...commandOf(most + 1))).toMatch(refusal);
    expect(await connection.call(...commandOf(most))).toMatch(/^[+:*]/);
  });

  test('on unread replies hold back only that client, until it reads', async () => {
    const [slow, other] = [await open(), await open()];
    await other.call('SET', 'large', 'v'.repeat(MB));
    slow.socket.pause();
    slow.send(`${encode(['GET', 'large']).repeat(40)}SET finished 1\r\n`);
    await until('unread replies', async () => / omem=[1-9]/.test(await other.call('CLIENT', 'LIST')));
    expect(await other.call('EXISTS', 'finished')).toBe(':0\r\n');
    slow.socket.resume();
    for (let count = 0; count < 40; count++) expect((await slow.reply()).length).toBe(bulk('v'.repeat(MB)).length);
    expect(await slow.reply()).toBe('+OK\r\n');
  });

  test('on clients turn away one too many, until another leaves', async () => {
    const small = await launchNode(lab, { maxclients: 2 });
    await small.program.says(/listening on/);
    const join = () => RawConnection.open(lab, small);
    const [staying, leaving] = [await join(), await join()];
    for (const greeting of ['PING\r\n', '']) {
      expect(await (await join()).send(greeting).untilClosed()).toBe('-ERR max number of clients reached\r\n');
    }
    leaving.socket.destroy();
    await until('a free place', async () => (await staying.call('INFO')).includes('connected_clients:1\r'));
    expect(await (await join()).call('PING')).toBe('+PONG\r\n');
  });
});

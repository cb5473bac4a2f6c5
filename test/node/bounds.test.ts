// Clients that send or ask for far more than the node's memory, which is capped.
import { expect, test } from 'vitest';
import { until } from '../harness/lab.ts';
import { ask, type Flags, info, launchNode, startNode } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { capMemory, flood, MB } from './memory-cap.ts';
import { bulk, encode, RawConnection } from './raw-connection.ts';
import { refusalOf } from './standalone.ts';

const LARGE = 'v'.repeat(MB);

async function cappedNode(flags: Flags) {
  const lab = testLab();
  const node = await startNode(lab, { appendonly: 'no', ...flags });
  await ask(lab, node, 'SET', 'large', LARGE);
  capMemory(node);
  const stuckReader = async (): Promise<RawConnection> => {
    const connection = await RawConnection.open(lab, node);
    connection.socket.pause();
    return connection;
  };
  const closedFor = (buffer: 'query' | 'output', count: number) =>
    until(
      'the closing',
      async () => (await info(lab, node))[`client_${buffer}_buffer_limit_disconnections`] === `${count}`,
    );
  return { lab, node, stuckReader, closedFor };
}

test('endless requests are refused at client-query-buffer-limit, one after another', async () => {
  const { lab, node, closedFor } = await cappedNode({ 'client-query-buffer-limit': '8mb' });
  for (let count = 0; count < 40; count++) {
    const connection = (await RawConnection.open(lab, node)).send('*1000000\r\n');
    flood(connection.socket, bulk(LARGE), 10);
    expect(await connection.reply()).toMatch(/^-ERR Protocol error: .* client-query-buffer-limit/);
  }
  await closedFor('query', 40);
});

test('a reader that asks for gigabytes and reads nothing only waits', async () => {
  const { lab, node, stuckReader } = await cappedNode({});
  (await stuckReader()).send(encode(['GET', 'large']).repeat(5000));
  await until('unread replies', async () =>
    / qbuf=\d{5,} .* omem=\d{7} /.test(`${await ask(lab, node, 'CLIENT', 'LIST')}`),
  );
  expect(await ask(lab, node, 'STRLEN', 'large')).toBe(MB);
});

test('a reader that also keeps sending is closed at client-query-buffer-limit', async () => {
  const { lab, node, stuckReader, closedFor } = await cappedNode({ 'client-query-buffer-limit': '8mb' });
  flood((await stuckReader()).socket, encode(['ECHO', LARGE]), 1000);
  await closedFor('query', 1);
  await until('the reader to be gone', async () => (await info(lab, node)).connected_clients === '1');
});

test('a client that writes a whole long pipeline before it reads does not deadlock', async () => {
  const { stuckReader } = await cappedNode({});
  const client = await stuckReader();
  await new Promise((resolve) => client.socket.write(encode(['ECHO', LARGE]).repeat(40), resolve));
  client.socket.resume();
  for (let count = 0; count < 40; count++) expect((await client.reply()).length).toBe(bulk(LARGE).length);
});

test('readers past the hard output limit are closed, and named with the limit', async () => {
  const { lab, node, stuckReader, closedFor } = await cappedNode({ 'client-output-buffer-limit': 'normal 2mb 0 0' });
  for (let count = 0; count < 100; count++) (await stuckReader()).send(encode(['GET', 'large']).repeat(50));
  await closedFor('output', 100);
  await node.program.says(/"client":"127.0.0.1:\d+".*over 2097152 bytes unsent \(client-output-buffer-limit normal\)/);
  expect(await ask(lab, node, 'GET', 'large')).toBe(LARGE);
});

test('the soft output limit closes a reader that stays past it, and spares one that catches up', async () => {
  const { node, stuckReader, closedFor } = await cappedNode({ 'client-output-buffer-limit': 'normal 0 1mb 2' });
  const [late, stuck] = [await stuckReader(), await stuckReader()];
  late.send(encode(['GET', 'large']).repeat(12)).socket.resume();
  for (let count = 0; count < 12; count++) await late.reply();
  stuck.send(encode(['GET', 'large']).repeat(50));
  await closedFor('output', 1);
  await node.program.says(/over 1048576 bytes unsent for 2 s/);
  expect(await late.call('PING')).toBe('+PONG\r\n');
});

test("client-output-buffer-limit takes Redis's syntax, and refuses any other", async () => {
  const name = 'client-output-buffer-limit';
  const { lab, node } = await cappedNode({ [name]: 'SLAVE 1gb 2m 3 normal 4mb 0 0' });
  expect(await ask(lab, node, 'CONFIG', 'GET', name)).toEqual([
    name,
    'normal 4194304 0 0 slave 1073741824 2000000 3 pubsub 33554432 8388608 60',
  ]);
  for (const value of ['master 1mb 0 0', 'normal 1mb 0', 'normal lots 0 0', 'normal 0 0 -1'])
    expect(await refusalOf((await launchNode(lab, { [name]: value })).program)).toMatch(/expected/);
});

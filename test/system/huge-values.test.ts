// The largest value goes through a group that has every default, and nobody takes that for a failure.
import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Deployment, GROUP } from '../harness/deployment.ts';
import { until } from '../harness/lab.ts';
import { ask, connect, info, type Server, startNode } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { RawConnection } from '../node/raw-connection.ts';
import { filesOf } from '../node/standalone.ts';

const SIZE = 512 << 20;
/** An odd length, so that a piece in the wrong place would show. */
const PATTERN = randomBytes(1_000_003);

test('512 MB is written, saved, copied and sent in a full sync, with no failover and no replica dropped', async () => {
  const lab = testLab();
  const deployment = await Deployment.start(lab, { kind: 'replicated', replicas: 1 });
  const { master, replicas } = await deployment.roles();
  const value = Buffer.alloc(SIZE, PATTERN);
  async function expectValueOn(node: Server): Promise<void> {
    const client = connect(lab, node);
    for (let at = SIZE - 1000; at > 0; at -= 50_000_000)
      expect(await client.getrangeBuffer('huge', at, at + 999)).toEqual(value.subarray(at, at + 1000));
  }
  const { version } = await deployment.topology();
  const bystander = connect(lab, master);
  let isCounting = true;
  const counting = (async () => {
    for (let count = 1; isCounting; count++) expect(await bystander.incr('count')).toBe(count);
  })();
  // It is awaited at the end, which a failure before then would skip.
  counting.catch(() => {});

  const writer = (await RawConnection.open(lab, master)).send(`*3\r\n$3\r\nSET\r\n$4\r\nhuge\r\n$${SIZE}\r\n`);
  writer.socket.write(value);
  expect(await writer.send('\r\n').reply()).toBe('+OK\r\n');
  await expectValueOn(replicas[0]);
  // A log this long is rewritten on both nodes, which copies the value once more.
  for (const node of [master, replicas[0]])
    await until('the rewrite', () => filesOf(node, 'snapshot').some((path) => statSync(path).size > SIZE));
  expect([await ask(lab, master, 'COPY', 'huge', 'twin'), await ask(lab, master, 'DEL', 'twin')]).toEqual([1, 1]);
  await ask(lab, master, 'SET', 'after', 1);
  expect((await deployment.topology()).version).toBe(version);

  await deployment.rest('PUT', `/groups/${GROUP}`, { kind: 'replicated', replicas: 2, minInSync: 1 });
  const newcomer = await deployment.addNode();
  expect((await deployment.healthy()).shards[0].epoch).toBe(1);
  isCounting = false;
  await counting;
  await expectValueOn(newcomer);
  expect(await info(lab, master)).toMatchObject({ sync_full: '2', sync_partial_ok: '0' });
}, 120_000);

test('a script, and the blocked clients that it wakes, are refused once their frame holds 1 GB', async () => {
  const lab = testLab();
  const node = await startNode(lab, { 'auto-aof-rewrite-percentage': 0, 'busy-reply-threshold': 0 });
  const mover = (await RawConnection.open(lab, node)).send('BLMOVE from to LEFT LEFT 0\r\n');
  await until('it to block', async () => (await info(lab, node)).blocked_clients === '1');
  await ask(lab, node, 'RPUSH', 'spinning', 'v'.repeat(16 << 20));
  const script = `redis.call('COPY', 'spinning', 'from')
    for count = 0, 100 do
      if redis.pcall('LMOVE', 'spinning', 'spinning', 'LEFT', 'LEFT').err then return count end
    end`;
  expect(await ask(lab, node, 'EVAL', script, 0)).toBe(63);
  expect(await mover.reply()).toMatch(/^-ERR .* at most 1 GB/);
  expect([await ask(lab, node, 'LLEN', 'from'), await ask(lab, node, 'LLEN', 'to')]).toEqual([1, 0]);
}, 120_000);

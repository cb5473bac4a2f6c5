// Masters that are frozen, busy or unable to write, and are still there to do harm afterwards.
import { expect, test } from 'vitest';
import { GROUP } from '../harness/deployment.ts';
import { ask, connect } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { KINDS } from './clients.ts';
import { freeze, killAndAwaitRemoval, outcomeOf, startGroup, thaw } from './incidents.ts';
import { expectNoLoss } from './ledger.ts';
import { sayUntilClosed } from './sockets.ts';

const DOWN_AFTER_MS = 1000;

test.each(KINDS)('a thawed master of a %s group acknowledges no write and serves no stale read', async (kind) => {
  const lab = testLab();
  const deployment = await startGroup(lab, kind, { shards: 1, downAfterMs: DOWN_AFTER_MS });
  const { master } = await deployment.roles();
  const [writer, reader] = [connect(lab, master), connect(lab, master)];
  await writer.set('key', 'old');
  await expectNoLoss(deployment, async () => {
    expect(await reader.get('key')).toBe('old');
    await freeze(master);
    const successor = await deployment.successorOf(master);
    await ask(lab, successor, 'SET', 'key', 'new');
    const outcomes = Promise.all([writer.set('key', 'zombie'), reader.get('key')].map(outcomeOf));
    thaw(master);
    const sentAway = expect.stringMatching(`^(MOVED \\d+ .*:${successor.port}|Connection is closed.)$`);
    expect(await outcomes).toEqual([sentAway, sentAway]);
    await deployment.healthy();
    expect(await ask(lab, successor, 'GET', 'key')).toBe('new');
  });
});

test('a busy master is left alone beyond downAfterMs, and replaced at busyAfterMs', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated', { downAfterMs: DOWN_AFTER_MS });
  const { master, replicas } = await deployment.roles();
  const client = connect(lab, master);
  await client.mset('a', 'ab'.repeat(1500), 'b', 'ba'.repeat(1500));
  // One pipeline is one batch, which the main loop runs without a break.
  const work = (count: number) => client.pipeline(Array.from({ length: count }, () => ['lcs', 'a', 'b', 'len'])).exec();
  let count = 4;
  for (let busyMs = 0; busyMs < 2.5 * DOWN_AFTER_MS; count *= 2) {
    const startedAt = performance.now();
    expect(await work(count)).toEqual(Array(count).fill([null, 2999]));
    busyMs = performance.now() - startedAt;
  }
  expect((await deployment.healthy()).shards[0].epoch).toBe(1);
  expect(deployment.sentinels[0].program.output.match(/in sync: /g)).toHaveLength(1);

  await deployment.rest('PUT', `/groups/${GROUP}`, { kind: 'replicated', busyAfterMs: 300 });
  void work(count);
  expect(await deployment.successorOf(master)).toBe(replicas[0]);
  await deployment.sentinels[0].program.says(/sealed, as its master \S+ is busy/);
  expect(await ask(lab, replicas[0], 'STRLEN', 'a')).toBe(3000);
});

test('a master that cannot write its log hands over', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated');
  const { master: sound, replicas } = await deployment.roles();
  const [limited] = replicas;
  await killAndAwaitRemoval(deployment, limited);
  limited.program.command = ['sh', '-c', 'ulimit -f 2048 && exec "$@"', 'sh', ...limited.program.command];
  limited.program.start();
  await deployment.healthy();
  await deployment.switchOver();
  await expectNoLoss(deployment, async () => {
    expect(await outcomeOf(ask(lab, limited, 'SET', 'big', 'x'.repeat(3 << 20)))).toBe('Connection is closed.');
    expect(await deployment.successorOf(limited)).toBe(sound);
  });
  const { waitingFor } = await deployment.group();
  expect(waitingFor).toEqual([expect.stringContaining(`${limited.port} cannot write its log: EFBIG`)]);
});

test('connections that queued at a frozen master are closed, and never served as those of a replica', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated', { downAfterMs: DOWN_AFTER_MS });
  const { master } = await deployment.roles();
  await ask(lab, master, 'SET', 'key', 'old');
  await freeze(master);
  const answers = Array.from({ length: 50 }, () => sayUntilClosed(master, 'GET key\r\n').catch(() => ''));
  await ask(lab, await deployment.successorOf(master), 'SET', 'key', 'new');
  thaw(master);
  expect(await Promise.all(answers)).toEqual(Array(50).fill(''));
});

// What a shard does when it is short of copies, under each declared durability.
import { expect, test } from 'vitest';
import { until } from '../harness/lab.ts';
import { ask, connect } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { contentsOf, freeze, killAndAwaitRemoval, outcomeOf, startGroup, thaw } from './incidents.ts';
import { expectNoLoss } from './ledger.ts';

test('a shard whose only full copy is gone stays down and names it, until the loss is accepted', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated');
  const { master, replicas } = await deployment.roles();
  const [stale] = replicas;
  await ask(lab, master, 'SET', 'early', '1');
  await killAndAwaitRemoval(deployment, stale);
  await ask(lab, master, 'SET', 'late', '1');
  await master.program.end();
  stale.program.start();
  const { status, waitingFor } = await deployment.groupWhere(
    "the stale replica's answer",
    (group) =>
      group.shards[0].replicas.some(({ port, keys }) => port === stale.port && keys === 1) &&
      !/electing/.test(group.waitingFor[0]),
  );
  expect(status).toBe('down');
  expect(waitingFor).toEqual([expect.stringMatching(`waits for 127.0.0.1:${master.port},.*accept-data-loss`)]);
  await expect(ask(lab, stale, 'SET', 'other', '1')).rejects.toThrow(/^MASTERDOWN/);

  const shard = await deployment.rest('POST', '/groups/main/shards/0/accept-data-loss', {});
  expect(shard).toMatchObject({ master: { port: stale.port } });
  await ask(lab, stale, 'SET', 'after', '1');
  master.program.start();
  await deployment.healthy();
  expect(await contentsOf(lab, master)).toEqual({ '0 early': ['1', -1], '0 after': ['1', -1] });
});

test('below minInSync a master refuses writes and still serves reads', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated', { minInSync: 2 });
  const { master, replicas } = await deployment.roles();
  await ask(lab, master, 'SET', 'key', 'kept');
  await killAndAwaitRemoval(deployment, replicas[0]);
  await master.program.says(/(too few replicas[\s\S]*){2}/);
  await expect(ask(lab, master, 'SET', 'key', 'refused')).rejects.toThrow(/^NOREPLICAS/);
  expect(await ask(lab, master, 'GET', 'key')).toBe('kept');
  expect((await deployment.group()).waitingFor).toContain('Shard 0 refuses writes until 2 nodes are in sync.');
  replicas[0].program.start();
  await deployment.healthy();
  expect(await ask(lab, master, 'SET', 'key', 'taken')).toBe('OK');
});

test('a held write is not acknowledged when the shard falls below minInSync during a switchover', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated', { replicas: 2, minInSync: 3 });
  const { master, replicas } = await deployment.roles();
  const [target, doomed] = replicas;
  const to = (await deployment.group()).shards[0].replicas[0].id;
  await freeze(doomed);
  const outcome = outcomeOf(ask(lab, master, 'SET', 'key', 'on two nodes'));
  await until('the write to reach the target', () => ask(lab, target, 'GET', 'key'));
  const switchover = deployment.request('POST', '/groups/main/shards/0/switchover', { to });
  await master.program.says(/holding commands/);
  await doomed.program.end();
  await switchover;
  expect(await outcome).toBe('Connection is closed.');
});

test('with async durability replies wait for no replica, a switchover loses nothing, and a crash fails over', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated', { durability: 'async' });
  const { master: first, replicas } = await deployment.roles();
  const [second] = replicas;
  await freeze(second);
  expect(await ask(lab, first, 'SET', 'key', 'unconfirmed')).toBe('OK');
  expect((await deployment.group()).shards[0].replicas).toMatchObject([{ inSync: true }]);
  thaw(second);
  await until('the write to arrive', () => ask(lab, second, 'GET', 'key'));

  await expectNoLoss(deployment, () => deployment.switchOver());
  await deployment.healthy();
  await killAndAwaitRemoval(deployment, second);
  expect(await deployment.successorOf(second)).toBe(first);
  expect(await ask(lab, first, 'GETSET', 'key', 'next')).toBe('unconfirmed');
});

test('declaring two replicas stops no write, and raises the minimum once it has been met', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated', { replicas: 0 });
  const client = connect(lab, (await deployment.roles()).master);
  await deployment.declare({ replicas: 2, minInSync: undefined });
  await until('the node to hear', async () => (await client.config('GET', 'min-replicas-to-write')).includes('1'));
  expect(await client.set('key', 'alone')).toBe('OK');
  const replica = await deployment.addNode();
  await deployment.groupWhere('a second member', ({ shards }) => shards[0].replicas[0]?.inSync);
  await killAndAwaitRemoval(deployment, replica);
  await deployment.groupWhere('the minimum', ({ waitingFor }) => waitingFor.join().includes('refuses writes'));
});

// Nodes that are stopped, removed or far away.
import { expect, test } from 'vitest';
import { GROUP } from '../harness/deployment.ts';
import { until } from '../harness/lab.ts';
import { ask } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { KINDS } from './clients.ts';
import { freeze, killAndAwaitRemoval, startGroup } from './incidents.ts';
import { expectNoLoss } from './ledger.ts';

test.each(KINDS)('a master of a %s group hands over before it stops on SIGTERM', async (kind) => {
  const deployment = await startGroup(testLab(), kind, { shards: 1 });
  const { master, replicas } = await deployment.roles();
  await expectNoLoss(deployment, async () => {
    expect(await master.program.end('SIGTERM')).toBe(0);
    expect(await deployment.successorOf(master)).toBe(replicas[0]);
  });
  const { output } = deployment.sentinels[0].program;
  expect(output).toMatch(/hands over[\s\S]*switched over/);
  expect(output).not.toContain('sealed');
});

test('a master stops on SIGTERM even with no sentinel to hand over through', async () => {
  const deployment = await startGroup(testLab(), 'replicated');
  const { master } = await deployment.roles();
  await deployment.sentinels[0].program.end();
  expect(await master.program.end('SIGTERM')).toBe(0);
});

test('a dead replica is removed by one call, a spare takes its place, and failover works', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated');
  const [shard] = (await deployment.group()).shards;
  const { master, replicas } = await deployment.roles();
  const remove = async (id: string | undefined) =>
    (await deployment.request('DELETE', `/groups/${GROUP}/nodes/${id}`)).status;
  await ask(lab, master, 'SET', 'key', 'kept');
  const spare = await deployment.addNode();
  expect(await remove(shard.replicas[0].id)).toBe(409);
  await killAndAwaitRemoval(deployment, replicas[0]);
  await deployment.groupWhere('its death', ({ shards }) => shards[0].replicas[0].health === 'dead');
  expect([await remove(shard.replicas[0].id), await remove(shard.replicas[0].id)]).toEqual([200, 200]);
  await deployment.healthy();

  await master.program.end();
  expect(await deployment.successorOf(master)).toBe(spare);
  expect(await ask(lab, spare, 'GET', 'key')).toBe('kept');
  await spare.program.end();
  const { shards } = await deployment.groupWhere('the seal', ({ status }) => status === 'down');
  expect(await remove(shards[0].replicas.find(({ port }) => port === spare.port)?.id)).toBe(409);
});

test.each([{ remote: 'yes' }, { 'replica-priority': 0 }])(
  'with %j a replica is copied to and not waited for',
  async (flags) => {
    const lab = testLab();
    const deployment = await startGroup(lab, 'replicated', { replicas: 0 });
    const [master] = deployment.nodes;
    await deployment.rest('PUT', `/groups/${GROUP}`, { kind: 'replicated', remoteReplicas: 1 });
    const remote = await deployment.addNode(flags);
    expect((await deployment.healthy()).shards[0].replicas).toMatchObject([{ remote: true, inSync: false }]);
    await ask(lab, master, 'SET', 'key', 'copied');
    await until('the copy', async () => (await ask(lab, remote, 'GET', 'key')) === 'copied');
    await freeze(remote);
    expect(await ask(lab, master, 'SET', 'key', 'ahead')).toBe('OK');
    expect((await deployment.group()).shards[0].replicas).toMatchObject([{ health: 'up', inSync: false }]);
  },
);

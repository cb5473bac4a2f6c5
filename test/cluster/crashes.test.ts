// Processes are killed under load, and no acknowledged write may be lost.
import { rmSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import type { Deployment } from '../harness/deployment.ts';
import { ask, info } from '../harness/servers.ts';
import { sharedLab, testLab } from '../harness/test-lab.ts';
import { KINDS, LIBRARIES } from './clients.ts';
import { killAndAwaitRemoval, startGroup } from './incidents.ts';
import { expectNoLoss } from './ledger.ts';

describe.each(KINDS)('a %s group under three sentinels', (kind) => {
  const lab = sharedLab();
  let deployment: Deployment;
  beforeAll(async () => {
    deployment = await startGroup(lab, kind, {}, { sentinels: 3 });
  });

  test.each(LIBRARIES)('%s writes on when the master is killed, which comes back as a replica', async (library) => {
    const { master, replicas } = await deployment.roles();
    await expectNoLoss(deployment, () => killAndAwaitRemoval(deployment, master), library);
    master.program.start();
    await deployment.healthy();
    expect(await deployment.roles()).toEqual({ master: replicas[0], replicas: [master] });
    expect(await ask(lab, master, 'DBSIZE')).toBe(await ask(lab, replicas[0], 'DBSIZE'));
  });

  test('a master that is asked to stop exits cleanly, and is replaced', async () => {
    const { master, replicas } = await deployment.roles();
    await expectNoLoss(deployment, async () => expect(await master.program.end('SIGTERM')).toBe(0));
    expect(await deployment.successorOf(master)).toBe(replicas[0]);
    master.program.start();
    await deployment.healthy();
  });

  test('a killed replica costs no failover', async () => {
    const [{ epoch }] = (await deployment.group()).shards;
    const [replica] = (await deployment.roles()).replicas;
    await expectNoLoss(deployment, async (ledger) => {
      await killAndAwaitRemoval(deployment, replica);
      await ledger.progress();
      expect((await deployment.group()).status).toBe('degraded');
      replica.program.start();
      expect((await deployment.healthy()).shards[0].epoch).toBe(epoch);
    });
  });

  test('the master and the Raft leader die together', async () => {
    const victims = [(await deployment.roles()).master, await deployment.leader()];
    await expectNoLoss(deployment, () => Promise.all(victims.map(({ program }) => program.end())));
    for (const { program } of victims) program.start();
    await deployment.healthy();
    expect((await deployment.roles()).replicas).toEqual([victims[0]]);
  });

  test('the shards keep serving with every sentinel down', async () => {
    const epochs = (await deployment.group()).shards.map(({ epoch }) => epoch);
    await expectNoLoss(deployment, () => Promise.all(deployment.sentinels.map(({ program }) => program.end())));
    for (const { program } of deployment.sentinels) program.start();
    expect((await deployment.healthy()).shards.map(({ epoch }) => epoch)).toEqual(epochs);
  });

  test('everything is killed at once and started again', async () => {
    const everything = [...deployment.nodes, ...deployment.sentinels];
    await expectNoLoss(deployment, async () => {
      await Promise.all(everything.map(({ program }) => program.end()));
      for (const { program } of everything) program.start();
      await deployment.healthy();
    });
  });

  test('a master that restarts at once with an emptied directory wipes nobody, and is refilled', async () => {
    const { master, replicas } = await deployment.roles();
    const oldId = (await deployment.group()).shards[0].master?.id;
    await expectNoLoss(deployment, async () => {
      await master.program.end();
      rmSync(master.dir, { recursive: true });
      master.program.start();
      await deployment.successorOf(master);
      const { shards, spares } = await deployment.healthy();
      expect(shards[0].replicas).toMatchObject([{ port: master.port, id: expect.not.stringMatching(`${oldId}`) }]);
      expect(spares).toEqual([]);
    });
    expect(await ask(lab, master, 'DBSIZE')).toBe(await ask(lab, replicas[0], 'DBSIZE'));
  });
});

test('an empty master does not wipe its replica while no sentinel is there to see the restart', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated', { downAfterMs: 2000 });
  const { master, replicas } = await deployment.roles();
  const [sentinel] = deployment.sentinels;
  await ask(lab, master, 'SET', 'key', 'kept');
  await sentinel.program.end();
  await master.program.end();
  rmSync(master.dir, { recursive: true });
  master.program.output = '';
  master.program.start();
  await master.program.says(/listening/);
  expect(await info(lab, master)).toMatchObject({ role: 'slave', connected_slaves: '0' });
  expect(await ask(lab, replicas[0], 'GET', 'key')).toBe('kept');
  sentinel.program.start();
  expect(await deployment.successorOf(master)).toBe(replicas[0]);
  await deployment.healthy();
  expect(await ask(lab, master, 'GET', 'key')).toBe('kept');
});

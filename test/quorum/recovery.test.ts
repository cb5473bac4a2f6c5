// The ways back from a lost majority and from the loss of every sentinel's disk, with real processes.
import { mkdirSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { RecoveryView } from '../../protocol/rest.ts';
import { expectNoLoss } from '../cluster/ledger.ts';
import { until } from '../harness/lab.ts';
import { ask } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { expectVoters, killAll, restartEmpty, startShard } from './processes.ts';

test('a survivor that is behind takes over with no loss, and the old majority ends when it returns', async () => {
  const deployment = await startShard(testLab(), 3);
  const [survivor, ...lost] = deployment.sentinels;
  await expectNoLoss(deployment, async (ledger) => {
    await survivor.program.end();
    await deployment.switchOver();
    const { epoch } = (await deployment.healthy()).shards[0];
    await ledger.progress();
    await killAll(lost);
    survivor.program.start();
    await deployment.idOf(survivor);
    await deployment.rest('POST', '/recovery/take-over');
    expect((await deployment.healthy()).shards[0].epoch).toBeGreaterThan(epoch);
    await expectVoters(deployment, [survivor]);

    for (const { program } of lost) program.start();
    for (const { program } of lost) {
      expect(await program.exited).toBe(1);
      expect(program.output).toContain('obeys a quorum that has taken over');
    }
    const added = await deployment.addSentinel({ port: lost[0].port });
    await deployment.healthy();
    await deployment.rest('POST', '/groups/main/shards/0/switchover', {}, added);
  });
});

test('a fresh quorum refuses the nodes until it is told to rebuild, and can go on without one', async () => {
  const lab = testLab();
  const deployment = await startShard(lab, 1);
  const { master, replicas } = await deployment.roles();
  await ask(lab, master, 'SET', 'key', 'kept');
  await killAll([...deployment.sentinels, master]);
  restartEmpty(deployment.sentinels[0]);
  await replicas[0].program.says(/belongs to another deployment/);
  expect((await deployment.topology()).groups).toEqual([]);

  await deployment.rest('POST', '/recovery/rebuild');
  const { waitingFor } = await until(
    'a report',
    async () => (await deployment.rest<RecoveryView>('GET', '/recovery')).groups[0],
  );
  expect(waitingFor).toEqual([{ id: expect.any(String), address: `127.0.0.1:${master.port}` }]);
  expect(await deployment.rest('POST', '/recovery/rebuild', { without: [waitingFor[0].id] })).toMatchObject({
    groups: [],
  });
  master.program.start();
  expect((await deployment.healthy()).shards[0].master?.port).toBe(replicas[0].port);
  expect(await ask(lab, replicas[0], 'GET', 'key')).toBe('kept');

  const { epoch } = (await deployment.group()).shards[0];
  // A node that cannot store its pledge at first makes it as soon as it can.
  const obstacle = join(master.dir, 'quorum.json.tmp');
  mkdirSync(obstacle);
  await deployment.rest('POST', '/recovery/rebuild', { force: true });
  await master.program.says(/cannot pledge/);
  rmdirSync(obstacle);
  await deployment.groupWhere('a rebuild', ({ status, shards }) => status === 'healthy' && shards[0].epoch > epoch);
  expect(await ask(lab, (await deployment.roles()).master, 'GET', 'key')).toBe('kept');
});

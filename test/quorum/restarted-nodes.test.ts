// What a node keeps across a restart: its sentinels, and a copy of its group that may be behind.
import { expect, test } from 'vitest';
import type { RecoveryView } from '../../protocol/rest.ts';
import { until } from '../harness/lab.ts';
import { ask } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { failOver, killAll, restartEmpty, startShard } from './processes.ts';

test('a restarted node finds a quorum that has none of its --sentinels left', async () => {
  const deployment = await startShard(testLab(), 1);
  const [founder] = deployment.sentinels;
  await deployment.addSentinel({ replaces: await deployment.idOf(founder) });
  await founder.program.exited;
  await failOver(deployment);
  expect((await deployment.group()).shards[0].replicas).toMatchObject([{ inSync: true }]);
});

test('a rebuild waits for the node that wrote alone, though the other believes itself master', async () => {
  const lab = testLab();
  const deployment = await startShard(lab, 1);
  const { master: behind } = await deployment.roles();
  await behind.program.end();
  const alone = await deployment.successorOf(behind);
  await until('a write', () => ask(lab, alone, 'SET', 'key', 'only here'));
  const { epoch } = (await deployment.group()).shards[0];
  await killAll([...deployment.sentinels, alone]);
  restartEmpty(deployment.sentinels[0]);
  behind.program.start();
  await behind.program.says(/belongs to another deployment/);

  await deployment.rest('POST', '/recovery/rebuild');
  const group = await until(
    'a report',
    async () => (await deployment.rest<RecoveryView>('GET', '/recovery')).groups[0],
  );
  expect(group).toMatchObject({ name: 'main', waitingFor: [{ address: `127.0.0.1:${alone.port}` }] });
  expect((await deployment.request('PUT', '/groups/main', { kind: 'replicated' })).status).toBe(409);
  // Both the pledge and the rebuild outlive a restart.
  await killAll([...deployment.sentinels, behind]);
  for (const { program } of [...deployment.sentinels, behind, alone]) program.start();
  const [shard] = (await deployment.healthy()).shards;
  expect([shard.master?.port, shard.epoch > epoch]).toEqual([alone.port, true]);
  expect(await ask(lab, alone, 'GET', 'key')).toBe('only here');
});

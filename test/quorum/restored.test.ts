// Quorums that are behind their nodes, or new to them, before any operator has asked for a rebuild.
import { cpSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startGroup } from '../cluster/incidents.ts';
import { Deployment, GROUP } from '../harness/deployment.ts';
import { until } from '../harness/lab.ts';
import { ask } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { killAll, restartEmpty } from './processes.ts';

test('a quorum that is restored from a backup elects nobody on its old topology', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated');
  const [sentinel] = deployment.sentinels;
  const {
    master: old,
    replicas: [current],
  } = await deployment.roles();
  const backup = lab.folder();
  cpSync(sentinel.dir, backup, { recursive: true });
  await old.program.end();
  await deployment.successorOf(old);
  await ask(lab, current, 'SET', 'key', 'new');
  await killAll([sentinel, current]);
  rmSync(sentinel.dir, { recursive: true });
  renameSync(backup, sentinel.dir);
  for (const { program } of [sentinel, old]) program.start();
  await deployment.groupWhere('a rebuild', ({ waitingFor }) => waitingFor.join().includes('being rebuilt'));
  current.program.start();
  expect((await deployment.healthy()).shards[0].master?.port).toBe(current.port);
  expect(await ask(lab, current, 'GET', 'key')).toBe('new');
});

test('a fresh quorum does not form a group from spares while its old nodes call', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated', { replicas: 0 });
  const [master] = deployment.nodes;
  await deployment.addNode();
  await ask(lab, master, 'SET', 'key', 'kept');
  await killAll(deployment.sentinels);
  restartEmpty(deployment.sentinels[0]);
  await master.program.says(/belongs to another deployment/);
  await deployment.rest('PUT', `/groups/${GROUP}`, { kind: 'replicated', replicas: 0 });
  const { waitingFor } = await deployment.groupWhere('the spare', ({ spares }) => spares.length === 1);
  expect(waitingFor).toEqual([expect.stringContaining('POST /v1/recovery/rebuild')]);
  await deployment.rest('POST', '/recovery/rebuild');
  expect((await deployment.healthy()).shards[0].master?.port).toBe(master.port);
  expect(await ask(lab, master, 'GET', 'key')).toBe('kept');
});

test('running spares join a fresh quorum, and a chosen minInSync outlasts a change of replicas', async () => {
  const deployment = await Deployment.empty(testLab(), { sentinels: 1 });
  const declare = (fields: object) => deployment.rest('PUT', `/groups/${GROUP}`, { kind: 'replicated', ...fields });
  await declare({ replicas: 2, minInSync: 3 });
  expect(await declare({ replicas: 3 })).toMatchObject({ declared: { minInSync: 3 } });
  await deployment.addNode();
  await deployment.groupWhere('the spare', ({ spares }) => spares.length === 1);
  await killAll(deployment.sentinels);
  restartEmpty(deployment.sentinels[0]);
  await until('the declaration', () => declare({ replicas: 0 }));
  expect((await deployment.healthy()).shards[0].master?.port).toBe(deployment.nodes[0].port);
});

test('a quorum that is rolled back in place rebuilds on meeting a node that is ahead', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated');
  const [sentinel] = deployment.sentinels;
  const log = join(sentinel.dir, 'raft.log');
  const earlier = readFileSync(log);
  await deployment.switchOver();
  const { master } = await deployment.roles();
  await ask(lab, master, 'SET', 'key', 'new');
  await killAll([sentinel]);
  writeFileSync(log, earlier);
  sentinel.program.start();
  await sentinel.program.says(/rebuilt from what its nodes hold/);
  await deployment.healthy();
  expect(sentinel.program.output).not.toContain('is a copy');
  expect(await ask(lab, (await deployment.roles()).master, 'GET', 'key')).toBe('new');
});

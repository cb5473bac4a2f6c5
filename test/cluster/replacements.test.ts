// Nodes that take another's place: with an empty directory, or with one that has served elsewhere.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { GROUP } from '../harness/deployment.ts';
import { ask } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { freeze, killAndAwaitRemoval, outcomeOf, startGroup } from './incidents.ts';

test("epochs from another deployment do not win a restart's election", async () => {
  const lab = testLab();
  const [elsewhere, deployment] = await Promise.all([
    startGroup(lab, 'replicated'),
    startGroup(lab, 'replicated', { replicas: 0 }),
  ]);
  for (let count = 0; count < 4; count++) await elsewhere.switchOver().then(() => elsewhere.healthy());
  const [veteran] = elsewhere.nodes;
  await veteran.program.end();
  rmSync(join(veteran.dir, 'node.json'));

  const [master] = deployment.nodes;
  await ask(lab, master, 'SET', 'key', 'kept');
  await master.program.end();
  await deployment.rest('PUT', `/groups/${GROUP}`, { kind: 'replicated', replicas: 1 });
  const { program } = await deployment.addNode({ dir: veteran.dir });
  await program.says(/waiting for its data|standing by/);
  await program.end();
  program.start();
  await deployment.sentinels[0].program.says(/has restarted/);
  master.program.start();
  expect((await deployment.healthy()).shards[0].master?.port).toBe(master.port);
  expect(await ask(lab, master, 'GET', 'key')).toBe('kept');
});

test("epochs from another shard do not win a restart's election", async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'sharded');
  for (let count = 0; count < 4; count++) await deployment.switchOver(1).then(() => deployment.healthy());
  const [veteran] = (await deployment.roles(1)).replicas;
  await killAndAwaitRemoval(deployment, veteran);
  await deployment.addNode({ port: veteran.port });
  await deployment.healthy();

  const { master, replicas } = await deployment.roles(0);
  await ask(lab, master, 'SET', 'b', 'kept');
  await killAndAwaitRemoval(deployment, replicas[0]);
  await master.program.end();
  const { program } = await deployment.addNode({ port: replicas[0].port, dir: veteran.dir });
  await program.says(/waiting for its data|standing by/);
  master.program.start();
  expect((await deployment.healthy()).shards[0].master?.port).toBe(master.port);
  expect(await ask(lab, master, 'GET', 'b')).toBe('kept');
});

test('with every disk lost, the empty nodes serve nothing until the loss is accepted', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated');
  const { master } = await deployment.roles();
  await ask(lab, master, 'SET', 'key', 'lost');
  await Promise.all(deployment.nodes.map(freeze));
  for (const { program } of deployment.nodes) await program.end();
  for (const { dir, program } of deployment.nodes) {
    rmSync(dir, { recursive: true });
    program.start();
  }
  await deployment.groupWhere('two spares', ({ spares, status }) => spares.length === 2 && status === 'down');
  expect(await outcomeOf(ask(lab, master, 'GET', 'key'))).toMatch(/^MASTERDOWN/);

  await deployment.rest('POST', `/groups/${GROUP}/shards/0/accept-data-loss`, {});
  expect((await deployment.healthy()).spares).toEqual([]);
  expect(await ask(lab, (await deployment.roles()).master, 'SET', 'key', 'new', 'GET')).toBeNull();
});

test('a damaged quorum.json stops the node and sets nothing aside, and deleting it is enough', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated', { replicas: 0 });
  const [node] = deployment.nodes;
  const path = join(node.dir, 'quorum.json');
  await ask(lab, node, 'SET', 'key', 'kept');
  await node.program.end();
  writeFileSync(path, '{');
  node.program.start();
  expect([await node.program.exited, node.program.output]).toEqual([
    1,
    expect.stringMatching(/quorum.json .*or delete it/),
  ]);
  rmSync(path);
  node.program.start();
  await deployment.healthy();
  expect(await ask(lab, node, 'GET', 'key')).toBe('kept');
});

// Healing, draining, abandoning and spreading with real processes. Each test takes one deployment through several.
import { expect, test } from 'vitest';
import type { GroupView } from '../../protocol/rest.ts';
import { Deployment, GROUP } from '../harness/deployment.ts';
import { until } from '../harness/lab.ts';
import { ask, type Server } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { PATIENT_MS, startGroup } from './incidents.ts';
import { expectNoLoss } from './ledger.ts';

const PATH = `/groups/${GROUP}`;

/** Each shard's ports, the master's first. */
const portsOf = ({ shards }: GroupView) =>
  shards.map(({ master, replicas }) => [master, ...replicas].map((node) => node?.port));

function healthyWith(deployment: Deployment, ...teams: Server[][]) {
  const wanted = JSON.stringify(teams.map((team) => team.map(({ port }) => port)));
  return deployment.groupWhere(
    wanted,
    (group) => group.status === 'healthy' && JSON.stringify(portsOf(group)) === wanted,
  );
}

test('a shard is mended, healed, cut to one node and drained, and loses no write', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated', { replaceAfterMs: 200 }, { nodeFlags: { machine: 'a' } });
  const { master, replicas } = await deployment.roles();
  expect((await deployment.group()).risks).toEqual([expect.stringContaining('Losing host a')]);
  await expectNoLoss(deployment, async (ledger) => {
    const better = await deployment.addNode({ machine: 'b' });
    expect((await healthyWith(deployment, [master, better])).risks).toEqual([]);
    await until('the released node to be empty', async () => (await deployment.group()).spares[0].keys === 0);

    await better.program.end();
    await healthyWith(deployment, [master, replicas[0]]);
    await ledger.progress();

    await deployment.rest('PUT', PATH, { kind: 'replicated', replicas: 0 });
    const { shards } = await healthyWith(deployment, [master]);
    await deployment.rest('POST', `${PATH}/drain`, { node: shards[0].master?.id });
    await healthyWith(deployment, [replicas[0]]);
  });
});

test('a cache gives the slots of a lost shard to the other, and regrows when a node comes', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'sharded', { replicas: 0, durability: 'async', abandonAfterMs: 200 });
  const [{ master: survivor }, { master: lost }] = [await deployment.roles(0), await deployment.roles(1)];
  await ask(lab, survivor, 'SET', 'b', 'kept');
  await ask(lab, lost, 'SET', 'a', 'lost');
  await lost.program.end();
  await deployment.groupWhere('one shard', ({ shards }) => shards.length === 1);
  await until('the slot to be served', async () => (await ask(lab, survivor, 'SET', 'a', 'new', 'NX')) === 'OK');

  lost.program.start();
  await deployment.groupWhere('its data to be refused', ({ waitingFor }) => waitingFor.join().includes('is not used'));
  const newcomer = await deployment.addNode();
  await healthyWith(deployment, [survivor], [newcomer]);
  expect([await ask(lab, survivor, 'GET', 'b'), await ask(lab, newcomer, 'GET', 'a')]).toEqual(['kept', 'new']);
});

test('after a zone returns, it gets its master back and no write is lost', async () => {
  const lab = testLab();
  const deployment = await Deployment.empty(lab, { sentinels: 1 });
  await deployment.rest('PUT', PATH, { kind: 'sharded', shards: 2, downAfterMs: PATIENT_MS });
  for (const zone of ['east', 'east', 'west', 'west']) await deployment.addNode({ zone, machine: zone });
  const zonesOf = ({ shards }: GroupView) =>
    shards
      .map(({ master }) => master?.zone)
      .sort()
      .join();
  expect(zonesOf(await deployment.healthy())).toBe('east,west');
  const west = deployment.nodes.slice(2);
  await expectNoLoss(deployment, async () => {
    await Promise.all(west.map(({ program }) => program.end()));
    await deployment.groupWhere('the failover', (group) => zonesOf(group) === 'east,east');
    for (const { program } of west) program.start();
    await deployment.groupWhere('an even spread', (group) => zonesOf(group) === 'east,west');
  });
});

test('a group that grows by one host with two nodes has every shard on two hosts, and loses no write', async () => {
  const deployment = await Deployment.empty(testLab(), { sentinels: 1 });
  await deployment.rest('PUT', PATH, { kind: 'sharded', shards: 1, downAfterMs: PATIENT_MS });
  for (const machine of ['a', 'b']) await deployment.addNode({ machine });
  await deployment.healthy();
  await expectNoLoss(deployment, async () => {
    for (const machine of ['c', 'c']) await deployment.addNode({ machine });
    await deployment.rest('PUT', PATH, { kind: 'sharded', shards: 2 });
    const grown = ({ status, shards }: GroupView) => status === 'healthy' && shards.length === 2;
    expect((await deployment.groupWhere('two shards', grown)).risks).toEqual([]);
  });
});

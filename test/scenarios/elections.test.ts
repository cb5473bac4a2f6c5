// Who is elected, who is not, and what the survivors may then do.
import { expect, test } from 'vitest';
import { fill, freeze, killAndAwaitRemoval, outcomeOf, startGroup, thaw } from '../cluster/incidents.ts';
import { startRelay } from '../cluster/sockets.ts';
import { Deployment } from '../harness/deployment.ts';
import { freePorts, until } from '../harness/lab.ts';
import { ask, info } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { appointMasters, declare } from './staging.ts';

test.each(['sync', 'async'] as const)(
  'with %s durability a replica in its first sync is not elected',
  async (durability) => {
    const lab = testLab();
    const deployment = await Deployment.empty(lab, { sentinels: 1 });
    const port = await freePorts();
    const relay = await startRelay(lab, port);
    const master = await deployment.addNode({ port, 'announce-port': relay.port });
    await appointMasters(deployment, { durability });
    await fill(lab, master, 'key', 3000, 1000);
    relay.allowanceBytes = 1 << 20;
    const replica = await deployment.addNode();
    await until('part of a copy', async () => /^keys=\d{3}/.test((await info(lab, replica)).db0));
    relay.close();
    await master.program.end();
    await until('the copy to be given up', async () => (await info(lab, replica)).loading === '0');
    const { waitingFor } = await deployment.groupWhere('a reason', (group) =>
      /waits for/.test(group.waitingFor.join()),
    );
    expect(waitingFor).toEqual([expect.stringContaining(`has no master and waits for 127.0.0.1:${relay.port}`)]);
    expect(await outcomeOf(ask(lab, replica, 'GET', 'key:0'))).toMatch(/^(LOADING|MASTERDOWN)/);
  },
);

test('a shard that is in sync and has never held a key fails over', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated');
  const { master, replicas } = await deployment.roles();
  await master.program.end();
  expect(await deployment.successorOf(master)).toBe(replicas[0]);
  expect(await ask(lab, replicas[0], 'INCR', 'count')).toBe(1);
});

test('the lowest priority is chosen, by a switchover and by an election', async () => {
  const lab = testLab();
  const deployment = await Deployment.empty(lab, { sentinels: 1 });
  const second = await deployment.addNode({ 'replica-priority': 20 });
  await appointMasters(deployment, { replicas: 2 });
  // The favourite joins last and has the highest port, so no other order explains the choice.
  const third = await deployment.addNode({ 'replica-priority': 30 });
  await deployment.groupWhere('a replica', ({ shards }) => shards[0].replicas.length === 1);
  const first = await deployment.addNode({ 'replica-priority': 10 });
  await deployment.healthy();
  await deployment.switchOver();
  await deployment.healthy();
  expect((await deployment.roles()).master).toBe(first);

  await deployment.switchOver(0, {
    to: (await deployment.group()).shards[0].replicas.find(({ port }) => port === third.port)?.id,
  });
  await deployment.healthy();
  // An election goes on without a node that is slow to answer, so the others are made the slow ones.
  await Promise.all([first, second].map(freeze));
  await third.program.end();
  await deployment.groupWhere('the seal', ({ shards }) => shards[0].master === null);
  const [sentinel] = deployment.sentinels;
  await freeze(sentinel);
  for (const node of [first, second]) {
    node.program.output = '';
    thaw(node);
    await node.program.says(/standing by/);
  }
  thaw(sentinel);
  expect(await deployment.successorOf(third)).toBe(first);
});

test('with two replicas, writes outlive one loss and by default not two, until minInSync is lowered', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated', { replicas: 2 });
  const { master, replicas } = await deployment.roles();
  await killAndAwaitRemoval(deployment, replicas[0]);
  expect(await ask(lab, master, 'SET', 'key', 'on two nodes')).toBe('OK');
  await master.program.end();
  const survivor = await deployment.successorOf(master);
  expect(await outcomeOf(ask(lab, survivor, 'SET', 'key', 'refused'))).toMatch(/^NOREPLICAS/);
  await declare(deployment, { minInSync: 1 });
  expect(await ask(lab, survivor, 'GETSET', 'key', 'on one node')).toBe('on two nodes');
});

test('when the zone of all masters and the leader is lost, no shard waits for another', async () => {
  const shards = 6;
  const lab = testLab();
  const deployment = await Deployment.empty(lab, { sentinels: 3 });
  const addZone = async (zone: string) => {
    for (let count = 0; count < shards; count++) await deployment.addNode({ zone });
    return deployment.nodes.slice(-shards);
  };
  const masters = await addZone('lost');
  await appointMasters(deployment, { kind: 'sharded', shards });
  await addZone('spared');
  await deployment.healthy();
  const [slow] = (await deployment.roles(0)).replicas;
  const leader = await deployment.leader();
  await freeze(slow);
  await Promise.all([...masters, leader].map(({ program }) => program.end()));
  const { shards: during } = await deployment.groupWhere('the other shards', (group) =>
    group.shards.slice(1).every(({ master }) => master?.zone === 'spared'),
  );
  expect(during[0].master).toBeNull();
  thaw(slow);
  await deployment.groupWhere('all shards', (group) => group.shards.every(({ master }) => master?.zone === 'spared'));
});

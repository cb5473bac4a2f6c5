// Host names that resolve late, slowly, not at all, or to something else.
import { expect, test } from 'vitest';
import type { TopologyView } from '../../protocol/rest.ts';
import { killAndAwaitRemoval } from '../cluster/incidents.ts';
import { Deployment } from '../harness/deployment.ts';
import { freePorts, HOST, type Lab, PICKET, until } from '../harness/lab.ts';
import { ask, toArguments } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { MockResolver } from './mocks.ts';
import { appointMasters, epochsOf, peek, startElsewhere } from './staging.ts';

const OTHER_HOST = '127.0.0.2';
const NAMES = { 'sentinel.test': HOST, 'master.test': HOST, 'replica.test': HOST };

/** The group is patient, so only a verdict that needs no timeout can fail it over within a test. */
async function startNamedShard(lab: Lab) {
  const resolver = new MockResolver(lab, NAMES);
  const deployment = await Deployment.empty(lab, { sentinels: 1, environment: resolver.environment });
  const sentinels = `sentinel.test:${deployment.sentinels[0].port}`;
  const master = await deployment.addNode({ sentinels, 'announce-host': 'master.test' });
  await appointMasters(deployment, { downAfterMs: 600_000 });
  const replica = await deployment.addNode({ sentinels, 'announce-host': 'replica.test' });
  await deployment.healthy();
  await ask(lab, master, 'SET', 'key', 'kept');
  return { resolver, deployment, master, replica };
}

test('a master whose name dies with it is replaced, and rejoins when the name leads to a new address', async () => {
  const lab = testLab();
  const { resolver, deployment, master, replica } = await startNamedShard(lab);
  resolver.answer({ 'sentinel.test': HOST, 'replica.test': HOST });
  await master.program.end();
  expect(await deployment.successorOf(master)).toBe(replica);
  expect(await ask(lab, replica, 'GETSET', 'key', 'next')).toBe('kept');

  resolver.answer({ ...NAMES, 'master.test': OTHER_HOST });
  const moved = startElsewhere(deployment, master, { host: OTHER_HOST });
  expect((await deployment.healthy()).shards[0].replicas).toMatchObject([{ host: 'master.test' }]);
  expect(await peek(lab, moved, 'GET', 'key')).toBe('next');
  await deployment.switchOver();
  await deployment.healthy();
  expect(await ask(lab, moved, 'GETSET', 'key', 'last')).toBe('next');
});

test('answers that take five seconds cause no failover, and a failover needs no answer at all', async () => {
  const lab = testLab();
  const { resolver, deployment, master, replica } = await startNamedShard(lab);
  resolver.answer(NAMES, 5000);
  await killAndAwaitRemoval(deployment, replica);
  replica.program.start();
  await until('a slow lookup', () => resolver.asked.includes('sentinel.test'));
  expect(await ask(lab, master, 'GET', 'key')).toBe('kept');
  resolver.answer(NAMES);
  expect(await epochsOf(deployment)).toEqual([1]);

  resolver.answer(NAMES, 600_000);
  await master.program.end();
  expect(await deployment.successorOf(master)).toBe(replica);
  expect(await ask(lab, replica, 'GETSET', 'key', 'next')).toBe('kept');
});

test("a replica for which its master's name leads to itself does not follow itself", async () => {
  const lab = testLab();
  const { resolver, deployment, master, replica } = await startNamedShard(lab);
  await killAndAwaitRemoval(deployment, replica);
  await ask(lab, master, 'SET', 'key', 'missed');
  resolver.answer({ ...NAMES, 'master.test': OTHER_HOST, 'replica.test': OTHER_HOST });
  replica.program.output = '';
  const moved = startElsewhere(deployment, replica, { host: OTHER_HOST, port: master.port });
  await until('several attempts', () => resolver.asked.filter((name) => name === 'master.test').length > 3);
  expect(moved.program.output).not.toMatch(/by (full|partial) sync/);
  expect((await deployment.group()).shards[0].replicas).toMatchObject([{ port: master.port, inSync: false }]);

  resolver.answer({ ...NAMES, 'replica.test': OTHER_HOST });
  expect(await epochsOf(deployment)).toEqual([1]);
  expect(await peek(lab, moved, 'GET', 'key')).toBe('missed');
});

test('a node that comes back under a second name is known for the same node', async () => {
  const lab = testLab();
  const { resolver, deployment, master } = await startNamedShard(lab);
  const id = (await deployment.group()).shards[0].master?.id;
  resolver.answer({ ...NAMES, 'alias.test': HOST });
  await killAndAwaitRemoval(deployment, master);
  master.program.command.push('--announce-host', 'alias.test');
  master.program.start();
  expect(await deployment.healthy()).toMatchObject({
    shards: [{ master: { host: 'replica.test' }, replicas: [{ id, host: 'alias.test' }] }],
    spares: [],
  });
});

test('sentinels that start before their names resolve form a quorum once they do', async () => {
  const lab = testLab();
  const resolver = new MockResolver(lab, {});
  const names = ['one.test', 'two.test', 'three.test'];
  const first = await freePorts(2 * names.length);
  const peers = names.map((name, index) => `${name}:${first + index}`).join();
  for (const [index, name] of names.entries()) {
    const ports = { port: first + index, 'http-port': first + names.length + index };
    const flags = { dir: lab.folder(), ...ports, 'announce-host': name, peers };
    lab.run([...PICKET, 'sentinel', ...toArguments(flags)], resolver.environment);
  }
  await until('failed lookups', () => names.every((name) => resolver.asked.includes(name)));
  resolver.answer(Object.fromEntries(names.map((name) => [name, HOST])));
  const { sentinels } = await until('a quorum', async () => {
    const view = (await (await fetch(`http://${HOST}:${first + names.length}/v1/topology`)).json()) as TopologyView;
    return !view.stale && view;
  });
  expect(sentinels.map(({ host }) => host).sort()).toEqual(names.toSorted());
});

test('a node that starts before any name resolves joins once they do', async () => {
  const lab = testLab();
  const { resolver, deployment, master, replica } = await startNamedShard(lab);
  await killAndAwaitRemoval(deployment, replica);
  resolver.answer({});
  replica.program.start();
  await replica.program.says(/no link to the sentinel at sentinel.test.*ENOTFOUND/);
  resolver.answer({ 'sentinel.test': HOST });
  await deployment.sentinels[0].program.says(/cannot resolve the host that a node announces.*replica.test/);
  await ask(lab, master, 'SET', 'key', 'missed');
  resolver.answer(NAMES);
  expect(await epochsOf(deployment)).toEqual([1]);
  expect(await peek(lab, replica, 'GET', 'key')).toBe('missed');
});

test('a master whose name resolved only after it had joined is still seen to die at once', async () => {
  const lab = testLab();
  const { resolver, deployment, master, replica } = await startNamedShard(lab);
  await killAndAwaitRemoval(deployment, replica);
  resolver.answer({ 'sentinel.test': HOST, 'master.test': HOST });
  replica.program.start();
  await deployment.sentinels[0].program.says(/cannot resolve the host that a node announces.*replica.test/);
  resolver.answer(NAMES);
  await deployment.healthy();
  await deployment.switchOver();
  await deployment.healthy();
  await replica.program.end();
  expect(await deployment.successorOf(replica)).toBe(master);
});

// Paths that go silent, while the clients on both sides of the cut go on.
import { expect, test } from 'vitest';
import { formatAddress } from '../../protocol/address.ts';
import { outcomeOf } from '../cluster/incidents.ts';
import { Deployment } from '../harness/deployment.ts';
import { freePorts, HOST, type Lab, until } from '../harness/lab.ts';
import { ask, connect, type Server } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { Forwarder } from './forwarder.ts';
import { MockResolver } from './mocks.ts';
import { addNode, appointMasters, peek, untilMaster, WATCHFUL_MS } from './staging.ts';

const FAR_HOST = '127.0.0.2';

/** A master that others reach, and that reaches the sentinel, only through forwarders. */
async function addCuttableMaster(deployment: Deployment): Promise<{ master: Server; paths: Forwarder[] }> {
  const port = await freePorts();
  const inward = await Forwarder.start(deployment.lab, { host: HOST, port });
  const outward = await Forwarder.start(deployment.lab, deployment.sentinels[0]);
  const master = await deployment.addNode({ port, 'announce-port': inward.port, sentinels: formatAddress(outward) });
  return { master, paths: [inward, outward] };
}

/** Those with the deployment's environment know the master by an address that can be cut; the `near` ones do not. */
async function startTwoSides(lab: Lab, masterIsCutFromSentinel: boolean) {
  const far = new MockResolver(lab, { 'master.test': FAR_HOST });
  const near = new MockResolver(lab, { 'master.test': HOST });
  const deployment = await Deployment.empty(lab, { sentinels: 1, environment: far.environment });
  const toSentinel = await Forwarder.start(lab, deployment.sentinels[0]);
  const sentinels = formatAddress(toSentinel);
  const flags = { 'announce-host': 'master.test', ...(masterIsCutFromSentinel && { sentinels }) };
  const master = await addNode(deployment, flags, near.environment);
  const toMaster = await Forwarder.start(lab, master, { host: FAR_HOST, port: master.port });
  await appointMasters(deployment, { replicas: 2, minInSync: 1, downAfterMs: WATCHFUL_MS });
  const neighbour = await addNode(deployment, { sentinels }, near.environment);
  return { deployment, master, neighbour, toSentinel, toMaster };
}

test('a master that is cut off with one of its replicas acknowledges nothing, and loses nothing', async () => {
  const lab = testLab();
  const { deployment, master, neighbour, toSentinel, toMaster } = await startTwoSides(lab, true);
  const successor = await deployment.addNode();
  await deployment.healthy();
  const [writer, reader] = [connect(lab, master), connect(lab, master)];
  await Promise.all([writer.set('written', 'before'), reader.set('read', 'before')]);

  for (const path of [toSentinel, toMaster]) path.cut();
  const write = outcomeOf(writer.set('written', 'in the minority'));
  await until(
    'the write to reach the neighbour',
    async () => (await ask(lab, neighbour, 'GET', 'written')) !== 'before',
  );
  await untilMaster(deployment, successor);
  expect(await ask(lab, successor, 'GETSET', 'read', 'in the majority')).toBe('before');
  const read = outcomeOf(reader.get('read'));
  for (const path of [toSentinel, toMaster]) path.heal();
  expect([await write, await read]).toEqual(Array(2).fill(expect.stringMatching(/^(MASTERDOWN|Connection is closed)/)));
  await deployment.healthy();
  for (const node of deployment.nodes)
    expect(await peek(lab, node, 'MGET', 'written', 'read')).toEqual(['before', 'in the majority']);
});

test('an async master that is cut off stops by itself, and loses only what it took after the cut', async () => {
  const lab = testLab();
  const deployment = await Deployment.empty(lab, { sentinels: 1 });
  const { master, paths } = await addCuttableMaster(deployment);
  await appointMasters(deployment, { durability: 'async', downAfterMs: WATCHFUL_MS });
  const replica = await deployment.addNode();
  await deployment.healthy();
  const client = connect(lab, master);
  await client.set('before', 'kept');
  await until('the write to reach the replica', () => ask(lab, replica, 'GET', 'before'));

  for (const path of paths) path.cut();
  expect(await client.set('after', 'lost')).toBe('OK');
  await until('a refusal', async () => /^MASTERDOWN/.test(`${await outcomeOf(ask(lab, master, 'INCR', 'count'))}`));
  await untilMaster(deployment, replica);
  await ask(lab, replica, 'SET', 'successor', 'kept');
  for (const path of paths) path.heal();
  await deployment.healthy();
  await until('the old master to follow', () => peek(lab, master, 'GET', 'successor'));
  expect(await peek(lab, master, 'MGET', 'before', 'after', 'count')).toEqual(['kept', null, null]);
});

test('an election waits for the only replica that has the last write, and passes over the one that answers', async () => {
  const lab = testLab();
  const { deployment, master, neighbour: current, toSentinel, toMaster } = await startTwoSides(lab, false);
  const stalled = await deployment.addNode({ 'replica-priority': 1 });
  await deployment.healthy();
  toMaster.cut();
  await ask(lab, master, 'SET', 'last', 'acknowledged');

  toSentinel.cut();
  await master.program.end();
  const { status } = await deployment.groupWhere(
    'a wait for the silent replica, with the other one there',
    ({ waitingFor, shards }) =>
      new RegExp(`waits for .*:${current.port}`).test(waitingFor.join()) &&
      shards[0].replicas.some(({ port, health }) => port === stalled.port && health === 'up'),
  );
  expect(status).toBe('down');
  expect(await peek(lab, stalled, 'GET', 'last')).toBeNull();
  toSentinel.heal();
  expect(await deployment.successorOf(master)).toBe(current);
  expect(await ask(lab, current, 'GET', 'last')).toBe('acknowledged');
});

test('with no sentinel up, a master that is cut from its replica stops serving until the path is back', async () => {
  const lab = testLab();
  const deployment = await Deployment.empty(lab, { sentinels: 1 });
  const { master, paths } = await addCuttableMaster(deployment);
  await appointMasters(deployment, { downAfterMs: WATCHFUL_MS });
  const replica = await deployment.addNode();
  await deployment.healthy();
  await deployment.sentinels[0].program.end();
  const client = connect(lab, master);
  expect(await client.set('key', 'confirmed')).toBe('OK');

  paths[0].cut();
  let outcome: unknown;
  void outcomeOf(client.set('key', 'unconfirmed')).then((reply) => {
    outcome = reply;
  });
  await master.program.says(/cut off from a replica and from the sentinels/);
  expect(await outcomeOf(ask(lab, master, 'GET', 'other'))).toMatch(/^MASTERDOWN/);
  expect(outcome).not.toBe('OK');
  paths[0].heal();
  await until('writes to resume', () => ask(lab, master, 'SET', 'key', 'later'));
  expect(await peek(lab, replica, 'GET', 'key')).toBe('later');
});

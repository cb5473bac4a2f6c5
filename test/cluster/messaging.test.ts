// Pub/sub, keyspace notifications and tracking across the nodes of a sharded group. The tests run in order.
import { Cluster } from 'ioredis';
import { beforeAll, expect, test } from 'vitest';
import { ECHO_FRAME } from '../../node/messaging/echo-watch.ts';
import { NO_BYTES, sliceOfText } from '../../protocol/bytes.ts';
import { FIRST_BINARY_KIND, Link, type LinkEnd } from '../../runtime/link.ts';
import { type Deployment, GROUP } from '../harness/deployment.ts';
import { until } from '../harness/lab.ts';
import { answering, ask, connect, type Server } from '../harness/servers.ts';
import { sharedLab, testLab } from '../harness/test-lab.ts';
import { drain, pushOf } from '../node/pushes.ts';
import { encode, RawConnection, type Words } from '../node/raw-connection.ts';
import { freeze, healthyAtEpoch, startGroup, thaw } from './incidents.ts';

/** Its slot belongs to shard 0. */
const KEY = 'b';
const EVENTS = '__keyevent@0__:set';
const shared = sharedLab();
let deployment: Deployment;

beforeAll(async () => {
  const nodeFlags = { 'notify-keyspace-events': 'E$', 'client-output-buffer-limit': 'pubsub 1mb 0 0' };
  deployment = await startGroup(shared, 'sharded', {}, { nodeFlags });
});

async function open(node: Server, ...commands: Words[]): Promise<RawConnection> {
  const connection = await RawConnection.open(testLab(), node);
  await connection.pipeline([['HELLO', 3], ...commands]);
  return connection;
}

/** Every one of these nodes publishes, and every one must hear all of it, once and in order. */
async function expectAllToHearAll(nodes: Server[]): Promise<void> {
  const lab = testLab();
  const numbers = Array.from({ length: 200 }, (_, index) => `${index}`);
  const heard = nodes.map(() => nodes.map((): string[] => []));
  const subscribers = nodes.map((node) => connect(lab, node));
  for (const [index, subscriber] of subscribers.entries()) {
    subscriber.on('pmessage', (_, channel, message) => heard[index][Number(channel.slice(5))].push(message));
    await subscriber.psubscribe('from:*');
  }
  await Promise.all(
    nodes.map((node, index) => {
      const publisher = connect(lab, node);
      return Promise.all(numbers.map((number) => publisher.publish(`from:${index}`, number)));
    }),
  );
  await until('the last messages', () => heard.flat().every((messages) => messages.includes('199')));
  expect(heard).toEqual(nodes.map(() => nodes.map(() => numbers)));
  for (const subscriber of subscribers) subscriber.disconnect();
}

test('a message from any node reaches every node, from the first one on', () => expectAllToHearAll(deployment.nodes));

test('a shard message reaches the nodes of its shard, and other nodes redirect', async () => {
  const [{ master, replicas }, elsewhere] = [await deployment.roles(0), await deployment.roles(1)];
  const own = [master, ...replicas];
  const subscribers = await Promise.all(own.map((node) => open(node, ['SSUBSCRIBE', KEY])));
  for (const node of own) {
    expect(await (await open(node)).call('SPUBLISH', KEY, node.port)).toBe(':1\r\n');
    for (const subscriber of subscribers)
      expect(await subscriber.reply()).toBe(pushOf(['smessage', KEY, `${node.port}`]));
  }
  const moved = `-MOVED 3300 ${master.host}:${master.port}\r\n`;
  const stranger = await open(elsewhere.master);
  expect(await stranger.call('SSUBSCRIBE', KEY)).toBe(moved);
  expect(await stranger.call('SPUBLISH', KEY, '')).toBe(moved);
});

test("ioredis's cluster client gets messages and shard messages", async () => {
  const seeds = deployment.nodes.map(({ host, port }) => ({ host, port }));
  const [subscriber, publisher] = [new Cluster(seeds, { shardedSubscribers: true }), new Cluster(seeds)];
  for (const client of [subscriber, publisher]) testLab().defer(() => client.disconnect());
  const heard: string[] = [];
  for (const event of ['message', 'smessage']) subscriber.on(event, (_, message) => heard.push(message));
  await subscriber.subscribe('news');
  await subscriber.ssubscribe('a');
  await publisher.publish('news', 'to all');
  await publisher.spublish('a', 'to a shard');
  await until('both messages', () => heard.length === 2);
  expect(heard.sort()).toEqual(['to a shard', 'to all']);
});

test.each([
  ['another deployment', 'f'.repeat(40), '', 'this node belongs to another deployment'],
  ['a short parcel', null, '\0\x01\0\0\0\x05\0\0\0ab', 'the node cannot read a relayed message'],
  ['a parcel of no known kind', null, '\x07\0\0\0\0\0\0\0\0', 'the node cannot read a relayed message'],
])('a relay link is refused for %s', async (_, origin, parcels, reason) => {
  const [node] = deployment.nodes;
  const subscriber = await open(node, ['PSUBSCRIBE', '*']);
  const end = await new Promise<LinkEnd>((closed) => {
    const greet = (): void => {
      link.send({ type: 'relay', from: 'a test', deployment: origin });
      link.sendBinary(FIRST_BINARY_KIND, sliceOfText(parcels));
    };
    const link = new Link(node, undefined, { message: greet, closed });
  });
  expect(end.reason).toBe(reason);
  expect(await drain(subscriber)).toEqual([]);
});

test('a node answers on a relay link, so that its sender can tell it from a dead one', async () => {
  const kind = await new Promise<number>((binary) => {
    const greet = (): void => {
      link.send({ type: 'relay', from: 'a test', deployment: null });
      link.sendBinary(ECHO_FRAME, NO_BYTES);
    };
    const link = new Link(deployment.nodes[0], undefined, { message: greet, binary, closed: () => {} });
    testLab().defer(() => link.close('done'));
  });
  expect(kind).toBe(ECHO_FRAME);
});

test('an event waits for the frozen replica, on the master and on that replica, while messages pass', async () => {
  const { master, replicas } = await deployment.roles(0);
  const [onMaster, onReplica] = await Promise.all(
    [master, ...replicas].map((node) => open(node, ['SUBSCRIBE', EVENTS])),
  );
  const [writer, cache] = [await open(master), await open(master, ['CLIENT', 'TRACKING', 'ON'], ['GET', KEY])];
  const [publisher, listener] = [await open(master), await open(master, ['SSUBSCRIBE', KEY])];
  await freeze(replicas[0]);
  const { bytesRead } = onMaster.socket;
  const written = writer.call('SET', KEY, 1);
  // The write has run, and whatever it sent at once has been sent.
  expect(await cache.reply()).toBe(pushOf(['invalidate', [KEY]]));
  expect(await publisher.call('SPUBLISH', KEY, 'meanwhile')).toBe(':1\r\n');
  expect(await listener.reply()).toBe(pushOf(['smessage', KEY, 'meanwhile']));
  expect(onMaster.socket.bytesRead).toBe(bytesRead);
  thaw(replicas[0]);
  await written;
  for (const subscriber of [onMaster, onReplica])
    expect(await subscriber.reply()).toBe(pushOf(['message', EVENTS, KEY]));
  expect(await drain(onReplica)).toEqual([]);
});

test('a subscriber is closed when its held events pass the limit', async () => {
  const { master, replicas } = await deployment.roles(0);
  const [subscriber, writer] = [await open(master, ['SUBSCRIBE', EVENTS]), await open(master)];
  await freeze(replicas[0]);
  const written = writer.pipeline(Array.from({ length: 20 }, () => ['SET', `{${KEY}}`.padEnd(60_000), 1]));
  expect(await subscriber.untilClosed()).toBe('');
  thaw(replicas[0]);
  await written;
});

test('a frozen node stalls no publisher, and gets messages again once it thaws', async () => {
  const [{ master }, { replicas }] = [await deployment.roles(0), await deployment.roles(1)];
  const [publisher, subscriber] = [await open(master), await open(replicas[0], ['SUBSCRIBE', 'after'])];
  const flood = Buffer.from(encode(['PUBLISH', 'flood', 'x'.repeat(4 << 20)]));
  await freeze(replicas[0]);
  await until('messages to be dropped', async () => {
    publisher.socket.write(flood);
    await publisher.reply();
    return master.program.output.includes(`dropping messages for the node at 127.0.0.1:${replicas[0].port}`);
  });
  thaw(replicas[0]);
  const { bytesRead } = subscriber.socket;
  await until(
    'a message',
    async () => (await publisher.call('PUBLISH', 'after', '')) && subscriber.socket.bytesRead > bytesRead,
  );
  expect(await subscriber.reply()).toBe(pushOf(['message', 'after', '']));
});

test('a replica invalidates what its master changes, and a deposed master everything', async () => {
  const { master, replicas } = await deployment.roles(0);
  const track = [['READONLY'], ['CLIENT', 'TRACKING', 'ON'], ['GET', KEY]];
  const onReplica = await open(replicas[0], ...track);
  await ask(testLab(), master, 'SET', KEY, 2);
  expect(await onReplica.reply()).toBe(pushOf(['invalidate', [KEY]]));
  const onMaster = await open(master, ...track);
  const { epoch } = (await deployment.group()).shards[0];
  await deployment.switchOver(0);
  expect(await onMaster.reply()).toBe(pushOf(['invalidate', null]));
  await healthyAtEpoch(deployment, epoch + 1);
});

test('messages reach all again after a failover and a restart', async () => {
  const { master } = await deployment.roles(0);
  await master.program.end();
  await deployment.successorOf(master);
  await expectAllToHearAll(deployment.nodes.filter((node) => node !== master));
  master.program.start();
  await answering(shared, master);
  await deployment.healthy();
  await expectAllToHearAll(deployment.nodes);
});

test('a node that has lost its place in the shard ends its shard subscriptions', async () => {
  const { declared, shards } = await deployment.group();
  const [lost] = shards[0].replicas;
  const node = deployment.serverOf(lost);
  const subscriber = await open(node, ['SSUBSCRIBE', KEY]);
  await deployment.addNode();
  await freeze(node);
  await deployment.rest('PUT', `/groups/${GROUP}`, { ...declared, downAfterMs: 500 });
  await until('the removal', () => deployment.rest('DELETE', `/groups/${GROUP}/nodes/${lost.id}`).then(() => true));
  await deployment.groupWhere('its replacement', (group) => group.shards[0].replicas.some(({ id }) => id !== lost.id));
  thaw(node);
  expect(await subscriber.reply()).toBe(pushOf(['sunsubscribe', KEY, 0]));
});

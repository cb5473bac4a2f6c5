// What clients see when slots move under them. The tests share a group.
import { Cluster } from 'ioredis';
import { createCluster } from 'redis';
import { beforeAll, expect, test } from 'vitest';
import { NumberedKeys } from '../../bench/numbered-keys.ts';
import { connectIoredis, LIBRARIES, openApplication } from '../cluster/clients.ts';
import { startGroup } from '../cluster/incidents.ts';
import type { Deployment } from '../harness/deployment.ts';
import { until } from '../harness/lab.ts';
import { ask, connect, info } from '../harness/servers.ts';
import { slotOwners } from '../harness/slots.ts';
import { sharedLab, testLab } from '../harness/test-lab.ts';
import { drain, pushOf } from '../node/pushes.ts';
import { bulk, encode } from '../node/raw-connection.ts';
import { Passage } from './passage.ts';

const shared = sharedLab();
let deployment: Deployment;
beforeAll(async () => {
  deployment = await startGroup(shared, 'sharded');
});

test('the source serves present and absent keys alike until it says MOVED, and never says ASK', async () => {
  const passage = await Passage.prepare(deployment);
  const { lab, source, target } = passage;
  await passage.holdOpen();
  const [counter, absent] = [passage.key('counter'), passage.key('absent')];
  const connection = await passage.open(source.master);
  expect(await connection.call('EXISTS', absent, ...passage.ballastKeys)).toBe(':1000\r\n');
  expect(await ask(lab, source.master, 'CLUSTER', 'NODES')).not.toMatch(/->-|-<-/);
  const finished = passage.finish();
  const replies: string[] = [];
  while (replies.at(-1)?.[0] !== '-')
    replies.push(...(await connection.pipeline(Array.from({ length: 20 }, () => ['INCR', counter]))));
  await finished;
  const count = Number(await ask(lab, target.master, 'GET', counter));
  expect(replies).toEqual(replies.map((_, index) => (index < count ? `:${index + 1}\r\n` : passage.redirection)));
  expect(await (await passage.open(source.replicas[0], ['READONLY'])).call('GET', counter)).toBe(passage.redirection);
});

test('blocked clients are redirected, and those of other slots go on waiting', async () => {
  const passage = await Passage.prepare(deployment);
  const { lab, source, target } = passage;
  const [list, sorted, stream] = ['list', 'sorted', 'stream'].map((name) => passage.key(name));
  const staying = await passage.tagOn('source');
  await ask(lab, source.master, 'XGROUP', 'CREATE', stream, 'group', '$', 'MKSTREAM');
  const waits = [
    ['BLPOP', list, 0],
    ['BLMOVE', list, passage.key('other'), 'LEFT', 'LEFT', 0],
    ['BZPOPMIN', sorted, 0],
    ['XREAD', 'BLOCK', 0, 'STREAMS', stream, '$'],
    ['XREADGROUP', 'GROUP', 'group', 'ann', 'BLOCK', 0, 'STREAMS', stream, '>'],
  ];
  const blocked = await Promise.all(
    waits.map(async (words) => (await passage.open(source.master)).send(encode(words))),
  );
  const bystander = (await passage.open(source.master)).send(encode(['BLPOP', staying, 0]));
  await until('all to wait', async () => (await info(lab, source.master)).blocked_clients === '6');
  await passage.run();
  for (const connection of blocked) expect(await connection.reply()).toBe(passage.redirection);
  expect(await ask(lab, target.master, 'RPUSH', list, 'kept')).toBe(1);
  await ask(lab, source.master, 'RPUSH', staying, 'job');
  expect(await bystander.reply()).toBe(encode([staying, 'job']));
});

test('workers that block on a queue get each job once while it moves there and back', async () => {
  const passage = await Passage.prepare(deployment);
  const queue = passage.key('queue');
  const [producer, ...workers] = Array.from({ length: 4 }, () => connectIoredis(deployment, 'sharded'));
  for (const client of [producer, ...workers]) passage.lab.defer(() => client.disconnect());
  const done: number[] = [];
  const working = workers.map(async (worker) => {
    for (let job = await worker.blpop(queue, 0); job?.[1] !== 'stop'; job = await worker.blpop(queue, 0))
      done.push(Number(job?.[1]));
  });
  await producer.rpush(queue, 0);
  let [jobCount, isMoving] = [1, true];
  const moving = (async () => {
    await passage.run();
    await (await passage.reversed()).run();
  })().finally(() => {
    isMoving = false;
  });
  while (isMoving) await producer.rpush(queue, jobCount++);
  await producer.rpush(queue, ...workers.map(() => 'stop'));
  await Promise.all([moving, ...working]);
  expect(done.sort((left, right) => left - right)).toEqual(Array.from({ length: jobCount }, (_, job) => job));
});

test('no transaction runs on the strength of a watch that a move has blinded', async () => {
  const passage = await Passage.prepare(deployment);
  const { lab, source, target } = passage;
  const [key, absent, staying] = [passage.key('key'), passage.key('absent'), await passage.tagOn('source')];
  await ask(lab, source.master, 'SET', key, 'first');
  const queued = await passage.open(source.master, ['WATCH', key], ['MULTI'], ['SET', key, 'queued']);
  const elsewhere = await passage.open(source.master, ['WATCH', absent], ['MULTI'], ['SET', staying, 'blind']);
  const patient = await passage.open(source.master, ['WATCH', absent]);
  const bystander = await passage.open(source.master, ['WATCH', `${staying}other`], ['MULTI'], ['GET', staying]);
  await passage.run();
  expect(await queued.call('EXEC')).toBe(passage.redirection);
  expect(await ask(lab, target.master, 'GET', key)).toBe('first');
  await passage.open(target.master, ['SET', absent, 1], ['DEL', absent]);
  expect(await elsewhere.call('EXEC')).toBe('*-1\r\n');
  expect(await bystander.call('EXEC')).toBe('*1\r\n$-1\r\n');
  await (await passage.reversed()).run();
  expect((await patient.pipeline([['MULTI'], ['SET', absent, 'blind'], ['EXEC']])).at(-1)).toBe('*-1\r\n');
});

test("the slot's shard channels are unsubscribed on the source's nodes, and no others", async () => {
  const passage = await Passage.prepare(deployment);
  const { lab, source } = passage;
  const [channel, staying] = [passage.key('channel'), await passage.tagOn('source')];
  const subscribers = await Promise.all(
    [source.master, ...source.replicas].map((node) =>
      passage.open(node, ['HELLO', 3], ['SSUBSCRIBE', channel], ['SSUBSCRIBE', staying]),
    ),
  );
  await passage.run();
  for (const subscriber of subscribers) expect(await subscriber.reply()).toBe(pushOf(['sunsubscribe', channel, 1]));
  await ask(lab, source.master, 'SPUBLISH', staying, 'still');
  for (const subscriber of subscribers) {
    expect(await subscriber.reply()).toBe(pushOf(['smessage', staying, 'still']));
    expect(await subscriber.call('SSUBSCRIBE', channel)).toBe(passage.redirection);
  }
});

test("ioredis's and node-redis's shard subscribers follow the slot", async () => {
  const passage = await Passage.prepare(deployment);
  const { lab, target } = passage;
  const channel = passage.key('channel');
  const seeds = deployment.nodes.map(({ host, port }) => ({ host, port }));
  const heard = new Set<string>();
  const ioredis = new Cluster(seeds, { shardedSubscribers: true }).on('smessage', () => heard.add('ioredis'));
  const nodeRedis = createCluster({ rootNodes: seeds.map((socket) => ({ socket })) });
  lab.defer(() => ioredis.disconnect());
  lab.defer(() => nodeRedis.destroy());
  await ioredis.ssubscribe(channel);
  await (await nodeRedis.connect()).sSubscribe(channel, () => heard.add('node-redis'));
  await passage.run();
  await until('both to hear', async () => {
    await ask(lab, target.master, 'SPUBLISH', channel, 'news');
    if (heard.size < 2) throw new Error(`only these have: ${[...heard]}`);
    return true;
  });
});

test("tracking clients of the source's nodes are told to forget the slot's keys, absent ones too", async () => {
  const passage = await Passage.prepare(deployment);
  const { lab, source } = passage;
  const [key, absent] = [passage.key('key'), passage.key('absent')];
  await ask(lab, source.master, 'SET', key, 'cached');
  const ways = [
    { cached: key, options: [] },
    { cached: absent, options: [] },
    { cached: key, options: ['BCAST', 'PREFIX', passage.tag] },
  ];
  const caches = [];
  for (const node of [source.master, ...source.replicas]) {
    for (const { cached, options } of ways) {
      const tracking = ['CLIENT', 'TRACKING', 'ON', ...options];
      caches.push({
        cached,
        connection: await passage.open(node, ['HELLO', 3], ['READONLY'], tracking, ['GET', cached]),
      });
    }
  }
  await passage.run();
  for (const { cached, connection } of caches) {
    const covers = (push: string): boolean => push === pushOf(['invalidate', null]) || push.includes(bulk(cached));
    await until(`the invalidation of ${cached}`, async () => (await drain(connection)).some(covers));
  }
});

test('a move is no event in the keyspace of either side', async () => {
  const passage = await Passage.prepare(deployment);
  const { source, target } = passage;
  await passage.loadBallast();
  const listen = [
    ['HELLO', 3],
    ['CONFIG', 'SET', 'notify-keyspace-events', 'KAn'],
    ['PSUBSCRIBE', '__key*'],
  ];
  const listeners = await Promise.all([source, target].map(({ master }) => passage.open(master, ...listen)));
  await passage.run();
  for (const listener of listeners) {
    expect(await drain(listener)).toEqual([]);
    await listener.call('CONFIG', 'SET', 'notify-keyspace-events', '');
  }
});

test('ioredis and node-redis see no error and lose nothing while the group grows and shrinks', async () => {
  const lab = testLab();
  const owners = async () => slotOwners(connect(lab, (await deployment.roles()).master));
  const keys = new NumberedKeys(lab, 20_000);
  await keys.load(await owners());
  const applications = await Promise.all(LIBRARIES.map((library) => openApplication(deployment, 'sharded', library)));
  const work = new AbortController();
  for (const application of applications) lab.defer(() => application.close());
  lab.defer(() => work.abort());
  await deployment.addSpares(2);
  const working = Promise.all(applications.map((application) => keys.keepBusy(application, work.signal)));
  for (const shards of [3, 1, 2]) {
    await keys.progress();
    await deployment.declare({ shards });
    await deployment.groupWhere('the shards', (group) => group.status === 'healthy' && group.shards.length === shards);
    expect(await owners()).toHaveLength(shards);
  }
  await keys.progress();
  work.abort();
  expect(await working).toEqual([[], []]);
  expect(await keys.audit(await owners())).toEqual({ missing: 0, doubled: 0, wrong: 0 });
});

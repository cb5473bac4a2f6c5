// What applications see of a change of master: on half-open connections, behind a balancer, and behind port mappings.
import { Redis } from 'ioredis';
import { expect, test } from 'vitest';
import { withApplication } from '../cluster/clients.ts';
import { freeze, outcomeOf, startGroup, thaw } from '../cluster/incidents.ts';
import { Deployment, GROUP } from '../harness/deployment.ts';
import { freePorts, HOST, type Lab, until } from '../harness/lab.ts';
import { ask, connect, info, type Server } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { Forwarder } from './forwarder.ts';
import { appointMasters, epochsOf, untilMaster, WATCHFUL_MS } from './staging.ts';

function kept(lab: Lab, client: Redis): Redis {
  client.on('error', () => {});
  lab.defer(() => client.disconnect());
  return client;
}

async function switchesAt(lab: Lab, sentinel: Server): Promise<string[]> {
  const messages: string[] = [];
  await connect(lab, sentinel)
    .on('message', (_channel, message) => messages.push(message))
    .subscribe('+switch-master');
  return messages;
}

test('clients that listen to sentinels or time out leave a frozen master, and others leave when it thaws', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated', { downAfterMs: WATCHFUL_MS }, { sentinels: 3 });
  const { master, replicas } = await deployment.roles();
  const sentinels = deployment.sentinels.map(({ host, port }) => ({ host, port }));
  const [plain, listening, impatient] = [{}, { failoverDetector: true }, { socketTimeout: WATCHFUL_MS }].map(
    (options) => kept(lab, new Redis({ name: GROUP, sentinels, ...options })),
  );
  const feeds = await Promise.all(deployment.sentinels.map((sentinel) => switchesAt(lab, sentinel)));
  await Promise.all([plain, listening, impatient].map((client) => client.set('key', 'before')));

  await freeze(master);
  const hanging = plain.set('plain', 'after');
  expect(await Promise.all([listening.set('listening', 'after'), impatient.set('impatient', 'after')])).toEqual([
    'OK',
    'OK',
  ]);
  await until('every sentinel to publish', () => feeds.every(({ length }) => length > 0));
  expect(feeds).toEqual(Array(3).fill([`${GROUP} ${HOST} ${master.port} ${HOST} ${replicas[0].port}`]));
  thaw(master);
  expect(await hanging).toBe('OK');
  expect(await ask(lab, replicas[0], 'MGET', 'plain', 'listening', 'impatient')).toEqual(Array(3).fill('after'));
});

test('a pool behind a balancer that checks roles writes on after a switchover, and never gets READONLY', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated');
  const { master, replicas } = await deployment.roles();
  const passingHealthCheck = async (): Promise<Server[]> => {
    const fields = await Promise.all(deployment.nodes.map((node) => info(lab, node)));
    return deployment.nodes.filter((_, index) => fields[index].role === 'master');
  };
  expect(await passingHealthCheck()).toEqual([master]);
  const balancer = await Forwarder.start(lab, master);
  // They reconnect when told to, which here is once the balancer has checked again.
  const pool = Array.from({ length: 4 }, () => connect(lab, balancer));
  await Promise.all(pool.map((client) => client.incr('count')));

  await deployment.switchOver();
  await until('the whole pool to be closed', () => pool.every(({ status }) => status === 'end'));
  await deployment.healthy();
  expect(await passingHealthCheck()).toEqual(replicas);
  balancer.target = replicas[0];
  await Promise.all(pool.map((client) => client.connect()));
  expect((await Promise.all(pool.map((client) => client.incr('count')))).sort()).toEqual([5, 6, 7, 8]);
});

test.each(['sharded', 'replicated'] as const)(
  'behind port mappings a %s group names only mapped ports',
  async (kind) => {
    const lab = testLab();
    const deployment = await Deployment.empty(lab, { sentinels: 1 });
    const [sentinel] = deployment.sentinels;
    const addMapped = async () => {
      const port = await freePorts();
      const outside = await Forwarder.start(lab, { host: HOST, port }, { host: '127.0.0.2', port: await freePorts() });
      const inside = await deployment.addNode({ port, 'announce-host': outside.host, 'announce-port': outside.port });
      return { inside, outside: { host: outside.host, port: outside.port } };
    };
    const first = await addMapped();
    await appointMasters(deployment, { kind, shards: 1, downAfterMs: WATCHFUL_MS });
    const second = await addMapped();
    expect((await deployment.healthy()).shards[0]).toMatchObject({ master: first.outside, replicas: [second.outside] });
    const switches = await switchesAt(lab, sentinel);
    const [old, next] = [first, second].map(({ outside }) => `${outside.host} ${outside.port}`);
    if (kind === 'sharded')
      expect(await outcomeOf(ask(lab, second.inside, 'GET', 'key'))).toBe(`MOVED 12539 ${old.replace(' ', ':')}`);

    await withApplication(deployment, 'ioredis', async (application) => {
      await application.set('key', 'kept');
      await first.inside.program.end();
      await untilMaster(deployment, second.inside);
      expect(await application.getAll(['key'])).toEqual(['kept']);
    });
    expect((await deployment.group()).shards[0].master).toMatchObject(second.outside);
    const { host, port } = second.outside;
    if (kind === 'sharded') {
      const slots = await ask(lab, second.outside, 'CLUSTER', 'SLOTS');
      expect(slots).toEqual([[0, 16383, expect.arrayContaining([host, port])]]);
    } else {
      expect(await ask(lab, sentinel, 'SENTINEL', 'GET-MASTER-ADDR-BY-NAME', GROUP)).toEqual([host, `${port}`]);
      await until('the event', () => switches.length > 0);
      expect(switches).toEqual([`${GROUP} ${old} ${next}`]);
    }
  },
);

test('twenty switchovers of an async shard lose no increment, nor does one to a frozen replica', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'sharded', { shards: 1, durability: 'async' });
  await withApplication(deployment, 'ioredis', async (application) => {
    const counts: number[] = [];
    let isCounting = true;
    const counters = Array.from({ length: 8 }, async () => {
      while (isCounting) counts.push(await application.incr('count'));
    });
    const progress = (goal = counts.length + 50) => until('the counting to go on', () => counts.length >= goal);
    try {
      for (let round = 0; round < 20; round++) {
        await deployment.switchOver();
        await Promise.all([progress(), deployment.healthy()]);
      }
      const [replica] = (await deployment.roles()).replicas;
      await freeze(replica);
      await progress();
      await expect(deployment.switchOver()).rejects.toThrow(/409.*given up/);
      await progress();
      thaw(replica);
    } finally {
      isCounting = false;
    }
    await Promise.all(counters);
    expect(counts.sort((left, right) => left - right).filter((count, index) => count !== index + 1)).toEqual([]);
    expect(await application.getAll(['count'])).toEqual([`${counts.length}`]);
  });
  expect(await epochsOf(deployment)).toEqual([21]);
});

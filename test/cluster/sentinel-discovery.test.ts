// The SENTINEL queries and events, on every sentinel of a quorum.
import { createClient } from 'redis';
import { beforeAll, expect, test } from 'vitest';
import { CREDENTIALS, type Deployment, GROUP } from '../harness/deployment.ts';
import { HOST, until } from '../harness/lab.ts';
import { ask, connect, info } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { healthyAtEpoch, startGroup } from './incidents.ts';

const lab = sharedLab();
let deployment: Deployment;
beforeAll(async () => {
  deployment = await startGroup(lab, 'replicated', {}, { sentinels: 3, environment: CREDENTIALS });
});

/** RESP2 gives a flat list where RESP3 gives a map. */
function pairsOf(reply: unknown): Record<string, string> {
  const list = reply as string[];
  return Object.fromEntries(list.flatMap((name, index) => (index % 2 === 0 ? [[name, list[index + 1]]] : [])));
}

test.each([2, 3] as const)('every sentinel answers the queries in RESP%i', async (protocol) => {
  const { master, replicas } = await deployment.roles();
  const read = protocol === 2 ? pairsOf : (reply: unknown) => reply as Record<string, string>;
  for (const { host, port, password } of deployment.sentinels) {
    const client = createClient({ socket: { host, port }, password, RESP: protocol });
    await client.connect();
    const query = (...words: string[]): Promise<unknown[]> => client.sendCommand(['SENTINEL', ...words]);
    const ofMaster = { name: GROUP, ip: HOST, port: `${master.port}`, flags: 'master', 'num-other-sentinels': '2' };
    const ofReplica = { port: `${replicas[0].port}`, flags: 'slave', 'master-link-status': 'ok' };
    expect(await query('GET-MASTER-ADDR-BY-NAME', GROUP)).toEqual([HOST, `${master.port}`]);
    expect(await query('GET-MASTER-ADDR-BY-NAME', 'other')).toBeNull();
    expect(read(await query('MASTER', GROUP))).toMatchObject(ofMaster);
    expect((await query('MASTERS')).map(read)).toMatchObject([ofMaster]);
    expect((await query('REPLICAS', GROUP)).map(read)).toMatchObject([ofReplica]);
    expect((await query('SLAVES', GROUP)).map(read)).toMatchObject([ofReplica]);
    expect((await query('SENTINELS', GROUP)).map((entry) => Number(read(entry).port)).sort()).toEqual(
      deployment.sentinels.flatMap((other) => (other.port === port ? [] : [other.port])),
    );
    expect(await query('CKQUORUM', GROUP)).toMatch(/^OK [23] usable/);
    await expect(query('MASTER', 'other')).rejects.toThrow('No such master with that name');
    client.destroy();
  }
});

test('a sentinel says what it is, and a replicated node has no cluster commands', async () => {
  const [sentinel] = deployment.sentinels;
  const { master } = await deployment.roles();
  expect(await ask(lab, sentinel, 'ROLE')).toEqual(['sentinel', [GROUP]]);
  expect(pairsOf(await ask(lab, sentinel, 'HELLO', 2))).toMatchObject({ mode: 'sentinel' });
  expect(await ask(lab, sentinel, 'SENTINEL', 'MYID')).toBe((await deployment.topology(sentinel)).servedBy);
  expect((await info(lab, sentinel)).master0).toBe(
    `name=${GROUP},status=ok,address=${HOST}:${master.port},slaves=1,sentinels=3`,
  );
  await expect(ask(lab, master, 'CLUSTER', 'SLOTS')).rejects.toThrow('cluster support disabled');
});

test('SENTINEL FAILOVER takes the token, and replies in order once the switch is made', async () => {
  const [sentinel] = deployment.sentinels;
  const { replicas } = await deployment.roles();
  await expect(ask(lab, sentinel, 'SENTINEL', 'FAILOVER', GROUP)).rejects.toThrow(/^NOPERM/);
  const admin = connect(lab, { ...sentinel, password: CREDENTIALS.PICKET_TOKEN });
  const replies = ['FAILOVER', 'GET-MASTER-ADDR-BY-NAME'].map((word) => admin.call('SENTINEL', word, GROUP));
  expect(await Promise.all(replies)).toEqual(['OK', [HOST, `${replicas[0].port}`]]);
  await healthyAtEpoch(deployment, 2);
});

test('every sentinel publishes the events of a failover, in order', async () => {
  await deployment.healthy();
  const { master, replicas } = await deployment.roles();
  const [old, next] = [master, replicas[0]].map(({ port }) => `${HOST} ${port}`);
  const feeds = await Promise.all(
    deployment.sentinels.map(async (sentinel, index) => {
      const events: string[] = [];
      const client = connect(lab, sentinel, { protocol: index === 0 ? 2 : 3 });
      client.on('pmessage', (_pattern, channel, message) => events.push(`${channel} ${message}`));
      await client.psubscribe('+[so]*');
      return events;
    }),
  );
  await master.program.end();
  for (const events of feeds) {
    await until('four events', () => events.length >= 4);
    expect(events).toEqual([
      `+sdown master ${GROUP} ${old}`,
      `+odown master ${GROUP} ${old} #quorum 2/2`,
      `+switch-master ${GROUP} ${old} ${next}`,
      `+slave slave ${HOST}:${master.port} ${old} @ ${GROUP} ${next}`,
    ]);
  }
});

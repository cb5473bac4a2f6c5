// What the nodes of a sharded group tell cluster clients.
import { beforeAll, expect, test } from 'vitest';
import type { NodeView, ShardView } from '../../protocol/rest.ts';
import type { Deployment } from '../harness/deployment.ts';
import { HOST, until } from '../harness/lab.ts';
import { ask, connect, info, type Server } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { killAndAwaitRemoval, startGroup } from './incidents.ts';

const lab = sharedLab();
let deployment: Deployment;
let shards: ShardView[];
/** Of shard 0, which owns the key `b` and not the key `a`. */
let master: Server;
let replica: Server;
beforeAll(async () => {
  deployment = await startGroup(lab, 'sharded');
  ({ shards } = await deployment.group());
  [master, replica] = nodesOf(shards[0]).map((node) => deployment.serverOf(node));
});

const nodesOf = (shard: ShardView): NodeView[] => [shard.master as NodeView, ...shard.replicas];

test('every node gives the same CLUSTER SLOTS, and its own CLUSTER MYID', async () => {
  const slots = shards.map((shard) => [
    ...shard.slots[0],
    ...nodesOf(shard).map(({ port, id }) => [HOST, port, id, []]),
  ]);
  for (const node of shards.flatMap(nodesOf)) {
    expect(await ask(lab, node, 'CLUSTER', 'SLOTS')).toEqual(slots);
    expect(await ask(lab, node, 'CLUSTER', 'MYID')).toBe(node.id);
  }
});

test('CLUSTER SHARDS, NODES and INFO describe that same layout', async () => {
  const entry = ({ id, port }: NodeView, place: number): unknown[] => [
    ...['id', id, 'port', port, 'ip', HOST, 'endpoint', HOST, 'role', place === 0 ? 'master' : 'replica'],
    ...['replication-offset', expect.any(Number), 'health', 'online'],
  ];
  expect(await ask(lab, master, 'CLUSTER', 'SHARDS')).toEqual(
    shards.map((shard) => ['slots', shard.slots[0], 'nodes', nodesOf(shard).map(entry)]),
  );
  const [first, second, third, fourth] = shards.flatMap(nodesOf);
  const name = ({ id, port }: NodeView): string => `${id} ${HOST}:${port}@${port}`;
  expect(`${await ask(lab, replica, 'CLUSTER', 'NODES')}`.split('\n')).toEqual([
    `${name(first)} master - 0 0 1 connected 0-8191`,
    `${name(second)} myself,slave ${first.id} 0 0 1 connected`,
    `${name(third)} master - 0 0 1 connected 8192-16383`,
    `${name(fourth)} slave ${third.id} 0 0 1 connected`,
    '',
  ]);
  expect(`${await ask(lab, master, 'CLUSTER', 'INFO')}`.split('\r\n')).toEqual(
    expect.arrayContaining(['cluster_state:ok', 'cluster_slots_ok:16384', 'cluster_known_nodes:4', 'cluster_size:2']),
  );
});

test.each([
  ['foo', 12182],
  ['{foo}bar', 12182],
  ['123456789', 12739],
  ['', 0],
])('CLUSTER KEYSLOT of "%s" is %i', async (key, slot) => {
  expect(await ask(lab, master, 'CLUSTER', 'KEYSLOT', key)).toBe(slot);
});

test('a key of another shard is MOVED, and keys of two slots are refused', async () => {
  for (const node of [master, replica])
    await expect(ask(lab, node, 'SET', 'a', '1')).rejects.toThrow(`MOVED 15495 ${HOST}:${shards[1].master?.port}`);
  await expect(ask(lab, master, 'MSET', 'b', '1', 'c', '2')).rejects.toThrow(/^CROSSSLOT/);
  expect(await ask(lab, master, 'MSET', '{b}1', '1', '{b}2', '2')).toBe('OK');
});

test('a replica serves reads of its own shard only between READONLY and READWRITE', async () => {
  const toMaster = `MOVED 3300 ${HOST}:${master.port}`;
  await ask(lab, master, 'SET', 'b', 'value');
  const client = connect(lab, replica);
  await expect(client.get('b')).rejects.toThrow(toMaster);
  await client.readonly();
  expect(await client.get('b')).toBe('value');
  await expect(client.set('b', 'other')).rejects.toThrow(toMaster);
  await expect(client.get('a')).rejects.toThrow(/^MOVED 15495/);
  await expect(client.flushall()).rejects.toThrow(/^READONLY/);
  await client.readwrite();
  await expect(client.get('b')).rejects.toThrow(toMaster);
});

test('other databases and REPLICAOF are refused', async () => {
  expect(await ask(lab, master, 'SELECT', 0)).toBe('OK');
  await expect(ask(lab, master, 'SELECT', 1)).rejects.toThrow('SELECT is not allowed in cluster mode');
  await expect(ask(lab, replica, 'REPLICAOF', 'NO', 'ONE')).rejects.toThrow('sentinels assign the roles');
});

test('INFO, ROLE and HELLO agree on the roles', async () => {
  const slave0 = expect.stringContaining(`ip=${HOST},port=${replica.port},state=online`);
  expect(await info(lab, master)).toMatchObject({ role: 'master', cluster_enabled: '1', slave0 });
  const following = { role: 'slave', master_port: `${master.port}`, master_link_status: 'up' };
  expect(await info(lab, replica)).toMatchObject(following);
  const offset = expect.any(Number);
  expect(await ask(lab, master, 'ROLE')).toEqual(['master', offset, [[HOST, `${replica.port}`, expect.any(String)]]]);
  expect(await ask(lab, replica, 'ROLE')).toEqual(['slave', HOST, master.port, 'connected', offset]);
  expect(`${await ask(lab, master, 'HELLO', 2)}`).toContain('mode,cluster,role,master');
  expect(`${await ask(lab, replica, 'HELLO', 2)}`).toContain('mode,cluster,role,replica');
});

test("after a failover the other shard's nodes name the new master, and leave out the dead one", async () => {
  await killAndAwaitRemoval(deployment, master);
  const bystander = shards[1].replicas[0];
  const slots = await until('the news', async () => {
    const [first] = (await ask(lab, bystander, 'CLUSTER', 'SLOTS')) as unknown[];
    return !`${first}`.includes(`,${master.port},`) && first;
  });
  expect(slots).toEqual([0, 8191, [HOST, replica.port, shards[0].replicas[0].id, []]]);
  await expect(ask(lab, bystander, 'GET', 'b')).rejects.toThrow(`MOVED 3300 ${HOST}:${replica.port}`);
  expect(await ask(lab, bystander, 'CLUSTER', 'NODES')).toContain(`@${master.port} slave,fail `);
});

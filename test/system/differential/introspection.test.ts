// The command table is Redis 7.2's, the commands about the server refuse as Redis does, and redis-cli can read them.
import { beforeAll, expect, test } from 'vitest';
import { LEFT_OUT_CLUSTER_COMMANDS, LEFT_OUT_COMMANDS } from '../../../protocol/commands/families/left-out.ts';
import { startGroup } from '../../cluster/incidents.ts';
import { HOST } from '../../harness/lab.ts';
import { ask, type Server, startNode } from '../../harness/servers.ts';
import { sharedLab, testLab } from '../../harness/test-lab.ts';
import { RawConnection } from '../../node/raw-connection.ts';
import { expectAgreement, startPeer } from './comparing.ts';

type Info = [string, number, string[], number, number, number, string[], string[], unknown[], Info[]];

/** Picket has no use for these, or derives them from what a command touches. */
const UNCOMPARED_FLAGS = /^(loading|stale|skip_monitor|skip_slowlog|no_mandatory_keys|no_async_loading|asking)$/;
const OTHER_FLAGS = [
  // Reads here, so that they wait for the log.
  ...['cluster|countkeysinslot', 'cluster|getkeysinslot', 'function|dump', 'function|list'],
  // Its one key is in a fixed place.
  'sort_ro',
  // Scripts may call it, as in Valkey.
  'waitaof',
];

const lab = sharedLab();
let servers: Server[];

beforeAll(async () => {
  servers = await Promise.all([startNode(lab), startPeer(lab)]);
});

async function tableOf(server: Server): Promise<Map<string, string>> {
  const infos = ((await ask(lab, server, 'COMMAND')) as Info[]).flatMap((info) => [info, ...info[9]]);
  return new Map(
    infos.map(([name, arity, flags, first, last, step, categories, tips]) => {
      const traits = [
        flags.filter((flag) => !UNCOMPARED_FLAGS.test(flag)),
        categories.toSorted(),
        tips.filter((tip) => tip.includes('policy')),
      ];
      const isOwn =
        name in LEFT_OUT_COMMANDS ||
        name in LEFT_OUT_CLUSTER_COMMANDS ||
        OTHER_FLAGS.includes(name) ||
        name.endsWith('|help');
      return [name, [name, arity, ...(isOwn ? [] : [first, last, step, ...traits])].join(' ')];
    }),
  );
}

test("each of Redis's commands is here, with its arity, flags, keys, categories and routing", async () => {
  const [ours, theirs] = await Promise.all(servers.map(tableOf));
  expect(theirs.size).toBeGreaterThan(350);
  const differences = [...theirs].filter(([name, row]) => ours.get(name) !== row);
  expect(differences.map(([name, row]) => `${row} <> ${ours.get(name)}`)).toEqual([]);
});

const REQUESTS = `
  config set maxmemory-samples | config set hz 1 hz | config set nothing 1 | config set hz 1 HZ 2 | config set hz x
  config set maxmemory 1x | config set latency-tracking maybe | config set timeout -1 | config set slowlog-max-len -1
  config set save 1 | config set databases 3 | config set notify-keyspace-events Q | config set appendfsync often
  config set latency-tracking-info-percentiles 101 | config set latency-tracking-info-percentiles x
  config set notify-keyspace-events mEKdtexzhsl$g | config get notify-keyspace-events
  config set notify-keyspace-events nEl | config get NOTIFY-keyspace-events | config get nothing
  config set zset-max-ziplist-value 7 | config get zset-max-listpack-value | config get zset-max-z*value
  client kill 1.2.3.4:5 | client kill id 0 | client kill id 99999 | client kill type x | client kill user x
  client kill skipme x | client kill id 1 x | client kill type master | client list x | client list id x
  client list type x | client list type replica | client pause x | client pause -1 | client pause 0 x
  client pause 0 all x | client unblock x | client unblock 1 x | client unblock 99999 error | client unpause
  client reply x | client no-evict x | client no-touch x | client no-evict off | slowlog get -2 | slowlog get x
  slowlog get 1 2 | slowlog get 0 | latency graph x | latency history x | latency reset x | latency histogram x
  shutdown x | shutdown save nosave | shutdown abort | shutdown abort now | acl whoami | module list | info nothing
  multi | monitor | exec | multi | shutdown | exec | cluster countkeysinslot 1 | cluster myshardid
  command list x | command list filterby pattern SETN? | command list filterby module x | command info x get|x
  command docs x | command getkeys x | command getkeys ping x | command getkeys get a b | command getkeys mset a 1 b 2
  command getkeys object freq a | command getkeys object x a | command getkeys lmpop 3 a left
  command getkeys eval x 0 | command getkeys eval x 2 a b c | command getkeys spublish a b
  command getkeys xread count 1 streams a b 0 0 | command getkeysandflags set a 1 | command getkeysandflags lmove a b c d
  command getkeysandflags zunionstore a 2 b c | command getkeysandflags sort a store b
  command getkeysandflags bitfield a get u8 0 | command getkeysandflags bitop and a b c
  command info get | command info lcs | command info blpop | command info rename | command info zunionstore | command info xread`;

test.each([2, 3])('the commands about the server answer as Redis does, in RESP%i', async (protocol) => {
  const connections = await Promise.all(servers.map((server) => RawConnection.open(lab, server)));
  for (const connection of connections) await connection.call('HELLO', protocol);
  await expectAgreement(
    connections,
    REQUESTS.trim()
      .split(/ \| |\n +/)
      .map((request) => request.split(' ')),
  );
});

async function redisCli(...words: (string | number)[]): Promise<string> {
  const program = lab.run(['redis-cli', ...words]);
  expect(await program.exited).toBe(0);
  return program.output;
}

test('redis-cli makes its help from COMMAND DOCS', async () => {
  const help = await redisCli('-h', HOST, '-p', servers[0].port, 'help', 'lmpop');
  expect(help).toContain('numkeys key [key ...] LEFT|RIGHT [COUNT count]');
  expect(help).toContain(`${((await ask(lab, servers[0], 'COMMAND', 'DOCS', 'lmpop')) as string[][])[1][1]}`);
});

test('`redis-cli --cluster check` passes a sharded group, whose nodes list the keys of a slot', async () => {
  const deployment = await startGroup(testLab(), 'sharded');
  const [shard] = (await deployment.group()).shards;
  const [master, replica] = [shard.master, ...shard.replicas].map((node) =>
    deployment.serverOf(node as NonNullable<typeof node>),
  );
  const cluster = (...words: (string | number)[]) => ask(lab, master, 'CLUSTER', ...words);
  const keys = Array.from({ length: 500 }, (_, index) => `{b}${index}`);
  await ask(lab, master, 'MSET', ...keys.flatMap((key) => [key, 'v']));
  await ask(lab, master, 'SET', 'f', 'v');
  const [slot, earlierSlot] = [Number(await cluster('KEYSLOT', 'b')), Number(await cluster('KEYSLOT', 'f'))];
  expect(
    await Promise.all([earlierSlot, slot - 1, slot, slot + 1].map((one) => cluster('COUNTKEYSINSLOT', one))),
  ).toEqual([1, 0, 500, 0]);
  expect(((await cluster('GETKEYSINSLOT', slot, 999)) as string[]).sort()).toEqual(keys.sort());
  expect(await cluster('GETKEYSINSLOT', slot, 3)).toHaveLength(3);
  expect(await cluster('REPLICAS', `${await cluster('MYID')}`)).toEqual([expect.stringContaining(`:${replica.port}@`)]);
  expect(await cluster('MYSHARDID')).toBe(await ask(lab, replica, 'CLUSTER', 'MYSHARDID'));
  await expect(ask(lab, master, 'CONFIG', 'SET', 'requirepass', 'sesame')).rejects.toThrow(/supervised/);
  const report = await redisCli('--cluster', 'check', `${HOST}:${master.port}`);
  expect(report).toMatch(/501 keys in \d masters.*All nodes agree.*All 16384 slots covered/s);
});

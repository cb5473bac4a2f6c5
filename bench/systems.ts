// The replicated systems whose failovers are compared, each started with the same timeout.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Redis } from 'ioredis';
import { formatAddress } from '../protocol/address.ts';
import type { GroupDeclaration, GroupView, SentinelsView } from '../protocol/rest.ts';
import { type Lab, PICKET, until } from '../test/harness/lab.ts';
import { answering, ask, type Flags, info, toArguments } from '../test/harness/servers.ts';
import { Machine } from './machines.ts';
import { formCluster, untilLinked } from './valkey-cluster.ts';

/** In a slot of the first shard. */
export const KEY_PREFIX = '{hello}';
const SLOT = 866;
const GROUP = 'main';
const TOKEN = 'bench-token';

export interface System {
  readonly nodes: Machine[];
  /** Where a client asks for the master. */
  readonly guides: Machine[];
  masterPort(guide: Redis): Promise<number>;
  switchOver(master: Machine): Promise<unknown>;
  /** The sentinel that matters most to a failover, where the system has sentinels. */
  leader?(): Promise<Machine>;
}

async function fromSlotMap(guide: Redis): Promise<number> {
  const ranges = await guide.cluster('SLOTS');
  return Number(ranges.find(([first, last]) => first <= SLOT && SLOT <= last)?.[2][1]);
}

async function fromSentinel(guide: Redis): Promise<number> {
  const [, port] = (await guide.call('SENTINEL', 'GET-MASTER-ADDR-BY-NAME', GROUP)) as string[];
  return Number(port);
}

const placeOf = ({ dir, host, port }: Machine): Flags => ({ dir, bind: host, port });

async function startPicket(lab: Lab, nodeCount: number, declaration: GroupDeclaration): Promise<System> {
  const [sentinels, nodes] = [await Machine.several(lab, 3), await Machine.several(lab, nodeCount)];
  const peers = sentinels.map(formatAddress).join();
  const launch = (machine: Machine, role: string, flags: Flags): void => {
    const environment = { PICKET_SECRET: 'bench-secret', PICKET_TOKEN: TOKEN, PICKET_PASSWORD: machine.password };
    machine.run([...PICKET, role, ...toArguments({ ...placeOf(machine), ...flags })], environment);
  };
  for (const sentinel of sentinels) launch(sentinel, 'sentinel', { 'http-port': sentinel.port + 1, peers });
  for (const node of nodes) launch(node, 'node', { group: GROUP, sentinels: peers });
  const call = async <Answer>(method: string, path: string, body?: object): Promise<Answer> => {
    const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' };
    const url = `http://${sentinels[0].host}:${sentinels[0].port + 1}/v1${path}`;
    const response = await fetch(url, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()) as Answer;
  };
  const group = `/groups/${GROUP}`;
  await until('a healthy group', async () => (await call<GroupView>('PUT', group, declaration)).status === 'healthy');
  const leader = (): Promise<Machine> =>
    until('a leader', async () => {
      const view = (await call<SentinelsView>('GET', '/sentinels')).sentinels.find(({ role }) => role === 'leader');
      return sentinels.find(({ port }) => port === view?.port);
    });
  const discovery =
    declaration.kind === 'sharded'
      ? { guides: nodes, masterPort: fromSlotMap }
      : { guides: sentinels, masterPort: fromSentinel };
  return { nodes, ...discovery, leader, switchOver: () => call('POST', `${group}/shards/0/switchover`, {}) };
}

async function startValkeys(lab: Lab, nodes: Machine[], flags: Flags): Promise<void> {
  for (const node of nodes) {
    const access = { requirepass: node.password, masterauth: node.password };
    node.run([
      'valkey-server',
      ...toArguments({ ...placeOf(node), ...access, save: '', 'repl-diskless-sync-delay': 0, ...flags }),
    ]);
  }
  for (const node of nodes) await answering(lab, node);
}

async function startValkeyCluster(lab: Lab, downAfterMs: number): Promise<System> {
  const nodes = await Machine.several(lab, 6);
  await startValkeys(lab, nodes, { 'cluster-enabled': 'yes', 'cluster-node-timeout': downAfterMs });
  await formCluster(lab, nodes, 1);
  async function switchOver(master: Machine): Promise<unknown> {
    const { slave0 } = await info(lab, master);
    return ask(lab, nodes.find(({ port }) => slave0.includes(`port=${port},`)) as Machine, 'CLUSTER', 'FAILOVER');
  }
  return { nodes, guides: nodes, masterPort: fromSlotMap, switchOver };
}

async function startValkeySentinel(lab: Lab, downAfterMs: number): Promise<System> {
  const [sentinels, nodes] = [await Machine.several(lab, 3), await Machine.several(lab, 3)];
  const [{ host, port, password }, ...replicas] = nodes;
  await startValkeys(lab, nodes, {});
  for (const replica of replicas) await ask(lab, replica, 'REPLICAOF', host, port);
  await untilLinked(lab, nodes, replicas.length);
  const watch = { monitor: `${host} ${port} 2`, 'auth-pass': password, 'down-after-milliseconds': downAfterMs };
  for (const sentinel of sentinels) {
    const path = join(sentinel.dir, 'sentinel.conf');
    writeFileSync(
      path,
      Object.entries(watch)
        .map(([name, value]) => `sentinel ${name} ${GROUP} ${value}\n`)
        .join(''),
    );
    sentinel.run(['valkey-sentinel', path, ...toArguments({ ...placeOf(sentinel), requirepass: password })]);
  }
  for (const sentinel of sentinels)
    await until('a quorum', async () => (await info(lab, sentinel)).master0.endsWith('slaves=2,sentinels=3'));
  const switchOver = (): Promise<unknown> => ask(lab, sentinels[0], 'SENTINEL', 'FAILOVER', GROUP, 'COORDINATED');
  return { nodes, guides: sentinels, masterPort: fromSentinel, switchOver, leader: async () => sentinels[0] };
}

export const SYSTEMS: Record<string, (lab: Lab, downAfterMs: number) => Promise<System>> = {
  'picket-sharded': (lab, downAfterMs) => startPicket(lab, 6, { kind: 'sharded', shards: 3, replicas: 1, downAfterMs }),
  'valkey-cluster': startValkeyCluster,
  'picket-replicated': (lab, downAfterMs) => startPicket(lab, 3, { kind: 'replicated', replicas: 2, downAfterMs }),
  'valkey-sentinel': startValkeySentinel,
};

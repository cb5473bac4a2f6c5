// Makes a cluster of running Valkey servers, and gives it another shard.
import { execFileSync } from 'node:child_process';
import { formatAddress } from '../protocol/address.ts';
import { type Lab, until } from '../test/harness/lab.ts';
import { ask, type Endpoint, info, type Server } from '../test/harness/servers.ts';
import { startValkeyMember } from './servers.ts';

export async function startClusterNodes(lab: Lab, count: number, timeoutMs: number): Promise<Server[]> {
  const nodes: Server[] = [];
  while (nodes.length < count)
    nodes.push(await startValkeyMember(lab, { 'cluster-enabled': 'yes', 'cluster-node-timeout': timeoutMs }));
  return nodes;
}

export async function untilLinked(lab: Lab, nodes: Endpoint[], replicaCount: number): Promise<void> {
  const linked = async (): Promise<number> =>
    (await Promise.all(nodes.map((node) => info(lab, node)))).filter((fields) => fields.master_link_status === 'up')
      .length;
  await until('linked replicas', async () => (await linked()) === replicaCount);
}

/** Until every node serves, and knows every other in its role. */
async function untilSettled(lab: Lab, nodes: Endpoint[], replicas: number): Promise<void> {
  const replicaCount = (nodes.length * replicas) / (1 + replicas);
  await untilLinked(lab, nodes, replicaCount);
  for (const node of nodes) {
    await until('a cluster', async () => {
      const [state, table] = [await ask(lab, node, 'CLUSTER', 'INFO'), await ask(lab, node, 'CLUSTER', 'NODES')];
      const countOf = (role: string): number => `${table}`.split(`${role} `).length - 1;
      const knowsAll = countOf('slave') === replicaCount && countOf('master') === nodes.length - replicaCount;
      return knowsAll && `${state}`.includes('cluster_state:ok');
    });
  }
}

export async function formCluster(lab: Lab, nodes: Endpoint[], replicas: number): Promise<void> {
  const { password } = nodes[0];
  const create = ['create', ...nodes.map(formatAddress), '--cluster-replicas', `${replicas}`, '--cluster-yes'];
  execFileSync('valkey-cli', [...(password ? ['--pass', password] : []), '--cluster', ...create], { stdio: 'ignore' });
  await untilSettled(lab, nodes, replicas);
}

/** The first of `added` becomes a master with no slots, and the others its replicas. Resolves with its id. */
export async function addEmptyShard(lab: Lab, nodes: Endpoint[], added: Endpoint[]): Promise<string> {
  const [master, ...replicas] = added;
  const id = `${await ask(lab, master, 'CLUSTER', 'MYID')}`;
  for (const node of added) await ask(lab, node, 'CLUSTER', 'MEET', nodes[0].host, nodes[0].port);
  for (const replica of replicas) await until('a known master', () => ask(lab, replica, 'CLUSTER', 'REPLICATE', id));
  await untilSettled(lab, [...nodes, ...added], replicas.length);
  return id;
}

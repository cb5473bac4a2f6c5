// Groups to strike, the ways to strike their processes, and looks at what is left.
import { readFileSync } from 'node:fs';
import type { GroupDeclaration, GroupView } from '../../protocol/rest.ts';
import { Deployment, type DeploymentOptions } from '../harness/deployment.ts';
import { type Lab, until } from '../harness/lab.ts';
import { connect, type Server } from '../harness/servers.ts';
import type { Kind } from './clients.ts';

/** For tests where silence is not the point, so that a starved process is not taken for a failed one. */
export const PATIENT_MS = 20_000;

/** One sentinel, and two shards if sharded, unless the arguments say otherwise. */
export function startGroup(
  lab: Lab,
  kind: Kind,
  declaration: Partial<GroupDeclaration> = {},
  options: DeploymentOptions = {},
): Promise<Deployment> {
  const usual = { kind, shards: kind === 'sharded' ? 2 : 1, replicas: 1, downAfterMs: PATIENT_MS };
  return Deployment.start(lab, { ...usual, ...declaration }, { sentinels: 1, ...options });
}

export async function freeze({ program }: Server): Promise<void> {
  program.signal('SIGSTOP');
  await until('the process to stop', () => /^State:\tT/m.test(readFileSync(`/proc/${program.pid}/status`, 'utf8')));
}

export function thaw({ program }: Server): void {
  program.signal('SIGCONT');
}

/** Resolves once the node is out of its in-sync set, so that a later wait for health cannot see the old health. */
export async function killAndAwaitRemoval(deployment: Deployment, node: Server): Promise<void> {
  await node.program.end();
  await deployment.groupWhere('the removal', ({ shards }) =>
    shards.some(({ replicas }) => replicas.some(({ port, inSync }) => port === node.port && !inSync)),
  );
}

/** Resolves once every sentinel has seen shard 0 reach this epoch, so that none answers from before it. */
export function healthyAtEpoch(deployment: Deployment, epoch: number): Promise<GroupView[]> {
  const hasArrived = ({ status, shards }: GroupView): boolean => status === 'healthy' && shards[0].epoch === epoch;
  return Promise.all(
    deployment.sentinels.map((sentinel) => deployment.groupWhere(`epoch ${epoch}`, hasArrived, sentinel)),
  );
}

/** Every key of a replicated group's node, with its value and its deadline. */
export async function contentsOf(lab: Lab, node: Server): Promise<Record<string, unknown>> {
  const client = connect(lab, node);
  const contents: Record<string, unknown> = {};
  // A node that has just become a replica closes the clients that have not asked its role.
  await client.role();
  for (let database = 0; database < 16; database++) {
    await client.select(database);
    const keys = await client.keys('*');
    const entries = await Promise.all(keys.map((key) => Promise.all([client.get(key), client.pexpiretime(key)])));
    for (const [index, key] of keys.entries()) contents[`${database} ${key}`] = entries[index];
  }
  client.disconnect();
  return contents;
}

export async function fill(lab: Lab, node: Server, prefix: string, count: number, valueBytes = 100): Promise<void> {
  const client = connect(lab, node);
  const value = 'x'.repeat(valueBytes);
  await Promise.all(Array.from({ length: count }, (_, index) => client.set(`${prefix}:${index}`, value)));
  client.disconnect();
}

/** The reply, or the message of the error in its place. */
export function outcomeOf(reply: Promise<unknown>): Promise<unknown> {
  return reply.catch(({ message }: Error) => message);
}

// Groups whose nodes each have options of their own, and changes to a node between its runs.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatAddress } from '../../protocol/address.ts';
import type { GroupDeclaration, GroupView } from '../../protocol/rest.ts';
import { PATIENT_MS } from '../cluster/incidents.ts';
import { type Deployment, GROUP } from '../harness/deployment.ts';
import { type Environment, type Lab, until } from '../harness/lab.ts';
import { ask, connect, type Flags, launchNode, type Server, toArguments } from '../harness/servers.ts';

/** For tests where silence is the point: short to wait for, and long for a starved process to keep. */
export const WATCHFUL_MS = 1000;

/** Replicated and patient, unless the fields say otherwise. */
export function declare(deployment: Deployment, fields: Partial<GroupDeclaration>): Promise<GroupView> {
  return deployment.rest('PUT', `/groups/${GROUP}`, { kind: 'replicated', downAfterMs: PATIENT_MS, ...fields });
}

export async function addNode(deployment: Deployment, flags: Flags, environment: Environment): Promise<Server> {
  const membership = { group: GROUP, sentinels: deployment.sentinels.map(formatAddress).join() };
  const node = await launchNode(deployment.lab, { ...membership, ...flags }, environment);
  deployment.nodes.push(node);
  return node;
}

/** Forms the group from the nodes that it has so far, which makes them its masters, and then asks for replicas. */
export async function appointMasters(deployment: Deployment, fields: Partial<GroupDeclaration>): Promise<void> {
  await declare(deployment, { ...fields, replicas: 0, minInSync: undefined });
  await deployment.healthy();
  await declare(deployment, { replicas: 1, ...fields });
}

/** Starts a stopped node on another address, as a rescheduled container does. */
export function startElsewhere(deployment: Deployment, node: Server, place: { host?: string; port?: number }): Server {
  const moved = { ...node, ...place };
  // Of an option that is given twice, the last counts.
  node.program.command.push(...toArguments({ bind: moved.host, port: moved.port }));
  node.program.start();
  deployment.nodes[deployment.nodes.indexOf(node)] = moved;
  return moved;
}

/** Makes a killed node believe that its machine has rebooted since. */
export function losePower({ dir }: Server): void {
  const path = join(dir, 'node.json');
  const identity = JSON.parse(readFileSync(path, 'utf8'));
  writeFileSync(path, JSON.stringify({ ...identity, run: { ...identity.run, bootId: 'an earlier boot' } }));
}

/** For a node whose port is not the one that it announces, so that the deployment cannot find it by that. */
export async function untilMaster({ lab }: Deployment, node: Server): Promise<void> {
  await until(
    `port ${node.port} to be master`,
    async () => ((await ask(lab, node, 'ROLE')) as string[])[0] === 'master',
  );
}

/** A node that has just become a replica closes the clients that have not asked its role, so this one asks. */
export async function peek(lab: Lab, node: Server, name: 'GET' | 'MGET', ...keys: string[]): Promise<unknown> {
  const client = connect(lab, node);
  await client.role();
  return client.call(name, ...keys).finally(() => client.disconnect());
}

export async function epochsOf(deployment: Deployment): Promise<number[]> {
  return (await deployment.healthy()).shards.map(({ epoch }) => epoch);
}

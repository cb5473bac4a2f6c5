// Keys that are spread over all slots, and the check that a group has each of them once.
import { Cluster } from 'ioredis';
import { expect } from 'vitest';
import type { Deployment } from '../harness/deployment.ts';
import { ask } from '../harness/servers.ts';

export const KEYS = Array.from({ length: 600 }, (_, index) => `key:${index}`);

const valueFor = (key: string): string => key.padEnd(1000);

async function withCluster<Result>(deployment: Deployment, use: (client: Cluster) => Promise<Result>) {
  const { host, port } = (await deployment.roles()).master;
  const client = new Cluster([{ host, port }]).on('error', () => {});
  return use(client).finally(() => client.disconnect());
}

export async function writeKeys(deployment: Deployment): Promise<void> {
  await withCluster(deployment, (client) => Promise.all(KEYS.map((key) => client.set(key, valueFor(key)))));
}

export async function expectKeys(deployment: Deployment, keys = KEYS): Promise<void> {
  const { shards } = await deployment.healthy();
  const listed = await Promise.all(
    shards.map(({ master }) => ask(deployment.lab, deployment.serverOf(master), 'KEYS', '*')),
  );
  expect(listed.flat().sort()).toEqual(keys.toSorted());
  const values = await withCluster(deployment, (client) => Promise.all(keys.map((key) => client.get(key))));
  expect(keys.filter((key, index) => values[index] !== valueFor(key))).toEqual([]);
}

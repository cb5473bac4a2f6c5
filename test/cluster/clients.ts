// The clients that applications use, each with its default options, behind one small interface.
import { Cluster, Redis } from 'ioredis';
import { createCluster, createSentinel } from 'redis';
import { type Deployment, GROUP } from '../harness/deployment.ts';

export interface Application {
  set(key: string, value: string): Promise<unknown>;
  incr(key: string): Promise<number>;
  getAll(keys: string[]): Promise<unknown[]>;
  close(): unknown;
}

export type Kind = 'sharded' | 'replicated';
export type Library = 'ioredis' | 'node-redis';
export const KINDS: Kind[] = ['sharded', 'replicated'];
export const LIBRARIES: Library[] = ['ioredis', 'node-redis'];

const ignore = (): void => {};

function openIoredis({ nodes, sentinels }: Deployment, kind: Kind): Application {
  const client =
    kind === 'sharded'
      ? new Cluster(nodes.map(({ host, port }) => ({ host, port })))
      : new Redis({ name: GROUP, sentinels: sentinels.map(({ host, port }) => ({ host, port })) });
  client.on('error', ignore);
  return {
    set: (key, value) => client.set(key, value),
    incr: (key) => client.incr(key),
    getAll: (keys) => client.mget(keys),
    close: () => client.disconnect(),
  };
}

async function openNodeRedis({ nodes, sentinels }: Deployment, kind: Kind): Promise<Application> {
  const client =
    kind === 'sharded'
      ? createCluster({ rootNodes: nodes.map(({ host, port }) => ({ socket: { host, port } })) })
      : createSentinel({ name: GROUP, sentinelRootNodes: sentinels.map(({ host, port }) => ({ host, port })) });
  client.on('error', ignore);
  await client.connect();
  return {
    set: (key, value) => client.set(key, value),
    incr: (key) => client.incr(key),
    getAll: (keys) => client.mGet(keys),
    close: () => client.destroy(),
  };
}

/** Runs `use` with a client that finds the group the way that its kind calls for. */
export async function withApplication<Result>(
  deployment: Deployment,
  library: Library,
  use: (application: Application) => Promise<Result>,
): Promise<Result> {
  const { kind } = await deployment.group();
  const application = await (library === 'ioredis' ? openIoredis : openNodeRedis)(deployment, kind);
  try {
    return await use(application);
  } finally {
    await application.close();
  }
}

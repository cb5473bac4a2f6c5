// The clients that applications use, each with its default options, behind one small interface.
import { Cluster, Redis } from 'ioredis';
import { createCluster, createSentinel } from 'redis';
import type { Address } from '../../protocol/address.ts';
import { type Deployment, GROUP } from '../harness/deployment.ts';

/** Where a client starts to look. */
export interface Seeds {
  readonly nodes: readonly Address[];
  readonly sentinels: readonly Address[];
}

export interface Application {
  set(key: string, value: string): Promise<unknown>;
  incr(key: string): Promise<number>;
  getAll(keys: string[]): Promise<unknown[]>;
  /** In one transaction, to a list, a set and a sorted set. */
  addToAll(keys: string[], member: string): Promise<unknown>;
  evaluate(script: string, keys: string[], args: string[]): Promise<unknown>;
  close(): unknown;
}

export type Kind = 'sharded' | 'replicated';
export type Library = 'ioredis' | 'node-redis';
export const KINDS: Kind[] = ['sharded', 'replicated'];
export const LIBRARIES: Library[] = ['ioredis', 'node-redis'];

const ignore = (): void => {};

export function connectIoredis({ nodes, sentinels }: Seeds, kind: Kind, options = {}): Cluster | Redis {
  const client =
    kind === 'sharded'
      ? new Cluster(
          nodes.map(({ host, port }) => ({ host, port })),
          { redisOptions: options },
        )
      : new Redis({ name: GROUP, sentinels: sentinels.map(({ host, port }) => ({ host, port })), ...options });
  client.on('error', ignore);
  return client;
}

function openIoredis(seeds: Seeds, kind: Kind): Application {
  const client = connectIoredis(seeds, kind);
  return {
    set: (key, value) => client.set(key, value),
    incr: (key) => client.incr(key),
    getAll: (keys) => client.mget(keys),
    async addToAll([list, set, sorted], member) {
      const results = await client.multi().rpush(list, member).sadd(set, member).zadd(sorted, 1, member).exec();
      if (!results || results.some(([error]) => error)) throw new Error('the transaction failed');
    },
    evaluate: (script, keys, args) => client.eval(script, keys.length, ...keys, ...args),
    close: () => client.disconnect(),
  };
}

async function openNodeRedis({ nodes, sentinels }: Seeds, kind: Kind): Promise<Application> {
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
    addToAll: ([list, set, sorted], value) =>
      client.multi().rPush(list, value).sAdd(set, value).zAdd(sorted, { score: 1, value }).exec(),
    evaluate: (script, keys, args) => client.eval(script, { keys, arguments: args }),
    close: () => client.destroy(),
  };
}

export async function openApplication(seeds: Seeds, kind: Kind, library: Library): Promise<Application> {
  return (library === 'ioredis' ? openIoredis : openNodeRedis)(seeds, kind);
}

/** Runs `use` with a client that finds the group the way that its kind calls for. */
export async function withApplication<Result>(
  deployment: Deployment,
  library: Library,
  use: (application: Application) => Promise<Result>,
): Promise<Result> {
  const { kind } = await deployment.group();
  const application = await openApplication(deployment, kind, library);
  try {
    return await use(application);
  } finally {
    await application.close();
  }
}

// A user of the Compose stack. The test runs it inside the stack's network namespace, and reads its one line of JSON.
import { Cluster } from 'ioredis';

const GROUP_URL = 'http://127.0.0.1:8501/v1/groups/main';

async function onKeys(password: string, keys: string[], send: (cluster: Cluster, key: string) => Promise<unknown>) {
  // A published port arrives at an address other than 127.0.0.1, so the first contact is made at another too.
  const seeds = [7000, 7001].map((port) => ({ host: '127.0.0.2', port }));
  const cluster = new Cluster(seeds, { redisOptions: { password } });
  try {
    return await Promise.all(keys.map((key) => send(cluster, key)));
  } finally {
    cluster.disconnect();
  }
}

async function onGroup(token: string, method: string, body?: string): Promise<unknown> {
  const headers = { authorization: `Bearer ${token}`, ...(body && { 'content-type': 'application/json' }) };
  return (await fetch(GROUP_URL, { method, headers, body })).json();
}

const ACTIONS: Record<string, (credential: string, rest: string[]) => Promise<unknown>> = {
  group: (token) => onGroup(token, 'GET'),
  declare: (token, [declaration]) => onGroup(token, 'PUT', declaration),
  write: (password, keys) => onKeys(password, keys, (cluster, key) => cluster.set(key, `value of ${key}`)),
  read: (password, keys) => onKeys(password, keys, (cluster, key) => cluster.get(key)),
};

const [action, credential, ...rest] = process.argv.slice(2);
console.log(JSON.stringify(await ACTIONS[action](credential, rest)));

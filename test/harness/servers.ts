// Picket's processes, and plain connections to them.
import { Redis, type RedisOptions } from 'ioredis';
import type { Address } from '../../protocol/address.ts';
import { type Environment, freePorts, HOST, type Lab, PICKET, type Program, until } from './lab.ts';

export interface Endpoint extends Address {
  readonly password?: string;
}

export interface Server extends Endpoint {
  readonly dir: string;
  readonly program: Program;
}

export interface SentinelServer extends Server {
  readonly url: string;
}

/** Options by their names on the command line. */
export type Flags = Record<string, string | number>;

export function toArguments(flags: Flags): string[] {
  return Object.entries(flags).flatMap(([name, value]) => [`--${name}`, `${value}`]);
}

/** An ioredis connection that never reconnects or resends, so that a test sees exactly what the server did. */
export function connect(lab: Lab, { host, port, password }: Endpoint, options: RedisOptions = {}): Redis {
  const plain = { retryStrategy: () => null, maxRetriesPerRequest: 0, enableReadyCheck: false };
  const client = new Redis({ host, port, password, ...plain, ...options }).on('error', () => {});
  lab.defer(() => client.disconnect());
  return client;
}

/** One command on a connection of its own. */
export async function ask(lab: Lab, server: Endpoint, name: string, ...args: (string | number)[]) {
  const client = connect(lab, server, { protocol: 2 });
  return client.call(name, ...args).finally(() => client.disconnect());
}

export async function info(lab: Lab, server: Endpoint): Promise<Record<string, string>> {
  const text = (await ask(lab, server, 'INFO')) as string;
  return Object.fromEntries(Array.from(text.matchAll(/^(\w+):(.*)\r$/gm), ([, name, value]) => [name, value]));
}

export async function answering(lab: Lab, server: Endpoint): Promise<void> {
  await until(`an answer on port ${server.port}`, () => ask(lab, server, 'PING'));
}

/** Returns at once, without waiting for the node to listen. */
export async function launchNode(lab: Lab, flags: Flags = {}, environment: Environment = {}): Promise<Server> {
  const { dir = lab.folder(), port = await freePorts() } = flags;
  const program = lab.run([...PICKET, 'node', ...toArguments({ dir, port, ...flags })], environment);
  return { host: HOST, port: Number(port), dir: `${dir}`, program, password: environment.PICKET_PASSWORD };
}

export async function startNode(lab: Lab, flags: Flags = {}, environment: Environment = {}): Promise<Server> {
  const node = await launchNode(lab, flags, environment);
  await answering(lab, node);
  return node;
}

export async function launchSentinels(
  lab: Lab,
  count: number,
  environment: Environment = {},
): Promise<SentinelServer[]> {
  const first = await freePorts(2 * count);
  const ports = Array.from({ length: count }, (_, index) => first + index);
  const peers = ports.map((port) => `${HOST}:${port}`).join();
  return ports.map((port) => {
    const dir = lab.folder();
    const flags = { dir, port, 'http-port': port + count, peers };
    const program = lab.run([...PICKET, 'sentinel', ...toArguments(flags)], environment);
    return {
      host: HOST,
      port,
      dir,
      program,
      password: environment.PICKET_PASSWORD,
      url: `http://${HOST}:${port + count}`,
    };
  });
}

// The processes of `picket up`: how many, on which ports, and with which arguments.
import { join } from 'node:path';
import { MESH_PORT_OFFSET } from '../../protocol/address.ts';
import type { Settings } from '../../protocol/options.ts';
import { readVersioned, writeVersioned } from '../../runtime/durable-file.ts';
import { StartupError } from '../../runtime/startup-error.ts';

export const HOST = '127.0.0.1';
export const GROUP = 'main';

const FORMAT = 1;
const SENTINEL_COUNT = 3;
const MAX_NODES = 80;
/** From the first port. Everything but libp2p and the first HTTP port stays within a hundred of it. */
const FIRST_SENTINEL = 90;
const FIRST_OTHER_HTTP = 93;

export interface Shape {
  readonly kind: 'sharded' | 'replicated';
  readonly shards: number;
  readonly replicas: number;
}

export interface Role {
  readonly name: string;
  readonly port: number;
  /** Every port that it listens on. */
  readonly ports: readonly number[];
  readonly args: readonly string[];
}

export interface Layout {
  readonly shape: Shape;
  /** It is new, or was asked for at this start. */
  readonly isShapeGiven: boolean;
  readonly sentinels: readonly Role[];
  readonly nodes: readonly Role[];
}

const shapePath = (dir: string): string => join(dir, 'up.json');

function shapeOf({ dir, ...given }: Settings<'up'>, last: Shape | undefined): Shape {
  const kind = given.kind ?? last?.kind ?? 'sharded';
  const shards = given.shards ?? last?.shards ?? (kind === 'sharded' ? 3 : 1);
  const replicas = given.replicas ?? last?.replicas ?? 1;
  if (last && kind !== last.kind)
    throw new StartupError(`${dir} holds a cluster made with --kind ${last.kind}; use that, or another --dir`);
  if (kind === 'replicated' && shards !== 1)
    throw new StartupError('--kind replicated has one shard; leave out --shards');
  if (shards * (1 + replicas) > MAX_NODES)
    throw new StartupError(`--shards and --replicas make more than ${MAX_NODES} nodes`);
  return { kind, shards, replicas };
}

export function rememberShape(dir: string, { shape, nodes }: Layout): void {
  writeVersioned(shapePath(dir), FORMAT, { ...shape, nodeCount: nodes.length });
}

export function layoutOf(settings: Settings<'up'>): Layout {
  const { dir, port: firstPort, httpPort: firstHttpPort, loglevel } = settings;
  const highest = 65535 - MESH_PORT_OFFSET - FIRST_SENTINEL - SENTINEL_COUNT + 1;
  if (firstPort > highest)
    throw new StartupError(`--port can be at most ${highest}, as sentinels also listen ${MESH_PORT_OFFSET} higher`);
  const last = readVersioned<Shape & { nodeCount: number }>(shapePath(dir), FORMAT);
  const shape = shapeOf(settings, last);
  // Any node of an earlier run may hold data, so a cluster that shrinks keeps them all, some as spares.
  const nodeCount = Math.max(shape.shards * (1 + shape.replicas), last?.nodeCount ?? 0);
  const sentinelPorts = Array.from({ length: SENTINEL_COUNT }, (_, index) => firstPort + FIRST_SENTINEL + index);
  const peers = sentinelPorts.map((port) => `${HOST}:${port}`).join();
  const role = (subcommand: string, index: number, ports: number[], flags: Record<string, string | number>): Role => {
    const [port] = ports;
    const all = {
      dir: join(dir, `${subcommand}-${index + 1}`),
      bind: HOST,
      port,
      ...flags,
      loglevel,
      'log-format': 'json',
    };
    const args = [subcommand, ...Object.entries(all).flatMap(([name, value]) => [`--${name}`, `${value}`])];
    return { name: `${subcommand} ${port}`, port, ports, args };
  };
  return {
    shape,
    isShapeGiven: !last || (settings.shards ?? settings.replicas) !== undefined,
    sentinels: sentinelPorts.map((port, index) => {
      const httpPort = index === 0 ? firstHttpPort : firstPort + FIRST_OTHER_HTTP + index - 1;
      return role('sentinel', index, [port, httpPort, port + MESH_PORT_OFFSET], { 'http-port': httpPort, peers });
    }),
    nodes: Array.from({ length: nodeCount }, (_, index) =>
      role('node', index, [firstPort + index], { group: GROUP, sentinels: peers }),
    ),
  };
}

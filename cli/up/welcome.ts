// What `picket up` prints once its group is healthy.
import type { GroupView, NodeView, ShardView } from '../../protocol/rest.ts';
import { countSlots, formatRange, type SlotRange } from '../../protocol/slot-ranges.ts';
import type { Child } from './child.ts';
import { GROUP, HOST } from './layout.ts';

export interface Running {
  readonly group: GroupView;
  readonly sentinels: readonly Child[];
  readonly nodes: readonly Child[];
  readonly url: string;
  readonly dir: string;
}

function describeSlots({ slots }: ShardView): string {
  const ranges = slots.map(([first, last]): SlotRange => [first, last]);
  return ranges.length === 1 ? `slots ${formatRange(ranges[0])}` : `${countSlots(ranges)} slots`;
}

export function welcomeText({ group, sentinels, nodes, url, dir }: Running): string {
  const pidOf = (node: NodeView | null): number | undefined => nodes.find(({ role }) => role.port === node?.port)?.pid;
  const describe = (node: NodeView | null): string => `${node?.port} (pid ${pidOf(node)})`;
  const sharded = group.kind === 'sharded';
  const [{ master }] = group.shards;
  const sentinelPorts = sentinels.map(({ role }) => role.port);
  const shardLines = group.shards.map((shard) => {
    const slots = sharded ? describeSlots(shard).padEnd(19) : '';
    const replicas = shard.replicas.map(describe).join(', ') || 'none';
    return [`Shard ${shard.id}`, `${slots}master ${describe(shard.master)}, replicas ${replicas}`];
  });
  const spareLines = group.spares.length > 0 ? [['Spares', group.spares.map(describe).join(', ')]] : [];
  const ioredis = sharded
    ? `new Redis.Cluster([{ host: '${HOST}', port: ${master?.port} }])`
    : `new Redis({ name: '${GROUP}', sentinels: [{ host: '${HOST}', port: ${sentinelPorts[0]} }] })`;
  const table = (rows: string[][]): string => rows.map(([label, text]) => `  ${label.padEnd(11)}${text}\n`).join('');
  return [
    `\nPicket is up: the ${group.kind} group "${GROUP}" is healthy on ${HOST}, with its data in ${dir}.\n`,
    table([...shardLines, ...spareLines, ['Sentinels', sentinelPorts.join(', ')], ['Dashboard', url]]),
    'Try:\n',
    table([
      ['redis-cli', `redis-cli ${sharded ? '-c ' : ''}-p ${master?.port} set hello world`],
      ['ioredis', ioredis],
      ['REST', `curl ${url}/v1/groups/${GROUP}`],
      ['Failover', `kill -9 ${pidOf(master)}`],
    ]),
    'Ctrl-C stops everything and keeps the data.\n',
  ].join('\n');
}

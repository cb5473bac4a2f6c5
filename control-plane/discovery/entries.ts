// A replicated group in the words of Redis Sentinel's replies. Pure.
import { formatAddress } from '../../protocol/address.ts';
import type { SentinelView } from '../../protocol/rest.ts';
import { announcedRoles, includesMember, type NodeRecord, type Shard, type Topology } from '../../protocol/topology.ts';
import type { Evidence } from '../health/evidence.ts';
import { type DeclaredGroup, isDeclared } from '../requests.ts';

export type Entry = Record<string, string>;

export interface Monitored {
  readonly group: DeclaredGroup;
  readonly shard: Shard;
  readonly master: NodeRecord;
  readonly replicas: NodeRecord[];
}

/** Sentinel clients cannot route by slot, so sharded groups are not shown to them. */
export function monitoredGroups({ groups }: Pick<Topology, 'groups'>): Monitored[] {
  return groups.filter(isDeclared).flatMap((group) => {
    const [shard] = group.shards;
    return shard && group.spec.kind === 'replicated' ? [{ group, shard, ...announcedRoles(group, shard) }] : [];
  });
}

export function majorityOf(sentinelCount: number): number {
  return Math.floor(sentinelCount / 2) + 1;
}

function entry(fields: Record<string, string | number | (string | false)[]>): Entry {
  const text = (value: (typeof fields)[string]): string =>
    Array.isArray(value) ? value.filter(Boolean).join() : `${value}`;
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, text(value)]));
}

export function masterEntry(
  { group, shard, master, replicas }: Monitored,
  evidence: Evidence,
  sentinelCount: number,
): Entry {
  const isDown = evidence.healthOf(master) !== 'up';
  return entry({
    name: group.name,
    ip: master.host,
    port: master.port,
    runid: master.incarnation,
    flags: [isDown && 's_down', isDown && 'o_down', 'master', shard.master === null && 'failover_in_progress'],
    'down-after-milliseconds': group.spec.downAfterMs,
    'role-reported': 'master',
    'config-epoch': shard.epoch,
    'num-slaves': replicas.length,
    'num-other-sentinels': sentinelCount - 1,
    quorum: majorityOf(sentinelCount),
  });
}

export function replicaEntry({ group, shard, master }: Monitored, replica: NodeRecord, evidence: Evidence): Entry {
  const inSync = includesMember(shard.inSync, replica);
  return entry({
    name: formatAddress(replica),
    ip: replica.host,
    port: replica.port,
    runid: replica.incarnation,
    // Clients pass over a disconnected replica, which is right for one that is still loading.
    flags: [evidence.healthOf(replica) !== 'up' && 's_down', 'slave', !inSync && 'disconnected'],
    'down-after-milliseconds': group.spec.downAfterMs,
    'role-reported': 'slave',
    'master-link-status': inSync ? 'ok' : 'err',
    'master-host': master.host,
    'master-port': master.port,
    'slave-priority': replica.priority,
    'slave-repl-offset': evidence.reportOf(replica)?.position?.offset ?? 0,
    'replica-announced': 1,
  });
}

export function sentinelEntry({ id, host, port, role }: SentinelView): Entry {
  const isDown = role === 'unreachable';
  return entry({
    name: id,
    ip: host,
    port,
    runid: id,
    flags: [isDown && 's_down', 'sentinel', isDown && 'disconnected'],
  });
}

// A node's INFO sections.
import type { Address } from '../../protocol/address.ts';
import { findNode } from '../../protocol/topology.ts';
import { commonSections, type InfoFields, type InfoSections } from '../../runtime/resp/info.ts';
import type { NodeCall, NodeFacts } from './call.ts';
import { commandFields, errorFields, latencyFields } from './monitoring.ts';
import { persistenceFields } from './saving.ts';

/** The master that a node without the role follows, or last knew of. */
export function masterOf({ supervision, storage }: NodeFacts): Address & { linked: boolean } {
  const { group, shard, following } = supervision?.member ?? {};
  const { host = '?', port = 0 } = (group && shard && findNode(group, shard.lastMaster)) ?? {};
  return { host, port, linked: following?.streaming === true && !storage.isCopying };
}

export function replicasOf({ supervision }: NodeFacts): (Address & { offset: number; synced: boolean })[] {
  const { group, mastership } = supervision?.member ?? {};
  if (!group || !mastership) return [];
  return [...mastership.followers.values()].flatMap(({ member, streaming, ackedOffset }) => {
    const node = streaming ? findNode(group, member.id) : undefined;
    return node
      ? [{ host: node.host, port: node.port, offset: Math.max(0, ackedOffset), synced: ackedOffset >= 0 }]
      : [];
  });
}

function replication(node: NodeFacts): InfoFields {
  const replicas = replicasOf(node).map(({ host, port, synced, offset }, index) => [
    `slave${index}`,
    `ip=${host},port=${port},state=${synced ? 'online' : 'send_bulk'},offset=${offset},lag=0`,
  ]);
  const { host, port, linked } = masterOf(node);
  const asReplica = {
    master_host: host,
    master_port: port,
    master_link_status: linked ? 'up' : 'down',
    master_sync_in_progress: Number(node.storage.isCopying),
    slave_repl_offset: node.log.endOffset,
    slave_priority: node.record.priority,
    slave_read_only: 1,
  };
  return {
    role: node.isMaster ? 'master' : 'slave',
    ...(!node.isMaster && asReplica),
    connected_slaves: replicas.length,
    ...Object.fromEntries(replicas),
    master_replid: node.log.position?.writer ?? '0'.repeat(40),
    master_repl_offset: node.log.endOffset,
    picket_epoch: node.supervision?.member.shard?.epoch ?? 0,
  };
}

export function infoSections({ node, session }: NodeCall): InfoSections {
  const { keyspace, supervision } = node;
  const common = commonSections(session.service, node.record.incarnation, node.settings.port);
  return {
    ...common,
    Clients: () => ({
      ...common.Clients(),
      blocked_clients: node.frontend.blocked.size + node.frontend.pause.heldCount,
    }),
    Memory: () => ({
      used_memory: keyspace.stores.reduce((sum, store) => sum + store.usedBytes, 0),
      used_memory_rss: process.memoryUsage.rss(),
      maxmemory: node.settings.maxmemory,
      maxmemory_policy: node.settings.maxmemoryPolicy,
      mem_allocator: 'picket',
    }),
    Persistence: () => persistenceFields(node),
    Stats: () => ({
      ...common.Stats(),
      sync_full: supervision?.replicaLinks.fullSyncCount ?? 0,
      sync_partial_ok: supervision?.replicaLinks.partialSyncCount ?? 0,
      total_error_replies: node.frontend.meter.errors.total,
      expired_keys: keyspace.expiredCount,
      keyspace_hits: keyspace.hitCount,
      keyspace_misses: keyspace.missCount,
    }),
    Replication: () => replication(node),
    Commandstats: () => commandFields(node),
    Errorstats: () => errorFields(node),
    Latencystats: () => latencyFields(node),
    Cluster: () => ({ cluster_enabled: Number(session.service.options.describe().mode === 'cluster') }),
    Keyspace: () =>
      Object.fromEntries(
        keyspace.stores.flatMap(({ records: { count, expiringCount } }, index) =>
          count === 0 ? [] : [[`db${index}`, `keys=${count},expires=${expiringCount},avg_ttl=0`]],
        ),
      ),
  };
}

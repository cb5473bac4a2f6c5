// A node's INFO sections.
import type { Address } from '../../../protocol/address.ts';
import { findNode } from '../../../protocol/topology.ts';
import { bufferedBytesOf } from '../../../runtime/resp/client-list.ts';
import { commonSections, type InfoFields, type InfoSections } from '../../../runtime/resp/info.ts';
import { humanBytes, keyspaceFields, keyspaceStatsFields, memoryFields } from '../../memory/report.ts';
import type { NodeCall, NodeFacts } from '../call.ts';
import { commandFields, errorFields, latencyFields } from './monitoring.ts';
import { persistenceFields } from './saving.ts';

/** The master that a node without the role follows, or last knew of. */
export function masterOf({ supervision, storage }: NodeFacts): Address & { linked: boolean } {
  const { group, shard, following } = supervision?.member ?? {};
  const { host = '?', port = 0 } = (group && shard && findNode(group, shard.lastMaster)) ?? {};
  return { host, port, linked: following?.streaming === true && !storage.isCopying };
}

export function replicasOf({
  supervision,
}: NodeFacts): (Address & { offset: number; synced: boolean; lagMs: number })[] {
  const { group, mastership } = supervision?.member ?? {};
  if (!group || !mastership) return [];
  return [...mastership.followers.values()].flatMap((follower) => {
    const { member, streaming, ackedOffset } = follower;
    const node = streaming ? findNode(group, member.id) : undefined;
    const state = {
      offset: Math.max(0, ackedOffset),
      synced: ackedOffset >= 0,
      lagMs: follower.lagMs(performance.now()),
    };
    return node ? [{ host: node.host, port: node.port, ...state }] : [];
  });
}

function replication(node: NodeFacts): InfoFields {
  const replicas = replicasOf(node).map(({ host, port, synced, offset, lagMs }, index) => [
    `slave${index}`,
    `ip=${host},port=${port},state=${synced ? 'online' : 'send_bulk'},offset=${offset},lag=${Math.floor(lagMs / 1000)}`,
  ]);
  const { host, port, linked } = masterOf(node);
  const quietMs = performance.now() - (node.supervision?.masterHeardAt ?? 0);
  const asReplica = {
    master_host: host,
    master_port: port,
    master_link_status: linked ? 'up' : 'down',
    master_last_io_seconds_ago: linked ? Math.floor(quietMs / 1000) : -1,
    master_sync_in_progress: Number(node.storage.isCopying),
    slave_read_repl_offset: node.log.endOffset,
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
    repl_backlog_active: Number(node.supervision !== undefined),
    repl_backlog_size: node.settings.replBacklogSize,
    picket_epoch: node.supervision?.member.shard?.epoch ?? 0,
  };
}

function clientFields({ frontend: { blocked, pause, keyWaits, watches, pubsub, tracking } }: NodeFacts): InfoFields {
  return {
    blocked_clients: blocked.size + pause.heldCount,
    tracking_clients: tracking.statistics.tracking_clients,
    pubsub_clients: pubsub.statistics.pubsub_clients,
    watching_clients: watches.clientCount,
    total_watched_keys: watches.keyCount,
    total_blocking_keys: keyWaits.keyCount,
    total_blocking_keys_on_nokey: keyWaits.lossKeyCount,
  };
}

function scriptFields({ frontend: { scripts } }: NodeFacts): InfoFields {
  const evalBytes = scripts.interpreter.usedBytes('scripts');
  return {
    used_memory_lua: evalBytes,
    used_memory_lua_human: humanBytes(evalBytes),
    used_memory_vm_eval: evalBytes,
    used_memory_vm_functions: scripts.interpreter.usedBytes('functions'),
    used_memory_vm_total: scripts.usedBytes,
    used_memory_scripts_eval: scripts.cache.usedBytes,
    used_memory_scripts: scripts.cache.usedBytes,
    number_of_cached_scripts: scripts.scriptCount,
    number_of_functions: scripts.functionCount,
    number_of_libraries: scripts.libraryCount,
  };
}

function bufferFields({ frontend, storage, supervision, settings }: NodeFacts): InfoFields {
  const clients = [...frontend.service.clients];
  return {
    mem_replication_backlog: supervision ? settings.replBacklogSize : 0,
    mem_clients_normal: clients.reduce((sum, client) => sum + bufferedBytesOf(client), 0),
    mem_aof_buffer: storage.unwrittenBytes,
  };
}

function statsFields({ keyspace, frontend: { meter, pubsub, tracking } }: NodeFacts): InfoFields {
  const { pubsub_clients: _subscribers, ...channels } = pubsub.statistics;
  const { tracking_clients: _trackers, ...tracked } = tracking.statistics;
  return {
    ...meter.statistics.totals,
    ...meter.statistics.rates,
    ...keyspaceStatsFields(keyspace),
    ...channels,
    ...tracked,
    // Nothing forks or migrates, and no client is closed to free memory.
    migrate_cached_sockets: 0,
    latest_fork_usec: 0,
    total_forks: 0,
    evicted_clients: 0,
    total_error_replies: meter.errors.total,
    acl_access_denied_auth: meter.errors.counts.get('WRONGPASS') ?? 0,
  };
}

export function infoSections({ node, session }: NodeCall): InfoSections {
  const common = commonSections(session.service, node.record.incarnation, node.settings.port);
  return {
    Server: common.Server,
    Clients: () => ({ ...common.Clients(), ...clientFields(node) }),
    Memory: () => ({ ...memoryFields(node.keyspace), ...scriptFields(node), ...bufferFields(node) }),
    Persistence: () => persistenceFields(node),
    Stats: () => statsFields(node),
    Replication: () => replication(node),
    CPU: common.CPU,
    Modules: () => ({}),
    Commandstats: () => commandFields(node),
    Errorstats: () => errorFields(node),
    Latencystats: () => latencyFields(node),
    Cluster: () => ({ cluster_enabled: Number(node.frontend.admission.isSharded) }),
    Keyspace: () => keyspaceFields(node.keyspace),
  };
}

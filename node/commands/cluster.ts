// Discovery for cluster clients: the group's topology in the forms that Redis Cluster gives it.
import type { CLUSTER_COMMANDS } from '../../protocol/commands/table.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import type { ReplyValue } from '../../protocol/resp/reply.ts';
import { SLOT_COUNT, slotOf } from '../../protocol/slot.ts';
import { announcedRoles, type Group, includesMember, type NodeRecord, type Shard } from '../../protocol/topology.ts';
import { formatFields } from '../../runtime/resp/info.ts';
import type { NodeCall, NodeHandlers } from './call.ts';

/** Undefined while a supervised node has not heard what kind of group it is in. */
function shardedGroup({ node }: NodeCall): Group | undefined {
  const group = node.supervision?.member.group;
  if (!node.supervision || group?.spec?.kind === 'replicated') throw refusals.notClustered;
  return group?.spec ? group : undefined;
}

/** An empty map would make clients forget the nodes that they know, while an error sends them to another. */
function formedGroup(call: NodeCall): Group {
  const group = shardedGroup(call);
  if (!group?.shards.length) throw refusals.clusterDown;
  return group;
}

function isAvailable(shard: Shard, node: NodeRecord): boolean {
  return node.id === shard.lastMaster ? shard.master !== null : includesMember(shard.inSync, node);
}

function countSlots(shards: readonly Shard[]): number {
  return shards.flatMap(({ slots }) => slots).reduce((sum, [first, last]) => sum + last - first + 1, 0);
}

function slots(call: NodeCall): void {
  const group = formedGroup(call);
  const ranges = group.shards.flatMap((shard) => {
    const { master, replicas } = announcedRoles(group, shard);
    const nodes = [master, ...replicas.filter((replica) => isAvailable(shard, replica))];
    return shard.slots.map((range) => ({ range, nodes: nodes.map(({ host, port, id }) => [host, port, id, {}]) }));
  });
  ranges.sort((left, right) => left.range[0] - right.range[0]);
  call.reply.value(ranges.map(({ range, nodes }) => [...range, ...nodes]));
}

function shards(call: NodeCall): void {
  const group = formedGroup(call);
  const { record, log } = call.node;
  const describe = (shard: Shard, node: NodeRecord): ReplyValue => ({
    id: node.id,
    port: node.port,
    ip: node.host,
    endpoint: node.host,
    role: node.id === shard.lastMaster ? 'master' : 'replica',
    'replication-offset': node.id === record.id ? log.endOffset : 0,
    health: isAvailable(shard, node) ? 'online' : 'fail',
  });
  call.reply.value(
    group.shards.map((shard) => {
      const { master, replicas } = announcedRoles(group, shard);
      return { slots: shard.slots.flat(), nodes: [master, ...replicas].map((node) => describe(shard, node)) };
    }),
  );
}

function nodes(call: NodeCall): void {
  const group = formedGroup(call);
  const line = (shard: Shard, node: NodeRecord): string => {
    const isMaster = node.id === shard.lastMaster;
    const available = isAvailable(shard, node);
    const flags = [node.id === call.node.record.id && 'myself', isMaster ? 'master' : 'slave', !available && 'fail'];
    const ranges = shard.slots.map(([first, last]) => (first === last ? `${first}` : `${first}-${last}`));
    const fields = [node.id, `${node.host}:${node.port}@${node.port}`, flags.filter(Boolean).join()];
    fields.push(
      isMaster ? '-' : shard.lastMaster,
      '0',
      '0',
      `${shard.epoch}`,
      available ? 'connected' : 'disconnected',
    );
    return `${[...fields, ...(isMaster ? ranges : [])].join(' ')}\n`;
  };
  const lines = group.shards.flatMap((shard) => {
    const { master, replicas } = announcedRoles(group, shard);
    return [master, ...replicas].map((node) => line(shard, node));
  });
  call.reply.verbatim(lines.join(''));
}

function info(call: NodeCall): void {
  const group = shardedGroup(call);
  const all = group?.shards ?? [];
  const assigned = countSlots(all);
  const served = countSlots(all.filter(({ master }) => master !== null));
  const fields = {
    // One shard without a master fails only its own keys, so clients should stay connected to the rest.
    cluster_state: assigned === SLOT_COUNT && served > 0 ? 'ok' : 'fail',
    cluster_slots_assigned: assigned,
    cluster_slots_ok: served,
    cluster_slots_pfail: 0,
    cluster_slots_fail: assigned - served,
    cluster_known_nodes: all.reduce((sum, shard) => sum + shard.nodes.length, 0),
    cluster_size: all.length,
    cluster_current_epoch: Math.max(0, ...all.map(({ epoch }) => epoch)),
    cluster_my_epoch: call.node.supervision?.member.shard?.epoch ?? 0,
  };
  call.reply.verbatim(formatFields(fields));
}

/** The rest need no topology, only a node that may be in a sharded group. */
const whenSharded = (handler: (call: NodeCall) => void) => (call: NodeCall) => {
  shardedGroup(call);
  handler(call);
};

const setReadsReplica = (allowed: boolean) =>
  whenSharded(({ reply, session }) => {
    session.readsReplica = allowed;
    reply.ok();
  });

export const clusterHandlers: NodeHandlers<typeof CLUSTER_COMMANDS> = {
  'cluster|slots': slots,
  'cluster|shards': shards,
  'cluster|nodes': nodes,
  'cluster|info': info,
  'cluster|myid': whenSharded(({ reply, node }) => reply.text(node.record.id)),
  'cluster|keyslot': whenSharded(({ args, reply }) => {
    const { block, start, end } = args.bytes(2);
    reply.integer(slotOf(block.bytes, start, end));
  }),
  readonly: setReadsReplica(true),
  readwrite: setReadsReplica(false),
  asking: whenSharded(({ reply }) => reply.ok()),
};

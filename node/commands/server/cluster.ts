// Discovery for cluster clients: the group's topology in the forms that Redis Cluster gives it.
import { createHash } from 'node:crypto';
import type { Span } from '../../../protocol/bytes.ts';
import { LEFT_OUT_CLUSTER_COMMANDS } from '../../../protocol/commands/families/left-out.ts';
import type { CLUSTER_COMMANDS } from '../../../protocol/commands/table.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import type { ReplyValue } from '../../../protocol/resp/reply.ts';
import { SLOT_COUNT, slotOf } from '../../../protocol/slot.ts';
import { countSlots, formatRange } from '../../../protocol/slot-ranges.ts';
import { announcedRoles, type Group, includesMember, type NodeRecord, type Shard } from '../../../protocol/topology.ts';
import { formatFields } from '../../../runtime/resp/info.ts';
import { HASH_SPACE } from '../../engine/key-table.ts';
import type { NodeCall, NodeHandlers } from '../call.ts';
import { refusingHandlers } from './left-out.ts';
import { slotStats } from './slot-stats.ts';

const SCAN_STEP_KEYS = 128;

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

function lineOf({ node: { record } }: NodeCall, shard: Shard, node: NodeRecord): string {
  const isMaster = node.id === shard.lastMaster;
  const available = isAvailable(shard, node);
  const flags = [node.id === record.id && 'myself', isMaster ? 'master' : 'slave', !available && 'fail'];
  const ranges = shard.slots.map(formatRange);
  const fields = [node.id, `${node.host}:${node.port}@${node.port}`, flags.filter(Boolean).join()];
  fields.push(isMaster ? '-' : shard.lastMaster, '0', '0', `${shard.epoch}`, available ? 'connected' : 'disconnected');
  return [...fields, ...(isMaster ? ranges : [])].join(' ');
}

function nodes(call: NodeCall): void {
  const group = formedGroup(call);
  const lines = group.shards.flatMap((shard) => {
    const { master, replicas } = announcedRoles(group, shard);
    return [master, ...replicas].map((node) => `${lineOf(call, shard, node)}\n`);
  });
  call.reply.verbatim(lines.join(''));
}

function replicas(call: NodeCall): void {
  const group = formedGroup(call);
  const id = call.args.text(2);
  const shard = group.shards.find(({ nodes }) => nodes.includes(id));
  if (!shard) throw refusals.about(id, (shown) => `Unknown node ${shown}`);
  if (shard.lastMaster !== id) throw refusals.because('The specified node is not a master');
  call.reply.value(announcedRoles(group, shard).replicas.map((node) => lineOf(call, shard, node)));
}

/** Shards are numbered within their group, and clients expect an id in the form of a node's. */
function myShardId(call: NodeCall): void {
  const { name } = formedGroup(call);
  const shard = call.node.supervision?.member.shard;
  if (!shard) throw refusals.because('This node is a spare, and has no shard');
  call.reply.text(createHash('sha1').update(`${name} ${shard.id}`).digest('hex'));
}

/** Visits the live keys of a slot, and stops soon after `wanted` of them. Returns how many it met. */
function scanSlot({ db }: NodeCall, slot: number, wanted: number, visit: (name: Span) => void): number {
  const { records } = db.store;
  if (records.isHidden(slot) || records.countIn(slot) === 0) return 0;
  let count = 0;
  let cursor = slot * HASH_SPACE;
  do {
    cursor = db.scan(cursor, SCAN_STEP_KEYS, (name) => {
      if (slotOf(name.block.bytes, name.start, name.end) === slot && count++ < wanted) visit(name);
    });
  } while (cursor !== 0 && cursor < (slot + 1) * HASH_SPACE && count < wanted);
  return Math.min(count, wanted);
}

/** Like DBSIZE, it counts keys that have expired and are yet to be deleted. */
function countKeysInSlot(call: NodeCall): void {
  const slot = call.args.integer(2);
  if (slot < 0 || slot >= SLOT_COUNT) throw refusals.because('Invalid slot');
  const { records } = call.db.store;
  call.reply.integer(records.isHidden(slot) ? 0 : records.countIn(slot));
}

function getKeysInSlot(call: NodeCall): void {
  const { args, reply } = call;
  const [slot, wanted] = [args.integer(2), args.integer(3)];
  if (slot < 0 || slot >= SLOT_COUNT || wanted < 0) throw refusals.because('Invalid slot or number of keys');
  const start = reply.output.end;
  reply.prefix(
    start,
    'array',
    scanSlot(call, slot, wanted, (name) => reply.bulk(name)),
  );
}

function info(call: NodeCall): void {
  const group = shardedGroup(call);
  const all = group?.shards ?? [];
  const assigned = countSlots(all.flatMap(({ slots }) => slots));
  const served = countSlots(all.flatMap(({ master, slots }) => (master === null ? [] : slots)));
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
  'cluster|myshardid': myShardId,
  'cluster|replicas': replicas,
  'cluster|slaves': replicas,
  'cluster|countkeysinslot': whenSharded(countKeysInSlot),
  'cluster|getkeysinslot': whenSharded(getKeysInSlot),
  'cluster|slot-stats': whenSharded(slotStats),
  ...refusingHandlers(LEFT_OUT_CLUSTER_COMMANDS),
  readonly: setReadsReplica(true),
  readwrite: setReadsReplica(false),
  asking: whenSharded(({ reply }) => reply.ok()),
};

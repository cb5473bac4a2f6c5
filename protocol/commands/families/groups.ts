// The commands about copies, slots and masters.
import { row } from '../signature.ts';
import { LEFT_OUT_CLUSTER_COMMANDS } from './left-out.ts';

export const WAIT_COMMANDS = {
  wait: row(3, [], 'replicas milliseconds', "Waits for replicas to log this connection's writes, and counts them."),
  waitaof: row(
    4,
    [],
    '0|1 replicas milliseconds',
    "Has this connection's writes forced to disk, here and on replicas.",
  ),
};

export const CLUSTER_COMMANDS = {
  'cluster|slots': row(2, [], '', 'Maps slot ranges to nodes.'),
  'cluster|shards': row(2, [], '', 'Describes each shard.'),
  'cluster|nodes': row(2, [], '', 'Describes each node on a line.'),
  'cluster|info': row(2, [], '', "Reports the group's state."),
  'cluster|myid': row(2, [], '', "Gives the node's id."),
  'cluster|keyslot': row(3, [], 'key', "Gives a key's slot."),
  'cluster|myshardid': row(2, [], '', "Gives the id of the node's shard."),
  'cluster|replicas': row(3, ['admin'], 'node-id', "Describes each of a master's replicas on a line."),
  'cluster|slaves': row(3, ['admin'], 'node-id', 'The old name of CLUSTER REPLICAS.'),
  'cluster|countkeysinslot': row(3, ['readonly'], 'slot', "Counts a slot's keys on this node."),
  'cluster|getkeysinslot': row(4, ['readonly'], 'slot count', "Lists a slot's keys on this node."),
  'cluster|slot-stats': row(
    -4,
    [],
    'SLOTSRANGE first last | ORDERBY metric [LIMIT count] [ASC|DESC]',
    "Gives the keys, memory, time and traffic of the shard's slots on this node.",
  ),
  readonly: row(1, ['fast'], '', 'Lets this connection read from a replica.'),
  readwrite: row(1, ['fast'], '', 'Undoes READONLY.'),
  asking: row(1, ['fast'], '', 'Does nothing, as Picket never answers ASK.'),
  ...LEFT_OUT_CLUSTER_COMMANDS,
};

export const SENTINEL_COMMANDS = {
  'sentinel|get-master-addr-by-name': row(3, [], 'group', "Gives the master's address."),
  'sentinel|master': row(3, [], 'group', 'Describes the master.'),
  'sentinel|masters': row(2, [], '', 'Describes the master of every replicated group.'),
  'sentinel|replicas': row(3, [], 'group', 'Describes the replicas.'),
  'sentinel|slaves': row(3, [], 'group', 'The old name of SENTINEL REPLICAS.'),
  'sentinel|sentinels': row(3, [], 'group', 'Describes the other sentinels.'),
  'sentinel|ckquorum': row(3, [], 'group', 'Checks that a failover would be possible.'),
  'sentinel|myid': row(2, [], '', "Gives the sentinel's id."),
  'sentinel|failover': row(3, ['admin'], 'group', 'Starts a planned switchover. Needs the admin token.'),
  info: row(-1, [], '[section ...]', 'Reports state and statistics.'),
  role: row(1, ['fast'], '', 'Names the replicated groups.'),
  subscribe: row(-2, ['pubsub'], 'channel [channel ...]', 'Listens to events by name.'),
  psubscribe: row(-2, ['pubsub'], 'pattern [pattern ...]', 'Listens to events by pattern.'),
  unsubscribe: row(-1, ['pubsub'], '[channel ...]', 'Undoes SUBSCRIBE.'),
  punsubscribe: row(-1, ['pubsub'], '[pattern ...]', 'Undoes PSUBSCRIBE.'),
};

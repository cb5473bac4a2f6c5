// The command table. Dispatch, slot checks, COMMAND and the reference docs are all made from it.
import { ALL_KEYS, type CommandFlag, KEY_VALUE_PAIRS, ONE_KEY, row, TWO_KEYS } from './signature.ts';

const READ: CommandFlag[] = ['readonly'];
const READ_FAST: CommandFlag[] = ['readonly', 'fast'];
const WRITE: CommandFlag[] = ['write'];
const WRITE_FAST: CommandFlag[] = ['write', 'fast'];
const GROW: CommandFlag[] = ['write', 'denyoom'];
const GROW_FAST: CommandFlag[] = ['write', 'denyoom', 'fast'];
const OPEN: CommandFlag[] = ['fast', 'no_auth'];
const EXPIRY = 'EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds';

export const STRING_COMMANDS = {
  get: row(2, READ_FAST, 'key', 'Reads a value.', ONE_KEY),
  set: row(-3, GROW, `key value [NX|XX] [GET] [${EXPIRY}|KEEPTTL]`, 'Writes a value.', ONE_KEY),
  setnx: row(3, GROW_FAST, 'key value', 'Writes a value if the key is missing.', ONE_KEY),
  setex: row(4, GROW, 'key seconds value', 'Writes a value with a lifetime in seconds.', ONE_KEY),
  psetex: row(4, GROW, 'key milliseconds value', 'Writes a value with a lifetime in milliseconds.', ONE_KEY),
  getset: row(3, GROW_FAST, 'key value', 'Writes a value and returns the old one.', ONE_KEY),
  getdel: row(2, WRITE_FAST, 'key', 'Reads a value and deletes its key.', ONE_KEY),
  getex: row(-2, WRITE_FAST, `key [${EXPIRY}|PERSIST]`, 'Reads a value and changes its deadline.', ONE_KEY),
  mget: row(-2, READ_FAST, 'key [key ...]', 'Reads several values.', ALL_KEYS),
  mset: row(-3, GROW, 'key value [key value ...]', 'Writes several values at once.', KEY_VALUE_PAIRS),
  msetnx: row(-3, GROW, 'key value [key value ...]', 'Writes several values if no key exists.', KEY_VALUE_PAIRS),
  append: row(3, GROW_FAST, 'key value', 'Adds bytes to the end of a value.', ONE_KEY),
  strlen: row(2, READ_FAST, 'key', 'Gives the length of a value.', ONE_KEY),
  getrange: row(4, READ, 'key start end', 'Reads part of a value.', ONE_KEY),
  substr: row(4, READ, 'key start end', 'The old name of GETRANGE.', ONE_KEY),
  setrange: row(4, GROW, 'key offset value', 'Overwrites part of a value.', ONE_KEY),
  incr: row(2, GROW_FAST, 'key', 'Adds one to an integer.', ONE_KEY),
  decr: row(2, GROW_FAST, 'key', 'Takes one from an integer.', ONE_KEY),
  incrby: row(3, GROW_FAST, 'key amount', 'Adds to an integer.', ONE_KEY),
  decrby: row(3, GROW_FAST, 'key amount', 'Takes from an integer.', ONE_KEY),
  incrbyfloat: row(3, GROW_FAST, 'key amount', 'Adds to a decimal number.', ONE_KEY),
  lcs: row(-3, READ, 'key key [LEN] [IDX] [MINMATCHLEN n] [WITHMATCHLEN]', 'Finds what two values share.', TWO_KEYS),
};

export const KEY_COMMANDS = {
  del: row(-2, WRITE, 'key [key ...]', 'Deletes keys.', ALL_KEYS),
  unlink: row(-2, WRITE_FAST, 'key [key ...]', 'The same as DEL.', ALL_KEYS),
  exists: row(-2, READ_FAST, 'key [key ...]', 'Counts the keys that exist.', ALL_KEYS),
  touch: row(-2, READ_FAST, 'key [key ...]', 'The same as EXISTS.', ALL_KEYS),
  type: row(2, READ_FAST, 'key', 'Gives the type of a value.', ONE_KEY),
  rename: row(3, WRITE, 'key newkey', 'Renames a key.', TWO_KEYS),
  renamenx: row(3, WRITE_FAST, 'key newkey', 'Renames a key if the new name is free.', TWO_KEYS),
  copy: row(-3, GROW, 'source destination [DB index] [REPLACE]', 'Copies a key.', TWO_KEYS),
  move: row(3, WRITE_FAST, 'key index', 'Moves a key to another database.', ONE_KEY),
  keys: row(2, READ, 'pattern', 'Lists all the keys that match.'),
  scan: row(-2, READ, 'cursor [MATCH pattern] [COUNT count] [TYPE type]', 'Lists keys a few at a time.'),
  randomkey: row(1, READ, '', 'Gives some key.'),
  dbsize: row(1, READ_FAST, '', 'Counts the keys of the database.'),
  flushdb: row(-1, WRITE, '[ASYNC|SYNC]', 'Empties the database.'),
  flushall: row(-1, WRITE, '[ASYNC|SYNC]', 'Empties every database.'),
  swapdb: row(3, WRITE_FAST, 'index index', 'Swaps two databases.'),
};

export const EXPIRY_COMMANDS = {
  expire: row(-3, WRITE_FAST, 'key seconds [NX|XX|GT|LT]', 'Sets a lifetime in seconds.', ONE_KEY),
  pexpire: row(-3, WRITE_FAST, 'key milliseconds [NX|XX|GT|LT]', 'Sets a lifetime in milliseconds.', ONE_KEY),
  expireat: row(-3, WRITE_FAST, 'key unix-seconds [NX|XX|GT|LT]', 'Sets a deadline in seconds.', ONE_KEY),
  pexpireat: row(-3, WRITE_FAST, 'key unix-milliseconds [NX|XX|GT|LT]', 'Sets a deadline in milliseconds.', ONE_KEY),
  persist: row(2, WRITE_FAST, 'key', 'Removes a deadline.', ONE_KEY),
  ttl: row(2, READ_FAST, 'key', 'Gives the seconds left.', ONE_KEY),
  pttl: row(2, READ_FAST, 'key', 'Gives the milliseconds left.', ONE_KEY),
  expiretime: row(2, READ_FAST, 'key', 'Gives the deadline in seconds.', ONE_KEY),
  pexpiretime: row(2, READ_FAST, 'key', 'Gives the deadline in milliseconds.', ONE_KEY),
};

/** Nodes and sentinels both have these. */
export const CONNECTION_COMMANDS = {
  ping: row(-1, ['fast'], '[message]', 'Checks the connection.'),
  echo: row(2, ['fast'], 'message', 'Returns the message.'),
  hello: row(-1, OPEN, '[2|3 [AUTH user password] [SETNAME name]]', 'Chooses RESP2 or RESP3.'),
  auth: row(-2, OPEN, '[default] password', 'Authenticates the connection.'),
  quit: row(-1, OPEN, '', 'Closes the connection.'),
  reset: row(1, OPEN, '', 'Makes the connection like a new one.'),
  'client|id': row(2, [], '', "Gives the connection's number."),
  'client|getname': row(2, [], '', "Gives the connection's name."),
  'client|setname': row(3, [], 'name', 'Names the connection.'),
  'client|setinfo': row(4, [], 'LIB-NAME|LIB-VER value', "Records the client's library."),
  'client|info': row(2, [], '', 'Describes this connection.'),
  'client|list': row(2, ['admin'], '', 'Describes every connection.'),
  command: row(-1, [], '', 'Describes every command.'),
  'command|count': row(2, [], '', 'Counts the commands.'),
  'command|list': row(2, [], '', 'Names the commands.'),
  'command|info': row(-2, [], '[command ...]', 'Gives arity, flags and key positions.'),
  'command|docs': row(-2, [], '[command ...]', 'Gives summaries.'),
  'command|getkeys': row(-3, [], 'command [argument ...]', 'Picks the keys out of a command.'),
};

export const SERVER_COMMANDS = {
  select: row(2, ['fast'], 'index', 'Chooses one of 16 databases; a sharded group has only 0.'),
  info: row(-1, [], '[section ...]', 'Reports state and statistics.'),
  role: row(1, ['fast'], '', "Gives the node's role and offset."),
  time: row(1, ['fast'], '', "Gives the node's clock."),
  'config|get': row(-3, ['admin'], 'pattern [pattern ...]', 'Reads options.'),
  save: row(1, ['admin'], '', 'Writes a snapshot while all clients wait.'),
  bgsave: row(-1, ['admin'], '[SCHEDULE]', 'Writes a snapshot in the background.'),
  bgrewriteaof: row(1, ['admin'], '', 'Replaces the log so far with a snapshot.'),
  lastsave: row(1, ['fast'], '', 'Gives the time of the last snapshot.'),
  replicaof: row(3, ['admin'], 'host port', 'Refused: sentinels assign the roles.'),
  slaveof: row(3, ['admin'], 'host port', 'The old name of REPLICAOF.'),
};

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
  readonly: row(1, ['fast'], '', 'Lets this connection read from a replica.'),
  readwrite: row(1, ['fast'], '', 'Undoes READONLY.'),
  asking: row(1, ['fast'], '', 'Does nothing, as Picket never answers ASK.'),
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

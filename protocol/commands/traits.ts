// What COMMAND tells clients of a command beyond its row: flags, ACL categories, how keys are used, and routing tips.
import type { Arguments } from '../resp/arguments.ts';
import type { CommandFacts } from './command-set.ts';

/** Turns lists of names, by what they share, into a table by name. */
function byName(lists: Record<string, string>): ReadonlyMap<string, string> {
  return new Map(Object.entries(lists).flatMap(([value, names]) => names.split(' ').map((name) => [name, value])));
}

/** For the first key and, after a comma, for the others. Any other read is `RO access`, and write `RW update`. */
const KEY_USES = byName({
  RO: 'exists hexists hlen hstrlen llen memory|usage object|encoding object|freq object|idletime object|refcount scard sismember strlen touch type watch xlen zcard',
  'RW access': 'pfcount pfdebug',
  'RW access update':
    'bitfield decr decrby eval evalsha fcall getex getset hgetex hincrby hincrbyfloat incr incrby incrbyfloat move set setbit zincrby',
  'RW insert': 'append hsetnx linsert lpush lpushx pfadd rpush rpushx sadd xgroup|create xgroup|createconsumer',
  'RW delete':
    'hdel lrem ltrim srem xautoclaim xdel xgroup|delconsumer xgroup|destroy xtrim zrem zremrangebylex zremrangebyrank zremrangebyscore',
  'RW access delete':
    'blmpop blpop brpop bzmpop bzpopmax bzpopmin getdel hgetdel lmpop lpop rpop spop zmpop zpopmax zpopmin',
  'RM delete': 'del unlink',
  'OW update': 'mset psetex restore setex',
  'OW insert': 'msetnx setnx',
  'RO access': 'xreadgroup',
  'OW update,RO access':
    'bitop geosearchstore sdiffstore sinterstore sunionstore zdiffstore zinterstore zrangestore zunionstore',
  'RO access,OW update': 'copy georadius georadiusbymember sort',
  'RW access delete,RW insert': 'blmove brpoplpush lmove rpoplpush smove',
  'RW access delete,OW update': 'rename',
  'RW access delete,OW insert': 'renamenx',
  'RW access insert,RO access': 'pfmerge',
  not_key: 'spublish ssubscribe sunsubscribe',
});

/** Where a cluster client sends a command that has no single slot, and how it joins the replies. */
const POLICIES = byName({
  all_shards: 'keys cluster|slot-stats',
  'all_shards all_succeeded':
    'flushall flushdb ping memory|purge function|delete function|flush function|load function|restore',
  'all_shards one_succeeded': 'script|kill function|kill',
  'all_shards agg_logical_and': 'script|exists',
  'all_shards agg_min': 'wait waitaof',
  'all_shards agg_sum': 'dbsize',
  'all_shards special': 'info randomkey memory|doctor memory|malloc-stats memory|stats function|stats',
  all_nodes: 'slowlog|get',
  'all_nodes all_succeeded':
    'client|setinfo client|setname config|resetstat config|set script|flush script|load slowlog|reset',
  'all_nodes agg_sum': 'latency|reset slowlog|len',
  'all_nodes special': 'latency|doctor latency|graph latency|histogram latency|history latency|latest',
  multi_shard: 'mget',
  'multi_shard all_succeeded': 'mset',
  'multi_shard agg_sum': 'del exists touch unlink',
  'special special': 'scan',
});

/** Any other command is in its group's category. */
const CATEGORIES = byName({
  connection: 'asking client readonly readwrite select wait waitaof',
  dangerous: 'info',
  'admin dangerous': 'lastsave role',
  'keyspace dangerous': 'flushall flushdb keys restore swapdb',
  'set sortedset list dangerous': 'sort sort_ro',
  keyspace: 'object',
});
const GROUP_CATEGORIES: Record<string, string> = {
  generic: 'keyspace',
  'sorted-set': 'sortedset',
  transactions: 'transaction',
  server: '',
  cluster: '',
  sentinel: '',
};

/** The flags that Redis shows too, in its order. */
const SHOWN_FLAGS =
  'write readonly denyoom admin pubsub noscript blocking loading stale fast no_auth no_multi movablekeys allow_busy'.split(
    ' ',
  );

export function flagsOf({ signature, touchesData, moreKeys, arity, subcommands }: CommandFacts): string[] {
  if (subcommands.length > 0 && arity === -2) return [];
  const flags: string[] = [...signature.flags];
  // What needs no data is answered whatever the state of the node's copy.
  if (!touchesData) flags.push('loading', 'stale');
  if (moreKeys) flags.push('movablekeys');
  return SHOWN_FLAGS.filter((flag) => flags.includes(flag));
}

export function categoriesOf({
  name,
  group,
  writes,
  signature: { flags },
  arity,
  subcommands,
}: CommandFacts): string[] {
  if (subcommands.length > 0 && arity === -2) return ['@slow'];
  const own = CATEGORIES.get(name.split('|')[0]) ?? GROUP_CATEGORIES[group] ?? group;
  const categories = [
    own.includes('keyspace') && 'keyspace',
    writes && 'write',
    flags.includes('readonly') && group !== 'scripting' && 'read',
    ...own.split(' '),
    ...(flags.includes('admin') ? ['admin', 'dangerous'] : []),
    flags.includes('fast') ? 'fast' : 'slow',
    flags.includes('blocking') && 'blocking',
  ];
  return [...new Set(categories)].filter(Boolean).map((category) => `@${category}`);
}

/** For the first key, and for the others if they are used in another way. */
export function keyUsesOf({ name, writes }: CommandFacts): string[][] {
  return (KEY_USES.get(name) ?? (writes ? 'RW update' : 'RO access')).split(',').map((use) => use.split(' '));
}

/** The same for one request, where its options decide. */
export function keyUsesIn(command: CommandFacts, args: Arguments): string[][] {
  const has = (word: string, from: number): boolean => {
    for (let at = from; at < args.count; at++) if (args.is(at, word)) return true;
    return false;
  };
  if (command.name === 'set' && !has('get', 3)) return [['OW', 'update']];
  if (command.name === 'bitfield' && !has('set', 2) && !has('incrby', 2)) return [['RO', 'access']];
  return keyUsesOf(command);
}

export function tipsOf({ name }: CommandFacts): string[] {
  const policies = POLICIES.get(name)?.split(' ') ?? [];
  return policies.map((policy, index) => `${index === 0 ? 'request' : 'response'}_policy:${policy}`);
}

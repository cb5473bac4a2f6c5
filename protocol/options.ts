// The one table of options. The command line, CONFIG and the reference docs are all made from it.
import {
  addresses,
  count,
  eventClasses,
  host,
  integer,
  logLevel,
  matching,
  name,
  oneOf,
  outputLimits,
  percentiles,
  port,
  saveRules,
  size,
  USUAL_OUTPUT_LIMITS,
  type ValueKind,
  yesOrNo,
} from './option-values.ts';

export { BadValue, type OutputLimit, type OutputLimits, type SaveRule } from './option-values.ts';

export type Subcommand = 'up' | 'sentinel' | 'node';

export interface Option<Value = unknown> extends ValueKind<Value> {
  /** The subcommands that take the option, each with its default; null where there is none. */
  readonly defaults: Readonly<Partial<Record<Subcommand, string | null>>>;
  readonly summary: string;
  /** CONFIG SET may change it on a node. */
  readonly isLive: boolean;
}

const everywhere = (value: string) => ({ up: value, sentinel: value, node: value });

function option<Value, const Defaults extends Option['defaults']>(
  kind: ValueKind<Value>,
  defaults: Defaults,
  summary: string,
): Option<Value> & { readonly defaults: Defaults } {
  return { ...kind, defaults, summary, isLive: false };
}

const live: typeof option = (kind, defaults, summary) => ({ ...option(kind, defaults, summary), isLive: true });

const ignored = <Value>(kind: ValueKind<Value>, node: string, why: string) =>
  live(kind, { node }, `No effect: ${why}.`);
const lazyFree = ignored(yesOrNo, 'no', 'a big value is a few blocks of memory, which are freed at once');

/** Redis's tuning that deployment tools set. Only what can change no result and no guarantee belongs here. */
const IGNORED_OPTIONS = {
  hz: ignored(integer('NUMBER', 0, 2 ** 31 - 1), '10', 'background work paces itself'),
  dynamicHz: ignored(yesOrNo, 'yes', 'background work paces itself'),
  activeExpireEffort: ignored(integer('NUMBER', 1, 10), '1', 'expiry goes on in short slices while keys are due'),
  activerehashing: ignored(yesOrNo, 'yes', 'tables always grow a little at a time'),
  listCompressDepth: ignored(count, '0', 'lists are not compressed'),
  lazyfreeLazyEviction: lazyFree,
  lazyfreeLazyExpire: lazyFree,
  lazyfreeLazyServerDel: lazyFree,
  lazyfreeLazyUserDel: lazyFree,
  lazyfreeLazyUserFlush: lazyFree,
  sanitizeDumpPayload: ignored(oneOf('no', 'yes', 'clients'), 'yes', 'RESTORE always checks its whole payload'),
  aofUseRdbPreamble: ignored(yesOrNo, 'yes', 'the log always follows a snapshot'),
  rdbcompression: ignored(yesOrNo, 'no', 'snapshots are not compressed'),
  rdbKeySaveDelay: ignored(count, '0', "it slows snapshots down for Redis's own tests"),
};

/** `fooBar` is `--foo-bar` on the command line and `foo-bar` in CONFIG GET. Names that Redis has are Redis's. */
export const OPTIONS = {
  dir: option(
    matching('DIRECTORY', /./, 'a path'),
    { up: 'picket-data', sentinel: 'picket-sentinel', node: 'picket-node' },
    'Where the data is kept.',
  ),
  bind: option(host, { sentinel: '127.0.0.1', node: '127.0.0.1' }, 'The address to listen on.'),
  port: option(port, { up: '7000', sentinel: '16379', node: '6379' }, 'The RESP port; for `up`, the first of 100.'),
  httpPort: option(port, { up: '8500', sentinel: '8500' }, 'The port of the REST API and the dashboard.'),
  announceHost: option(host, { sentinel: null, node: null }, 'The host that others are told, if not the bound one.'),
  announcePort: option(port, { node: null }, 'The port that others are told, if not the bound one.'),
  peers: option(
    addresses,
    { sentinel: null },
    'This sentinel and the others: 1, 3 or 5 to found a quorum, or the members of one to join. Without it, just this one.',
  ),
  kind: option(oneOf('sharded', 'replicated'), { up: null }, 'The kind of group; sharded at first, then as last run.'),
  shards: option(integer('COUNT', 1, 30), { up: null }, 'The number of shards; 3 at first, then as last run.'),
  replicas: option(integer('COUNT', 0, 8), { up: null }, 'The replicas of each shard; 1 at first, then as last run.'),
  group: option(name, { node: null }, 'The group to join.'),
  sentinels: option(
    addresses,
    { node: null },
    'The sentinels that supervise the node. Without it, a standalone server.',
  ),
  machine: option(
    name,
    { node: null },
    "Names the node's host, where nodes that fail together announce different ones.",
  ),
  zone: option(name, { node: null }, "A shard's nodes, and a group's masters, are spread over zones as over hosts."),
  replicaPriority: option(
    integer('NUMBER', 0, 1_000_000),
    { node: '100' },
    'Among equal candidates, the lowest is elected. 0 makes the node remote.',
  ),
  remote: option(yesOrNo, { node: 'no' }, 'A remote replica is never waited for, and never promoted unasked.'),
  appendonly: option(yesOrNo, { node: 'yes' }, 'Whether writes are logged to disk.'),
  appendfsync: live(oneOf('everysec', 'always', 'no'), { node: 'everysec' }, 'How often the log is forced to disk.'),
  autoAofRewritePercentage: live(
    integer('PERCENT', 0, 100_000),
    { node: '100' },
    "Rewrite the log at this share of the snapshot's size; 0 never does.",
  ),
  autoAofRewriteMinSize: live(size('1kb', '1024gb'), { node: '64mb' }, 'Never rewrite a log smaller than this.'),
  save: live(saveRules, { node: '3600 1 300 100 60 10000' }, 'With `appendonly no`, when to write snapshots.'),
  replBacklogSize: option(size('16kb', '1gb'), { node: '16mb' }, 'The log kept in memory for replicas that reconnect.'),
  replTimeout: live(
    integer('SECONDS', 1, 3600),
    { node: '60' },
    'How long a full sync may wait for a replica that takes none of it.',
  ),
  maxclients: live(integer('COUNT', 1, 1_000_000), { sentinel: '10000', node: '10000' }, 'The most RESP clients.'),
  protoMaxBulkLen: live(size('1mb', '512mb'), { node: '512mb' }, 'The longest argument, and the longest string.'),
  clientQueryBufferLimit: live(size('1mb', '1gb'), { node: '1gb' }, "The most of one client's input that may wait."),
  clientOutputBufferLimit: live(
    outputLimits,
    { node: USUAL_OUTPUT_LIMITS },
    'Close a connection with more unsent than HARD, or than SOFT for SECONDS; 0 is no limit. A class that is left out keeps its default.',
  ),
  maxmemory: live(size('0', '1024gb'), { node: '0' }, 'The most memory for data; 0 is no limit.'),
  maxmemoryPolicy: live(
    oneOf(
      'noeviction',
      'allkeys-lru',
      'allkeys-lru2',
      'allkeys-lfu',
      'allkeys-random',
      'volatile-lru',
      'volatile-lfu',
      'volatile-random',
      'volatile-ttl',
    ),
    { node: 'noeviction' },
    'Which keys make way at `maxmemory`.',
  ),
  maxmemorySamples: live(integer('COUNT', 1, 64), { node: '5' }, 'The keys looked at for each one that is evicted.'),
  lfuLogFactor: live(count, { node: '10' }, 'The higher, the more uses it takes to raise a frequency.'),
  lfuDecayTime: live(count, { node: '1' }, 'The idle minutes that lower a frequency by one; 0 never does.'),
  hashMaxListpackEntries: live(count, { node: '512' }, 'The most fields of a packed hash.'),
  hashMaxListpackValue: live(count, { node: '64' }, 'The longest field or value of a packed hash.'),
  setMaxIntsetEntries: live(count, { node: '512' }, 'The most members of a packed set of integers.'),
  setMaxListpackEntries: live(count, { node: '128' }, 'The most members of any other packed set.'),
  setMaxListpackValue: live(count, { node: '64' }, 'The longest member of a packed set.'),
  zsetMaxListpackEntries: live(count, { node: '128' }, 'The most members of a packed sorted set.'),
  zsetMaxListpackValue: live(count, { node: '64' }, 'The longest member of a packed sorted set.'),
  listMaxListpackSize: live(
    integer('NUMBER', -(2 ** 31), 2 ** 31 - 1),
    { node: '-2' },
    'The most elements of a packed list; or -1 to -5, for 4 to 64 KB.',
  ),
  streamNodeMaxEntries: live(count, { node: '100' }, 'The most entries of a block of a stream; 0 is no limit.'),
  streamNodeMaxBytes: live(size('0', '1gb'), { node: '4096' }, 'The size of a block of a stream; 0 is no limit.'),
  hllSparseMaxBytes: live(size('0', '1gb'), { node: '3000' }, 'The size at which a HyperLogLog turns dense.'),
  notifyKeyspaceEvents: live(eventClasses, { node: '' }, "The keyspace notifications to publish, in Redis's letters."),
  trackingTableMaxKeys: live(count, { node: '1000000' }, 'The most keys remembered for CLIENT TRACKING.'),
  busyReplyThreshold: live(count, { node: '5000' }, 'The milliseconds of a script after which others get BUSY.'),
  luaMaxMemory: live(size('4mb', '1gb'), { node: '256mb' }, 'The most memory for scripts and functions.'),
  timeout: live(
    integer('SECONDS', 0, 2 ** 31 - 1),
    { node: '0' },
    'Close a client that is idle this long; 0 never does.',
  ),
  slowlogLogSlowerThan: live(
    integer('MICROSECONDS', -1, Number.MAX_SAFE_INTEGER),
    { node: '10000' },
    'A command that takes this long enters the slow log; -1 turns it off. Under 1000, every command is timed by itself.',
  ),
  slowlogMaxLen: live(count, { node: '128' }, 'The most entries of the slow log.'),
  latencyMonitorThreshold: live(
    count,
    { node: '0' },
    'The milliseconds from which LATENCY records a delay; 0 records none.',
  ),
  latencyTracking: live(yesOrNo, { node: 'yes' }, "Whether each command's times are kept in a histogram."),
  latencyTrackingInfoPercentiles: live(percentiles, { node: '50 99 99.9' }, 'What INFO latencystats shows.'),
  requirepass: live(matching('PASSWORD', /^/, ''), { node: null }, 'As PICKET_PASSWORD, but visible in process lists.'),
  loglevel: live(logLevel, everywhere('info'), "The least level logged. Redis's names for levels work too."),
  logFormat: option(oneOf('auto', 'json', 'text'), everywhere('auto'), '`auto` is text on a terminal, else JSON.'),
  ...IGNORED_OPTIONS,
};

type Table = typeof OPTIONS;

/** The parsed options of one subcommand. */
export type Settings<Name extends Subcommand> = {
  readonly [Key in keyof Table as Table[Key]['defaults'] extends Record<Name, unknown> ? Key : never]:
    | ReturnType<Table[Key]['parse']>
    | (Table[Key]['defaults'] extends Record<Name, string> ? never : undefined);
};

export interface NamedOption extends Option {
  readonly key: string;
  readonly name: string;
}

export function optionsOf(subcommand: Subcommand): NamedOption[] {
  return Object.entries<Option>(OPTIONS)
    .filter(([, { defaults }]) => subcommand in defaults)
    .map(([key, entry]) => ({ ...entry, key, name: key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`) }));
}

export function defaultsOf<Name extends Subcommand>(subcommand: Name): Settings<Name> {
  const entries = optionsOf(subcommand).map(({ key, defaults, parse }) => {
    const text = defaults[subcommand];
    return [key, typeof text === 'string' ? parse(text) : undefined];
  });
  return Object.fromEntries(entries);
}

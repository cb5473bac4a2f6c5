// The one table of options. The command line, CONFIG GET and the reference docs are all made from it.
import { type Address, formatAddress, parseAddress } from './address.ts';
import { GROUP_NAME_PATTERN } from './topology.ts';

export type Subcommand = 'up' | 'sentinel' | 'node';

/** Parsers throw this, with what a good value looks like. */
export class BadValue extends Error {}

export interface SaveRule {
  readonly seconds: number;
  readonly changes: number;
}

/** Zero turns a limit off. The soft one must be passed for `softSeconds` without a break. */
export interface OutputLimit {
  readonly hardBytes: number;
  readonly softBytes: number;
  readonly softSeconds: number;
}

export type OutputLimits = Readonly<Record<'normal' | 'replica' | 'pubsub', OutputLimit>>;

interface ValueKind<Value> {
  readonly placeholder: string;
  parse(text: string): Value;
  format(value: Value): string;
}

export interface Option<Value = unknown> extends ValueKind<Value> {
  /** The subcommands that take the option, each with its default; null where there is none. */
  readonly defaults: Readonly<Partial<Record<Subcommand, string | null>>>;
  readonly summary: string;
}

function expected(what: string): never {
  throw new BadValue(`expected ${what}`);
}

const matching = (placeholder: string, pattern: RegExp, what: string): ValueKind<string> => ({
  placeholder,
  parse: (text) => (pattern.test(text) ? text : expected(what)),
  format: String,
});

const integer = (placeholder: string, least: number, most: number): ValueKind<number> => ({
  placeholder,
  parse: (text) =>
    /^-?\d+$/.test(text) && +text >= least && +text <= most
      ? +text
      : expected(`a whole number from ${least} to ${most}`),
  format: String,
});

const oneOf = <const Word extends string>(...words: Word[]): ValueKind<Word> => ({
  placeholder: words.join('|'),
  parse: (text) => words.find((word) => word === text.toLowerCase()) ?? expected(`one of ${words.join(', ')}`),
  format: String,
});

const UNITS: Record<string, number> = { '': 1, b: 1, k: 1e3, kb: 2 ** 10, m: 1e6, mb: 2 ** 20, g: 1e9, gb: 2 ** 30 };

const size = (least: string, most: string): ValueKind<number> => {
  const bytesIn = (text: string): number => {
    const [, digits, unit] = /^(\d+)([kmg]?b?)$/.exec(text.toLowerCase()) ?? [];
    return Number(digits) * UNITS[unit];
  };
  const fits = (bytes: number): boolean => bytes >= bytesIn(least) && bytes <= bytesIn(most);
  return {
    placeholder: 'SIZE',
    parse: (text) => (fits(bytesIn(text)) ? bytesIn(text) : expected(`a size from ${least} to ${most}`)),
    format: String,
  };
};

const yesOrNo: ValueKind<boolean> = {
  placeholder: 'yes|no',
  parse: (text) => oneOf('yes', 'no').parse(text) === 'yes',
  format: (value) => (value ? 'yes' : 'no'),
};

const addresses: ValueKind<readonly Address[]> = {
  placeholder: 'HOST:PORT,...',
  parse(text) {
    const list = text.split(',').map((item) => parseAddress(item) ?? expected('host:port pairs separated by commas'));
    return new Set(list.map(formatAddress)).size === list.length ? list : expected('each address only once');
  },
  format: (list) => list.map(formatAddress).join(),
};

const saveRules: ValueKind<readonly SaveRule[]> = {
  placeholder: '"SECONDS CHANGES ..."',
  parse(text) {
    if (!/^\s*(\d+\s+\d+(\s+|$))*$/.test(text))
      expected('pairs of seconds and changes in quotes, as in "60 1000", or ""');
    return Array.from(text.matchAll(/(\d+)\s+(\d+)/g), (pair) => ({ seconds: +pair[1], changes: +pair[2] }));
  },
  format: (rules) => rules.map(({ seconds, changes }) => `${seconds} ${changes}`).join(' '),
};

const USUAL_OUTPUT_LIMITS = 'normal 0 0 0 replica 256mb 64mb 60 pubsub 32mb 8mb 60';

const outputLimits: ValueKind<OutputLimits> = {
  placeholder: '"CLASS HARD SOFT SECONDS ..."',
  parse(text) {
    if (!/^\s*((normal|replica|slave|pubsub)(\s+\S+){3}(\s+|$))+$/i.test(text))
      expected('normal, replica or pubsub, two sizes and seconds, in quotes, as in "replica 256mb 64mb 60"');
    const [bytes, seconds] = [size('0', '1024gb'), integer('', 0, 1_000_000)];
    const classes = `${USUAL_OUTPUT_LIMITS} ${text.toLowerCase()}`.matchAll(/(\S+)\s+(\S+)\s+(\S+)\s+(\S+)/g);
    const entries = Array.from(classes, ([, name, hard, soft, time]) => [
      name === 'slave' ? 'replica' : name,
      { hardBytes: bytes.parse(hard), softBytes: bytes.parse(soft), softSeconds: seconds.parse(time) },
    ]);
    return Object.fromEntries(entries);
  },
  // Redis's CONFIG GET still calls the replicas' class by its old name.
  format: ({ normal, replica, pubsub }) =>
    Object.entries({ normal, slave: replica, pubsub })
      .map(([name, { hardBytes, softBytes, softSeconds }]) => `${name} ${hardBytes} ${softBytes} ${softSeconds}`)
      .join(' '),
};

const host: ValueKind<string> = {
  ...matching('HOST', /./, ''),
  parse: (text) => (/^[\w.:-]{1,253}$/.test(text) ? text.toLowerCase() : expected('one IP address or host name')),
};
const count = integer('COUNT', 0, Number.MAX_SAFE_INTEGER);
const port = integer('PORT', 1, 65535);
const name = matching(
  'NAME',
  new RegExp(GROUP_NAME_PATTERN),
  'up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit',
);
const everywhere = (value: string) => ({ up: value, sentinel: value, node: value });

function option<Value, const Defaults extends Option['defaults']>(
  kind: ValueKind<Value>,
  defaults: Defaults,
  summary: string,
): Option<Value> & { readonly defaults: Defaults } {
  return { ...kind, defaults, summary };
}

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
  zone: option(name, { node: null }, "Among equal candidates, one in the old master's zone is elected."),
  replicaPriority: option(
    integer('NUMBER', 0, 1_000_000),
    { node: '100' },
    'Among equal candidates, the lowest is elected. 0 makes the node remote.',
  ),
  remote: option(yesOrNo, { node: 'no' }, 'A remote replica is never waited for, and never promoted unasked.'),
  appendonly: option(yesOrNo, { node: 'yes' }, 'Whether writes are logged to disk.'),
  appendfsync: option(oneOf('always', 'everysec', 'no'), { node: 'everysec' }, 'How often the log is forced to disk.'),
  autoAofRewritePercentage: option(
    integer('PERCENT', 0, 100_000),
    { node: '100' },
    "Rewrite the log at this share of the snapshot's size; 0 never does.",
  ),
  autoAofRewriteMinSize: option(size('1kb', '1024gb'), { node: '64mb' }, 'Never rewrite a log smaller than this.'),
  save: option(saveRules, { node: '3600 1 300 100 60 10000' }, 'With `appendonly no`, when to write snapshots.'),
  replBacklogSize: option(size('16kb', '1gb'), { node: '16mb' }, 'The log kept in memory for replicas that reconnect.'),
  replTimeout: option(
    integer('SECONDS', 1, 3600),
    { node: '60' },
    'How long a full sync may wait for a replica that takes none of it.',
  ),
  maxclients: option(integer('COUNT', 1, 1_000_000), { sentinel: '10000', node: '10000' }, 'The most RESP clients.'),
  protoMaxBulkLen: option(size('1mb', '512mb'), { node: '512mb' }, 'The longest argument, and the longest string.'),
  clientQueryBufferLimit: option(size('1mb', '1gb'), { node: '1gb' }, "The most of one client's input that may wait."),
  clientOutputBufferLimit: option(
    outputLimits,
    { node: USUAL_OUTPUT_LIMITS },
    'Close a connection with more unsent than HARD, or than SOFT for SECONDS; 0 is no limit. A class that is left out keeps its default.',
  ),
  maxmemory: option(size('0', '1024gb'), { node: '0' }, 'The most memory for data; 0 is no limit.'),
  maxmemoryPolicy: option(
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
  maxmemorySamples: option(integer('COUNT', 1, 64), { node: '5' }, 'The keys looked at for each one that is evicted.'),
  lfuLogFactor: option(count, { node: '10' }, 'The higher, the more uses it takes to raise a frequency.'),
  lfuDecayTime: option(count, { node: '1' }, 'The idle minutes that lower a frequency by one; 0 never does.'),
  hashMaxListpackEntries: option(count, { node: '512' }, 'The most fields of a packed hash.'),
  hashMaxListpackValue: option(count, { node: '64' }, 'The longest field or value of a packed hash.'),
  setMaxIntsetEntries: option(count, { node: '512' }, 'The most members of a packed set of integers.'),
  setMaxListpackEntries: option(count, { node: '128' }, 'The most members of any other packed set.'),
  setMaxListpackValue: option(count, { node: '64' }, 'The longest member of a packed set.'),
  zsetMaxListpackEntries: option(count, { node: '128' }, 'The most members of a packed sorted set.'),
  zsetMaxListpackValue: option(count, { node: '64' }, 'The longest member of a packed sorted set.'),
  listMaxListpackSize: option(
    integer('NUMBER', -5, 2 ** 31 - 1),
    { node: '-2' },
    'The most elements of a packed list; or -1 to -5, for 4 to 64 KB.',
  ),
  streamNodeMaxEntries: option(count, { node: '100' }, 'The most entries of a block of a stream; 0 is no limit.'),
  streamNodeMaxBytes: option(size('0', '1gb'), { node: '4096' }, 'The size of a block of a stream; 0 is no limit.'),
  hllSparseMaxBytes: option(size('0', '1gb'), { node: '3000' }, 'The size at which a HyperLogLog turns dense.'),
  notifyKeyspaceEvents: option(
    matching('CLASSES', /^[AKEg$lshzxetmdn]*$/, 'letters among AKEg$lshzxetmdn'),
    { node: '' },
    "The keyspace notifications to publish, in Redis's letters.",
  ),
  trackingTableMaxKeys: option(count, { node: '1000000' }, 'The most keys remembered for CLIENT TRACKING.'),
  busyReplyThreshold: option(count, { node: '5000' }, 'The milliseconds of a script after which others get BUSY.'),
  luaMaxMemory: option(size('4mb', '1gb'), { node: '256mb' }, 'The most memory for scripts and functions.'),
  requirepass: option(
    matching('PASSWORD', /^/, ''),
    { node: null },
    'As PICKET_PASSWORD, but visible in process lists.',
  ),
  loglevel: option(oneOf('debug', 'info', 'warn', 'error', 'silent'), everywhere('info'), 'The least level logged.'),
  logFormat: option(oneOf('auto', 'json', 'text'), everywhere('auto'), '`auto` is text on a terminal, else JSON.'),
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

// CONFIG: the table of options under Redis's names, and the few directives whose values are fixed here.
import { isDeepStrictEqual } from 'node:util';
import { sliceOfText } from '../../../protocol/bytes.ts';
import { matchesGlob } from '../../../protocol/glob.ts';
import { BadValue, type NamedOption, optionsOf, type Settings } from '../../../protocol/options.ts';
import { type Refusal, refusals } from '../../../protocol/resp/errors.ts';
import { isLoopback } from '../../../runtime/credentials.ts';
import { DATABASE_COUNT } from '../../engine/keyspace.ts';
import { resetKeyspaceStats } from '../../memory/report.ts';
import type { NodeCall, NodeFacts } from '../call.ts';

type Changes = Partial<Settings<'node'>>;

const IMMUTABLE = "can't set immutable config";
const OPTIONS = new Map(optionsOf('node').map((option) => [option.name, option]));

/** Redis's directives that describe how a node always behaves. */
const FIXED: Readonly<Record<string, (node: NodeFacts) => string | number>> = {
  databases: ({ keyspace }) => (keyspace.slotted ? 1 : DATABASE_COUNT),
  'cluster-enabled': ({ frontend }) => (frontend.admission.isSharded ? 'yes' : 'no'),
  'cluster-require-full-coverage': () => 'no',
  'min-replicas-to-write': ({ supervision }) => (supervision?.member.group?.spec?.minInSync ?? 1) - 1,
  'replica-read-only': () => 'yes',
  'replica-serve-stale-data': () => 'yes',
  'stop-writes-on-bgsave-error': () => 'yes',
  'maxmemory-clients': () => 0,
  'io-threads': () => 1,
  daemonize: () => 'no',
  unixsocket: () => '',
};

function olderNameOf(name: string): string {
  if (name === 'busy-reply-threshold') return 'lua-time-limit';
  return name.startsWith('set-') ? name : name.replace('listpack', 'ziplist').replace('replica', 'slave');
}

/** From each name, present or older, to the present one. */
const NAMES = new Map(
  [...OPTIONS.keys(), ...Object.keys(FIXED)].flatMap((name) => [
    [name, name] as const,
    [olderNameOf(name), name] as const,
  ]),
);

function textOfSetting(node: NodeFacts, name: string): string {
  const option = OPTIONS.get(name);
  if (!option) return `${FIXED[name](node)}`;
  const value = node.settings[option.key as keyof Changes];
  return value === undefined ? '' : Buffer.from(option.format(value)).toString('latin1');
}

function get({ args, reply, node }: NodeCall): void {
  const shown = new Map<string, readonly [spelling: string, name: string]>();
  for (const given of args.texts(2)) {
    const wanted = given.toLowerCase();
    const pattern = /[[*?]/.test(wanted) ? sliceOfText(wanted) : undefined;
    for (const spelling of pattern ? NAMES.keys() : [wanted]) {
      const name = NAMES.get(spelling);
      if (name === undefined || name === 'requirepass' || shown.has(spelling)) continue;
      if (!pattern || matchesGlob(pattern, sliceOfText(spelling)))
        shown.set(spelling, [pattern ? spelling : given, name]);
    }
  }
  reply.value(
    Object.fromEntries(Array.from(shown.values(), ([spelling, name]) => [spelling, textOfSetting(node, name)])),
  );
}

const failed = (name: string, reason: string): Refusal =>
  refusals.because(`CONFIG SET failed (possibly related to argument '${name}') - ${reason}`);

function parse(node: NodeFacts, option: NamedOption, text: string): unknown {
  const decoded = Buffer.from(text, 'latin1').toString();
  if (decoded.includes('\ufffd')) throw new BadValue('argument must be UTF-8 text');
  const value = option.parse(decoded);
  if (option.key !== 'clientOutputBufferLimit') return value;
  // The classes that are left out keep their present limits.
  return option.parse(`${textOfSetting(node, option.name)} ${decoded}`);
}

/** Asking for what is so already succeeds, since tools set options without looking first. */
function isUnchanged(node: NodeFacts, name: string, text: string): boolean {
  const option = OPTIONS.get(name);
  const present = textOfSetting(node, name);
  try {
    return present === text || present === (option ? option.format(option.parse(text)) : text.toLowerCase());
  } catch (error) {
    if (error instanceof BadValue) return false;
    throw error;
  }
}

/** Every name is checked before any value, as in Redis. */
function requestedChanges({ args, node }: NodeCall): Changes {
  if (args.count % 2 !== 0) throw refusals.syntax;
  const places = new Map<string, number>();
  for (let at = 2; at < args.count; at += 2) {
    const given = args.text(at);
    const name = NAMES.get(given.toLowerCase());
    if (name === undefined)
      throw refusals.about(given, (shown) => `Unknown option or number of arguments for CONFIG SET - '${shown}'`);
    if (!OPTIONS.get(name)?.isLive && !isUnchanged(node, name, args.text(at + 1))) throw failed(given, IMMUTABLE);
    if (places.has(name)) throw failed(given, 'duplicate parameter');
    places.set(name, at);
  }
  const entries = [...places].flatMap(([name, at]) => {
    const option = OPTIONS.get(name);
    const text = args.text(at + 1);
    try {
      if (text.length < args.bytes(at + 1).length) throw new BadValue('argument is too long');
      return option?.isLive ? [[option.key, parse(node, option, text)]] : [];
    } catch (error) {
      throw error instanceof BadValue ? failed(args.text(at).toLowerCase(), error.reason) : error;
    }
  });
  return Object.fromEntries(entries);
}

function refuseIfUnsafe({ settings, supervision, storage }: NodeFacts, changes: Changes): void {
  const { requirepass, clientOutputBufferLimit: limits, appendfsync } = changes;
  if (requirepass !== undefined && supervision)
    throw failed('requirepass', `${IMMUTABLE} on a supervised node, which shares PICKET_PASSWORD with its deployment`);
  if (requirepass === '' && !isLoopback(settings.bind))
    throw failed('requirepass', 'a node that is open to other machines must have a password');
  // How far writers may run ahead of a replica in sync was worked out from these.
  if (limits && supervision && !isDeepStrictEqual(limits.replica, settings.clientOutputBufferLimit.replica))
    throw failed('client-output-buffer-limit', `${IMMUTABLE}: the replica class is fixed on a supervised node`);
  const obstacle = appendfsync && storage.prepareSyncPolicy(appendfsync);
  if (obstacle) throw failed('appendfsync', obstacle);
}

function set(call: NodeCall): void {
  const { node } = call;
  const changes = requestedChanges(call);
  refuseIfUnsafe(node, changes);
  Object.assign(node.settings, changes);
  if (changes.requirepass !== undefined)
    node.frontend.service.reconfigure({ password: changes.requirepass || undefined });
  node.logger.level = node.settings.loglevel;
  node.settingsChanged();
  call.reply.ok();
}

export const configHandlers = {
  'config|get': get,
  'config|set': set,

  'config|resetstat'({ reply, node }: NodeCall): void {
    node.frontend.meter.reset();
    resetKeyspaceStats(node.keyspace);
    reply.ok();
  },
};

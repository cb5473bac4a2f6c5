// Client-side caching.
import type { TRACKING_COMMANDS } from '../../protocol/commands/table.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import type { TrackingMode } from '../messaging/tracker.ts';
import type { Client } from '../server/client.ts';
import type { NodeCall, NodeHandlers } from './call.ts';

/** Every write is compared with every prefix, and a client's prefixes with each other. */
const MAX_PREFIXES = 10_000;
const MAX_OWN_PREFIXES = 1000;
const MAX_PREFIX_BYTES = 1024;
const TOO_MANY_PREFIXES = refusals.because(
  `a client may track ${MAX_OWN_PREFIXES} prefixes of up to ${MAX_PREFIX_BYTES} bytes, and a node ${MAX_PREFIXES}`,
);
const SWITCHES = ['bcast', 'optin', 'optout', 'noloop'];
const START_AGAIN = 'before disabling tracking for this client, and then re-enabling it with a different mode.';

interface Request {
  readonly switches: ReadonlySet<string>;
  readonly prefixes: readonly string[];
  readonly redirect: Client | undefined;
}

function readRequest({ args, node }: NodeCall): Request {
  const switches = new Set<string>();
  const prefixes: string[] = [];
  let redirect: Client | undefined;
  for (let at = 3; at < args.count; at++) {
    const word = args.text(at).toLowerCase();
    if (SWITCHES.includes(word)) {
      switches.add(word);
    } else if (word === 'prefix') {
      if (args.bytes(++at).length > MAX_PREFIX_BYTES || prefixes.length === MAX_OWN_PREFIXES) throw TOO_MANY_PREFIXES;
      prefixes.push(args.text(at));
    } else if (word === 'redirect' && at + 1 < args.count) {
      if (redirect) throw refusals.because('A client can only redirect to a single other client');
      const id = args.integer(++at);
      redirect = Array.from(node.frontend.service.clients).find((client) => client.id === id);
      if (!redirect) throw refusals.because('The client ID you want redirect to does not exist');
    } else {
      throw refusals.syntax;
    }
  }
  return { switches, prefixes, redirect };
}

function chooseMode({ switches, prefixes }: Request, former: TrackingMode | undefined): TrackingMode {
  const [isBroadcast, isOptIn, isOptOut] = SWITCHES.map((word) => switches.has(word));
  if (!isBroadcast && prefixes.length > 0) throw refusals.because('PREFIX option requires BCAST mode to be enabled');
  if (former !== undefined && isBroadcast !== (former === 'bcast'))
    throw refusals.because(`You can't switch BCAST mode on/off ${START_AGAIN}`);
  if (isBroadcast && (isOptIn || isOptOut)) throw refusals.because('OPTIN and OPTOUT are not compatible with BCAST');
  if (isOptIn && isOptOut) throw refusals.because("You can't specify both OPTIN mode and OPTOUT mode");
  if ((isOptIn && former === 'optout') || (isOptOut && former === 'optin'))
    throw refusals.because(`You can't switch OPTIN/OPTOUT mode ${START_AGAIN}`);
  return (['bcast', 'optin', 'optout'] as const).find((mode) => switches.has(mode)) ?? 'default';
}

function requireDistinct(added: readonly string[], existing: readonly string[]): void {
  const shown = (prefix: string): string => prefix.split('\0', 1)[0];
  for (const [index, prefix] of added.entries()) {
    const overlaps = (other: string): boolean => prefix.startsWith(other) || other.startsWith(prefix);
    const old = existing.find(overlaps);
    const other = old ?? added.slice(index + 1).find(overlaps);
    if (other === undefined) continue;
    const clash = `${old === undefined ? 'another provided' : 'an existing'} prefix '${shown(other)}'`;
    throw refusals.because(
      `Prefix '${shown(prefix)}' overlaps with ${clash}. Prefixes for a single client must not overlap.`,
    );
  }
}

function enable({ session, node }: NodeCall, request: Request): void {
  const { tracking } = node.frontend;
  const { switches, prefixes, redirect } = request;
  const former = tracking.trackerOf(session);
  const mode = chooseMode(request, former?.options.mode);
  const existing = tracking.broadcasts.prefixesOf(former);
  if (existing.length + prefixes.length > MAX_OWN_PREFIXES || tracking.broadcasts.countWith(prefixes) > MAX_PREFIXES)
    throw TOO_MANY_PREFIXES;
  requireDistinct(prefixes, existing);
  tracking.enable(session, { mode, redirect, noLoop: switches.has('noloop') }, prefixes);
}

export const trackingHandlers: NodeHandlers<typeof TRACKING_COMMANDS> = {
  'client|tracking'(call) {
    const { args, reply, session, node } = call;
    const request = readRequest(call);
    if (args.is(2, 'on')) enable(call, request);
    else if (args.is(2, 'off')) node.frontend.tracking.forget(session);
    else throw refusals.syntax;
    reply.ok();
  },

  'client|caching'({ args, reply, session, node }) {
    const tracker = node.frontend.tracking.trackerOf(session);
    if (!tracker)
      throw refusals.because(
        'CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled',
      );
    if (!args.is(2, 'yes') && !args.is(2, 'no')) throw refusals.syntax;
    const [answer, mode] = args.is(2, 'yes') ? ['YES', 'optin'] : ['NO', 'optout'];
    if (tracker.options.mode !== mode)
      throw refusals.because(
        `CLIENT CACHING ${answer} is only valid when tracking is enabled in ${mode.toUpperCase()} mode.`,
      );
    tracker.isExcepting = true;
    reply.ok();
  },

  'client|getredir': ({ reply, session, node }) => reply.integer(node.frontend.tracking.redirectOf(session)),

  'client|trackinginfo'({ reply, session, node }) {
    const { tracking } = node.frontend;
    const tracker = tracking.trackerOf(session);
    const mode = tracker?.options.mode;
    const flags = [
      tracker ? 'on' : 'off',
      mode !== 'default' && mode,
      tracker?.isExcepting && mode === 'optin' && 'caching-yes',
      tracker?.isExcepting && mode === 'optout' && 'caching-no',
      tracker?.options.noLoop && 'noloop',
      tracker?.isRedirectBroken && 'broken_redirect',
    ].filter((flag) => typeof flag === 'string');
    reply.map(3);
    reply.text('flags');
    reply.set(flags.length);
    for (const flag of flags) reply.text(flag);
    reply.text('redirect');
    reply.integer(tracking.redirectOf(session));
    reply.text('prefixes');
    reply.value(tracking.broadcasts.prefixesOf(tracker));
  },
};

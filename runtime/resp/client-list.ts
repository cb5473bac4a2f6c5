// The subcommands of CLIENT that describe connections and close them.
import { formatAddress } from '../../protocol/address.ts';
import { parseInt64 } from '../../protocol/integer.ts';
import { Refusal, refusals } from '../../protocol/resp/errors.ts';
import type { SessionCall } from './connection-commands.ts';
import type { Session } from './session.ts';

type Filter = (session: Session) => boolean;

const NEEDS_ADMIN = new Refusal('NOPERM CLIENT KILL needs the admin token; give it to AUTH');

/** Redis's fields in Redis's order, as libraries expect them all. A kind of connection gives those that it has. */
const BLANK_FIELDS = {
  id: 0,
  addr: '',
  laddr: '',
  fd: -1,
  name: '',
  age: 0,
  idle: 0,
  flags: 'N',
  db: 0,
  sub: 0,
  psub: 0,
  ssub: 0,
  multi: -1,
  qbuf: 0,
  'qbuf-free': 0,
  'argv-mem': 0,
  'multi-mem': 0,
  rbs: 0,
  rbp: 0,
  obl: 0,
  oll: 0,
  omem: 0,
  'tot-mem': 0,
  events: 'r',
  cmd: 'NULL',
  user: 'default',
  redir: -1,
  resp: 2,
  'lib-name': '',
  'lib-ver': '',
};

export function addressOf({ wire: { socket } }: Session): string {
  return formatAddress({ host: socket.remoteAddress ?? '', port: socket.remotePort ?? 0 });
}

function localAddressOf({ wire: { socket } }: Session): string {
  return formatAddress({ host: socket.localAddress ?? '', port: socket.localPort ?? 0 });
}

export const bufferedBytesOf = ({ inputBytes, heldBytes, wire }: Session): number =>
  inputBytes + heldBytes + wire.backlogBytes;

const ageOf = ({ connectedAt }: Session): number => Math.floor((performance.now() - connectedAt) / 1000);

/** Requests and replies pass through buffers that all connections share, so only what waits is a connection's own. */
function describe(session: Session): string {
  const { wire, inputBytes, heldBytes } = session;
  const details = session.details();
  const fields = {
    ...BLANK_FIELDS,
    ...details,
    id: session.id,
    addr: addressOf(session),
    laddr: localAddressOf(session),
    fd: wire.descriptor,
    name: session.name,
    age: ageOf(session),
    qbuf: inputBytes,
    obl: heldBytes,
    omem: wire.backlogBytes,
    'tot-mem': bufferedBytesOf(session) + Number(details['multi-mem'] ?? 0),
    events: wire.backlogBytes > 0 ? 'rw' : 'r',
    resp: session.protocol,
    'lib-name': session.libraryName,
    'lib-ver': session.libraryVersion,
  };
  return `${Object.entries(fields)
    .map(([name, value]) => `${name}=${value}`)
    .join(' ')}\n`;
}

const openSessions = ({ session }: SessionCall): Session[] =>
  [...session.service.clients].filter(({ wire }) => wire.isOpen);

/** Replicas and masters have links, which are no clients. */
function typeFilter(given: string): Filter {
  const type = given.toLowerCase();
  if (!['normal', 'pubsub', 'master', 'replica', 'slave'].includes(type))
    throw refusals.about(given, (shown) => `Unknown client type '${shown}'`);
  return (session) => type === (session.details().flags.includes('P') ? 'pubsub' : 'normal');
}

function listed(call: SessionCall): Session[] {
  const { args } = call;
  if (args.count === 2) return openSessions(call);
  if (args.count === 4 && args.is(2, 'type')) return openSessions(call).filter(typeFilter(args.text(3)));
  if (args.count === 3 || !args.is(2, 'id')) throw refusals.syntax;
  const byId = new Map(openSessions(call).map((session) => [session.id, session]));
  const chosen = new Set<Session>();
  for (let at = 3; at < args.count; at++) {
    const id = parseInt64(args.bytes(at));
    if (id === undefined) throw refusals.because('Invalid client ID');
    const session = byId.get(Number(id));
    if (session) chosen.add(session);
  }
  return [...chosen];
}

/** By the word that sets each, since the last of a kind wins. */
function killFilters({ args, session: self }: SessionCall): Filter[] {
  const filters: Record<string, Filter> = { skipme: (session) => session !== self };
  for (let at = 2; at < args.count; at += 2) {
    const value = args.text(at + 1);
    if (args.is(at, 'id')) {
      const id = Number(parseInt64(args.bytes(at + 1)) ?? 0);
      if (id < 1) throw refusals.because('client-id should be greater than 0');
      filters.id = (session) => session.id === id;
    } else if (args.is(at, 'maxage')) {
      const seconds = parseInt64(args.bytes(at + 1));
      if (seconds === undefined) throw refusals.because('maxage is not an integer or out of range');
      if (seconds < 1) throw refusals.because('maxage should be greater than 0');
      filters.maxage = (session) => ageOf(session) >= seconds;
    } else if (args.is(at, 'type')) filters.type = typeFilter(value);
    else if (args.is(at, 'addr')) filters.addr = (session) => addressOf(session) === value;
    else if (args.is(at, 'laddr')) filters.laddr = (session) => localAddressOf(session) === value;
    else if (args.is(at, 'user')) {
      if (value !== 'default') throw refusals.about(value, (user) => `No such user '${user}'`);
    } else if (args.is(at, 'skipme') && /^(yes|no)$/i.test(value)) {
      const skips = args.is(at + 1, 'yes');
      filters.skipme = (session) => !skips || session !== self;
    } else throw refusals.syntax;
  }
  return Object.values(filters);
}

function kill(call: SessionCall): void {
  const { args, reply, session: self } = call;
  // On a sentinel, the clients' password is not enough to cut others off from news of a failover.
  if (self.access !== 'admin') throw NEEDS_ADMIN;
  const isOldForm = args.count === 3;
  const filters = isOldForm ? [(session: Session) => addressOf(session) === args.text(2)] : killFilters(call);
  const chosen = openSessions(call).filter((session) => filters.every((filter) => filter(session)));
  if (isOldForm && chosen.length === 0) throw refusals.because('No such client');
  for (const session of chosen) {
    session.quitting = true;
    if (session !== self) session.wire.destroy();
  }
  if (isOldForm) reply.ok();
  else reply.integer(chosen.length);
}

export const clientListHandlers = {
  'client|info': ({ reply, session }: SessionCall): void => reply.verbatim(describe(session)),
  'client|list': (call: SessionCall): void => call.reply.verbatim(listed(call).map(describe).join('')),
  'client|kill': kill,
};

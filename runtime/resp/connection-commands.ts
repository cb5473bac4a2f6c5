// The commands that clients send when they connect, to a node or to a sentinel.

import type { Span } from '../../protocol/bytes.ts';
import type { Call, Handlers } from '../../protocol/commands/command-set.ts';
import type { CONNECTION_COMMANDS } from '../../protocol/commands/table.ts';
import { parseInt64 } from '../../protocol/integer.ts';
import { Refusal, refusals } from '../../protocol/resp/errors.ts';
import { REDIS_VERSION } from '../version.ts';
import { clientListHandlers } from './client-list.ts';
import { introspectionHandlers } from './introspection-commands.ts';
import type { Session } from './session.ts';

export interface SessionCall extends Call {
  readonly session: Session;
}

const MAX_LABEL_LENGTH = 1024;
const HELLO_NEEDS_AUTH = new Refusal(
  'NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time',
);

/** Labels appear in CLIENT LIST, whose fields are separated by spaces and lines. */
function checkedLabel(label: string, what: string): string {
  if (/[^!-~]/.test(label)) throw refusals.because(`${what} cannot contain spaces, newlines or special characters.`);
  if (label.length > MAX_LABEL_LENGTH) throw refusals.because(`${what} cannot be over ${MAX_LABEL_LENGTH} bytes.`);
  return label;
}

function authenticate(session: Session, user: string, password: Span): void {
  const access = user === 'default' ? session.service.accessWith(password) : 'none';
  if (access === 'none') throw refusals.wrongPassword;
  session.access = access;
}

function hello({ args, reply, session }: SessionCall): void {
  const protocol = args.count > 1 ? parseInt64(args.bytes(1)) : session.protocol;
  if (protocol === undefined) throw refusals.because('Protocol version is not an integer or out of range');
  if (protocol !== 2 && protocol !== 3) throw new Refusal('NOPROTO unsupported protocol version');
  let { name } = session;
  let authAt = 0;
  for (let at = 2; at < args.count; at++) {
    if (args.is(at, 'auth') && at + 2 < args.count) {
      authAt = at;
      at += 2;
    } else if (args.is(at, 'setname') && at + 1 < args.count) {
      name = checkedLabel(args.text(++at), 'Client names');
    } else {
      throw refusals.about(args.text(at), (option) => `Syntax error in HELLO option '${option}'`);
    }
  }
  if (authAt > 0) authenticate(session, args.text(authAt + 1), args.bytes(authAt + 2));
  if (session.access === 'none') throw HELLO_NEEDS_AUTH;
  session.name = name;
  session.protocol = reply.protocol = protocol;
  const { mode, role } = session.service.options.describe();
  reply.value({ server: 'redis', version: REDIS_VERSION, proto: protocol, id: session.id, mode, role, modules: [] });
}

export const connectionHandlers: Handlers<typeof CONNECTION_COMMANDS, SessionCall> = {
  ...introspectionHandlers,
  ...clientListHandlers,
  hello,

  ping({ args, reply, session }) {
    if (args.count > 2) throw refusals.arity('ping');
    if (session.isSubscribed) reply.value(['pong', args.count > 1 ? args.text(1) : '']);
    else if (args.count > 1) reply.bulk(args.bytes(1));
    else reply.status('PONG');
  },

  echo: ({ args, reply }) => reply.bulk(args.bytes(1)),

  auth({ args, reply, session }) {
    if (args.count > 3) throw refusals.syntax;
    const { password, token } = session.service.options;
    if (args.count === 2 && password === undefined && token === undefined) {
      throw refusals.because(
        'AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?',
      );
    }
    authenticate(session, args.count === 3 ? args.text(1) : 'default', args.bytes(args.count - 1));
    reply.ok();
  },

  quit({ reply, session }) {
    session.quitting = true;
    reply.ok();
  },

  reset({ reply, session }) {
    session.reset();
    reply.protocol = session.protocol;
    reply.status('RESET');
  },

  'client|id': ({ reply, session }) => reply.integer(session.id),
  'client|getname': ({ reply, session }) => reply.value(session.name || null),

  'client|setname'({ args, reply, session }) {
    session.name = checkedLabel(args.text(2), 'Client names');
    reply.ok();
  },

  'client|setinfo'({ args, reply, session }) {
    if (args.is(2, 'lib-name')) session.libraryName = checkedLabel(args.text(3), args.text(2));
    else if (args.is(2, 'lib-ver')) session.libraryVersion = checkedLabel(args.text(3), args.text(2));
    else throw refusals.about(args.text(2), (option) => `Unrecognized option '${option}'`);
    reply.ok();
  },
};

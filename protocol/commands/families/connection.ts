// The commands about a connection, and about the commands themselves.
import { type CommandFlag, row } from '../signature.ts';

const OPEN: CommandFlag[] = ['fast', 'no_auth', 'noscript', 'allow_busy'];

/** Nodes and sentinels both have these. */
export const CONNECTION_COMMANDS = {
  ping: row(-1, ['fast'], '[message]', 'Checks the connection.'),
  echo: row(2, ['fast'], 'message', 'Returns the message.'),
  hello: row(-1, OPEN, '[2|3 [AUTH user password] [SETNAME name]]', 'Chooses RESP2 or RESP3.'),
  auth: row(-2, OPEN, '[default] password', 'Authenticates the connection.'),
  quit: row(-1, OPEN, '', 'Closes the connection.'),
  reset: row(1, OPEN, '', 'Makes the connection like a new one.'),
  'client|id': row(2, ['noscript'], '', "Gives the connection's number."),
  'client|getname': row(2, ['noscript'], '', "Gives the connection's name."),
  'client|setname': row(3, ['noscript'], 'name', 'Names the connection.'),
  'client|setinfo': row(4, ['noscript'], 'LIB-NAME|LIB-VER value', "Records the client's library."),
  'client|info': row(2, ['noscript'], '', 'Describes this connection.'),
  'client|list': row(-2, ['admin', 'noscript'], '[TYPE NORMAL|PUBSUB] [ID id [id ...]]', 'Describes connections.'),
  'client|kill': row(
    -3,
    ['admin', 'noscript'],
    '[address] [ID id] [TYPE NORMAL|PUBSUB] [ADDR address] [LADDR address] [USER user] [MAXAGE seconds] [SKIPME YES|NO]',
    'Closes connections. On a sentinel it needs the admin token.',
  ),
  command: row(-1, [], '', 'Describes every command.'),
  'command|count': row(2, [], '', 'Counts the commands.'),
  'command|list': row(-2, [], '[FILTERBY MODULE|ACLCAT|PATTERN filter]', 'Names the commands.'),
  'command|info': row(-2, [], '[command ...]', 'Gives arity, flags and key positions.'),
  'command|docs': row(-2, [], '[command ...]', 'Gives summaries and arguments.'),
  'command|getkeys': row(-3, [], 'command [argument ...]', 'Picks the keys out of a command.'),
  'command|getkeysandflags': row(-3, [], 'command [argument ...]', 'Also says how each key is used.'),
};

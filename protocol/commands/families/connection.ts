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

// Scripts and functions.
import { type CommandFlag, row, type Signature } from '../signature.ts';

const running = (flag: CommandFlag, what: string, summary: string): Signature =>
  row(-3, [flag, 'noscript'], `${what} numkeys [key ...] [argument ...]`, summary, undefined, { countAt: 2 });

const PLAIN: CommandFlag[] = ['noscript'];
const WHILE_BUSY: CommandFlag[] = ['noscript', 'allow_busy'];
const DELETE: CommandFlag[] = ['write', 'noscript'];
const STORE: CommandFlag[] = ['write', 'denyoom', 'noscript'];
/** Libraries are data, so a reply that shows them waits as a read of keys does. */
const SHOW: CommandFlag[] = ['readonly', 'noscript'];

export const SCRIPT_COMMANDS = {
  eval: running('may_write', 'script', 'Runs a Lua script.'),
  evalsha: running('may_write', 'sha1', 'Runs a script that the node has.'),
  eval_ro: running('readonly', 'script', 'Runs a script that may only read.'),
  evalsha_ro: running('readonly', 'sha1', 'Runs a script that the node has, which may only read.'),
  'script|load': row(3, PLAIN, 'script', 'Keeps a script for EVALSHA, until a restart.'),
  'script|exists': row(-3, PLAIN, 'sha1 [sha1 ...]', 'Says which scripts the node has.'),
  'script|show': row(3, PLAIN, 'sha1', "Gives a script's source."),
  'script|flush': row(-2, PLAIN, '[ASYNC|SYNC]', 'Forgets every script.'),
  'script|kill': row(2, WHILE_BUSY, '', 'Stops a busy script that has not written.'),
  'script|debug': row(3, PLAIN, 'YES|SYNC|NO', 'Left out: there is no Lua debugger, so only NO is accepted.'),
};

export const FUNCTION_COMMANDS = {
  fcall: running('may_write', 'function', 'Runs a function.'),
  fcall_ro: running('readonly', 'function', 'Runs a function that has the flag no-writes.'),
  'function|load': row(-3, STORE, '[REPLACE] code', 'Stores a library of functions.'),
  'function|delete': row(3, DELETE, 'library', 'Deletes a library.'),
  'function|flush': row(-2, DELETE, '[ASYNC|SYNC]', 'Deletes every library.'),
  'function|list': row(-2, SHOW, '[LIBRARYNAME pattern] [WITHCODE]', 'Describes the libraries.'),
  'function|dump': row(2, SHOW, '', "Gives every library, in Redis's payload format."),
  'function|restore': row(-3, STORE, 'payload [FLUSH|APPEND|REPLACE]', 'Stores the libraries of a FUNCTION DUMP.'),
  'function|stats': row(2, WHILE_BUSY, '', 'Describes the running function, and counts the libraries.'),
  'function|kill': row(2, WHILE_BUSY, '', 'Stops a busy function that has not written.'),
};

export const SCRIPTING_COMMANDS = { ...SCRIPT_COMMANDS, ...FUNCTION_COMMANDS };

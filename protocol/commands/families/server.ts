// The commands about the node itself.
import { type CommandFlag, row } from '../signature.ts';
import { LEFT_OUT_COMMANDS } from './left-out.ts';

const ADMIN: CommandFlag[] = ['admin', 'noscript'];

export const SERVER_COMMANDS = {
  select: row(2, ['fast'], 'index', 'Chooses one of 16 databases; a sharded group has only 0.'),
  info: row(-1, [], '[section [section ...]]', 'Reports state and statistics.'),
  role: row(1, ['noscript', 'fast'], '', "Gives the node's role and offset."),
  time: row(1, ['fast'], '', "Gives the node's clock."),
  'config|get': row(-3, ADMIN, 'pattern [pattern ...]', 'Reads options.'),
  'config|set': row(
    -4,
    ADMIN,
    'option value [option value ...]',
    'Changes all of the options or none, until a restart.',
  ),
  'config|resetstat': row(2, ADMIN, '', "Starts INFO's statistics again from zero."),
  'client|pause': row(-3, ADMIN, 'milliseconds [WRITE|ALL]', "Holds clients' commands, or just their writes."),
  'client|unpause': row(2, ADMIN, '', 'Ends a pause.'),
  'client|unblock': row(-3, ADMIN, 'id [TIMEOUT|ERROR]', "Ends another connection's blocking command."),
  'client|reply': row(3, ['noscript'], 'ON|OFF|SKIP', "Turns this connection's replies on or off, or skips one."),
  'client|no-touch': row(3, ['noscript'], 'ON|OFF', "Keeps this connection's commands from counting as uses of keys."),
  'client|no-evict': row(3, ADMIN, 'ON|OFF', 'Marks the connection. No connection is ever evicted for memory.'),
  monitor: row(1, ADMIN, '', 'Streams the commands that the node runs.'),
  'slowlog|get': row(-2, ['admin'], '[count]', 'Gives the latest slow commands.'),
  'slowlog|len': row(2, ['admin'], '', 'Counts the entries of the slow log.'),
  'slowlog|reset': row(2, ['admin'], '', 'Empties the slow log.'),
  'latency|latest': row(2, ADMIN, '', 'Gives the latest and the longest delay of each kind.'),
  'latency|history': row(3, ADMIN, 'event', 'Gives the delays of one kind.'),
  'latency|graph': row(3, ADMIN, 'event', 'Draws the delays of one kind.'),
  'latency|doctor': row(2, ADMIN, '', 'Sums up the delays, with advice.'),
  'latency|reset': row(-2, ADMIN, '[event [event ...]]', 'Forgets delays.'),
  'latency|histogram': row(-2, ADMIN, '[command [command ...]]', "Gives the spread of each command's times."),
  save: row(1, [...ADMIN, 'no_multi'], '', 'Writes a snapshot while all clients wait.'),
  bgsave: row(-1, ADMIN, '[SCHEDULE]', 'Writes a snapshot in the background.'),
  bgrewriteaof: row(1, ADMIN, '', 'Replaces the log so far with a snapshot.'),
  lastsave: row(1, ['fast'], '', 'Gives the time of the last snapshot.'),
  shutdown: row(
    -1,
    [...ADMIN, 'no_multi', 'allow_busy'],
    '[NOSAVE|SAVE] [NOW] [FORCE] [ABORT]',
    'Stops the node as SIGTERM does. A master first hands over, unless NOW is given.',
  ),
  'acl|whoami': row(2, ['noscript'], '', 'Names the only user, `default`.'),
  'module|list': row(2, ADMIN, '', 'Gives an empty list, as there are no modules.'),
  replicaof: row(3, ADMIN, 'host port', 'Refused: sentinels assign the roles.'),
  slaveof: row(3, ADMIN, 'host port', 'The old name of REPLICAOF.'),
  ...LEFT_OUT_COMMANDS,
};

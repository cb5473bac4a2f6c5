// The commands about the node itself.
import { row } from '../signature.ts';

export const SERVER_COMMANDS = {
  select: row(2, ['fast'], 'index', 'Chooses one of 16 databases; a sharded group has only 0.'),
  info: row(-1, [], '[section ...]', 'Reports state and statistics.'),
  role: row(1, ['fast'], '', "Gives the node's role and offset."),
  time: row(1, ['fast'], '', "Gives the node's clock."),
  'config|get': row(-3, ['admin'], 'pattern [pattern ...]', 'Reads options.'),
  'config|set': row(-4, ['admin', 'noscript'], 'option value [option value ...]', 'Changes options.'),
  save: row(1, ['admin', 'noscript', 'no_multi'], '', 'Writes a snapshot while all clients wait.'),
  bgsave: row(-1, ['admin'], '[SCHEDULE]', 'Writes a snapshot in the background.'),
  bgrewriteaof: row(1, ['admin'], '', 'Replaces the log so far with a snapshot.'),
  lastsave: row(1, ['fast'], '', 'Gives the time of the last snapshot.'),
  replicaof: row(3, ['admin'], 'host port', 'Refused: sentinels assign the roles.'),
  slaveof: row(3, ['admin'], 'host port', 'The old name of REPLICAOF.'),
};

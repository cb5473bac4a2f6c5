// The commands that make a transaction.
import { ALL_KEYS, type CommandFlag, row } from '../signature.ts';

const CONTROL: CommandFlag[] = ['noscript', 'fast', 'allow_busy'];

export const TRANSACTION_COMMANDS = {
  multi: row(1, CONTROL, '', 'Starts queueing commands.'),
  exec: row(1, ['noscript'], '', 'Runs the queued commands as one.'),
  discard: row(1, CONTROL, '', 'Drops the queued commands.'),
  watch: row(-2, CONTROL, 'key [key ...]', 'Makes the next EXEC fail if one of the keys changes.', ALL_KEYS),
  unwatch: row(1, CONTROL, '', 'Undoes WATCH.'),
};

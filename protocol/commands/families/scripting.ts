// Scripts and functions.
import { row } from '../signature.ts';

export const SCRIPTING_COMMANDS = {
  'function|flush': row(-2, ['write', 'noscript'], '[ASYNC|SYNC]', 'Deletes every library.'),
};

// Values in Redis's serialized form.
import { GROW, ONE_KEY, READ, row } from '../signature.ts';

export const PAYLOAD_COMMANDS = {
  dump: row(2, READ, 'key', "Gives a value in Redis's format.", ONE_KEY),
  restore: row(
    -4,
    GROW,
    'key ttl payload [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]',
    'Creates a key from what DUMP gave.',
    ONE_KEY,
  ),
};

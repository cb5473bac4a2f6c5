// The commands on keys of any type, their deadlines, and whole databases.
import { ALL_KEYS, GROW, ONE_KEY, READ, READ_FAST, row, TWO_KEYS, WRITE, WRITE_FAST } from '../signature.ts';

export const KEY_COMMANDS = {
  del: row(-2, WRITE, 'key [key ...]', 'Deletes keys.', ALL_KEYS),
  unlink: row(-2, WRITE_FAST, 'key [key ...]', 'The same as DEL.', ALL_KEYS),
  exists: row(-2, READ_FAST, 'key [key ...]', 'Counts the keys that exist.', ALL_KEYS),
  touch: row(-2, READ_FAST, 'key [key ...]', 'Counts the keys that exist, and marks them as used.', ALL_KEYS),
  type: row(2, READ_FAST, 'key', 'Gives the type of a value.', ONE_KEY),
  rename: row(3, WRITE, 'key newkey', 'Renames a key.', TWO_KEYS),
  renamenx: row(3, WRITE_FAST, 'key newkey', 'Renames a key if the new name is free.', TWO_KEYS),
  copy: row(-3, GROW, 'source destination [DB index] [REPLACE]', 'Copies a key.', TWO_KEYS),
  move: row(3, WRITE_FAST, 'key index', 'Moves a key to another database.', ONE_KEY),
  keys: row(2, READ, 'pattern', 'Lists all the keys that match.'),
  scan: row(-2, READ, 'cursor [MATCH pattern] [COUNT count] [TYPE type]', 'Lists keys a few at a time.'),
  randomkey: row(1, READ, '', 'Gives some key.'),
  dbsize: row(1, READ_FAST, '', 'Counts the keys of the database.'),
  flushdb: row(-1, WRITE, '[ASYNC|SYNC]', 'Empties the database.'),
  flushall: row(-1, WRITE, '[ASYNC|SYNC]', 'Empties every database.'),
  swapdb: row(3, WRITE_FAST, 'index index', 'Swaps two databases.'),
};

export const EXPIRY_COMMANDS = {
  expire: row(-3, WRITE_FAST, 'key seconds [NX|XX|GT|LT]', 'Sets a lifetime in seconds.', ONE_KEY),
  pexpire: row(-3, WRITE_FAST, 'key milliseconds [NX|XX|GT|LT]', 'Sets a lifetime in milliseconds.', ONE_KEY),
  expireat: row(-3, WRITE_FAST, 'key unix-seconds [NX|XX|GT|LT]', 'Sets a deadline in seconds.', ONE_KEY),
  pexpireat: row(-3, WRITE_FAST, 'key unix-milliseconds [NX|XX|GT|LT]', 'Sets a deadline in milliseconds.', ONE_KEY),
  persist: row(2, WRITE_FAST, 'key', 'Removes a deadline.', ONE_KEY),
  ttl: row(2, READ_FAST, 'key', 'Gives the seconds left.', ONE_KEY),
  pttl: row(2, READ_FAST, 'key', 'Gives the milliseconds left.', ONE_KEY),
  expiretime: row(2, READ_FAST, 'key', 'Gives the deadline in seconds.', ONE_KEY),
  pexpiretime: row(2, READ_FAST, 'key', 'Gives the deadline in milliseconds.', ONE_KEY),
};

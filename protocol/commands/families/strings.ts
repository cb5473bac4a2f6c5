// The string commands.
import {
  ALL_KEYS,
  GROW,
  GROW_FAST,
  KEY_VALUE_PAIRS,
  ONE_KEY,
  READ,
  READ_FAST,
  row,
  TWO_KEYS,
  WRITE_FAST,
} from '../signature.ts';

const EXPIRY = 'EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds';

export const STRING_COMMANDS = {
  get: row(2, READ_FAST, 'key', 'Reads a value.', ONE_KEY),
  set: row(-3, GROW, `key value [NX|XX|IFEQ expected] [GET] [${EXPIRY}|KEEPTTL]`, 'Writes a value.', ONE_KEY),
  setnx: row(3, GROW_FAST, 'key value', 'Writes a value if the key is missing.', ONE_KEY),
  setex: row(4, GROW, 'key seconds value', 'Writes a value with a lifetime in seconds.', ONE_KEY),
  psetex: row(4, GROW, 'key milliseconds value', 'Writes a value with a lifetime in milliseconds.', ONE_KEY),
  getset: row(3, GROW_FAST, 'key value', 'Writes a value and returns the old one.', ONE_KEY),
  getdel: row(2, WRITE_FAST, 'key', 'Reads a value and deletes its key.', ONE_KEY),
  delifeq: row(3, WRITE_FAST, 'key expected', 'Deletes a key if it has this value.', ONE_KEY),
  getex: row(-2, WRITE_FAST, `key [${EXPIRY}|PERSIST]`, 'Reads a value and changes its deadline.', ONE_KEY),
  mget: row(-2, READ_FAST, 'key [key ...]', 'Reads several values.', ALL_KEYS),
  mset: row(-3, GROW, 'key value [key value ...]', 'Writes several values at once.', KEY_VALUE_PAIRS),
  msetnx: row(-3, GROW, 'key value [key value ...]', 'Writes several values if no key exists.', KEY_VALUE_PAIRS),
  append: row(3, GROW_FAST, 'key value', 'Adds bytes to the end of a value.', ONE_KEY),
  strlen: row(2, READ_FAST, 'key', 'Gives the length of a value.', ONE_KEY),
  getrange: row(4, READ, 'key start end', 'Reads part of a value.', ONE_KEY),
  substr: row(4, READ, 'key start end', 'The old name of GETRANGE.', ONE_KEY),
  setrange: row(4, GROW, 'key offset value', 'Overwrites part of a value.', ONE_KEY),
  incr: row(2, GROW_FAST, 'key', 'Adds one to an integer.', ONE_KEY),
  decr: row(2, GROW_FAST, 'key', 'Takes one from an integer.', ONE_KEY),
  incrby: row(3, GROW_FAST, 'key amount', 'Adds to an integer.', ONE_KEY),
  decrby: row(3, GROW_FAST, 'key amount', 'Takes from an integer.', ONE_KEY),
  incrbyfloat: row(3, GROW_FAST, 'key amount', 'Adds to a decimal number.', ONE_KEY),
  lcs: row(-3, READ, 'key key [LEN] [IDX] [MINMATCHLEN n] [WITHMATCHLEN]', 'Finds what two values share.', TWO_KEYS),
};

// The hash commands.
import { GROW_FAST, ONE_KEY, READ, READ_FAST, row, WRITE_FAST } from '../signature.ts';

const FIELDS = 'FIELDS numfields field [field ...]';
const EXPIRY = 'EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds';

const setter = (time: string, summary: string) =>
  row(-6, WRITE_FAST, `key ${time} [NX|XX|GT|LT] ${FIELDS}`, summary, ONE_KEY);
const getter = (summary: string) => row(-5, READ_FAST, `key ${FIELDS}`, summary, ONE_KEY);

/** Newer than Redis 7.2. */
export const FIELD_EXPIRY_COMMANDS = {
  hexpire: setter('seconds', 'Gives fields a lifetime in seconds.'),
  hpexpire: setter('milliseconds', 'Gives fields a lifetime in milliseconds.'),
  hexpireat: setter('unix-seconds', 'Gives fields a deadline in seconds.'),
  hpexpireat: setter('unix-milliseconds', 'Gives fields a deadline in milliseconds.'),
  hpersist: row(-5, WRITE_FAST, `key ${FIELDS}`, 'Removes the deadlines of fields.', ONE_KEY),
  httl: getter('Gives the seconds that fields have left.'),
  hpttl: getter('Gives the milliseconds that fields have left.'),
  hexpiretime: getter('Gives the deadlines of fields in seconds.'),
  hpexpiretime: getter('Gives the deadlines of fields in milliseconds.'),
  hgetdel: row(-5, WRITE_FAST, `key ${FIELDS}`, 'Reads fields and deletes them.', ONE_KEY),
  hgetex: row(
    -5,
    WRITE_FAST,
    `key [${EXPIRY}|PERSIST] ${FIELDS}`,
    'Reads fields and changes their deadlines.',
    ONE_KEY,
  ),
  hsetex: row(
    -6,
    GROW_FAST,
    `key [NX|XX] [FNX|FXX] [${EXPIRY}|KEEPTTL] FIELDS numfields field value [field value ...]`,
    'Writes fields and their deadlines.',
    ONE_KEY,
  ),
};

export const HASH_COMMANDS = {
  hset: row(-4, GROW_FAST, 'key field value [field value ...]', 'Writes fields, and counts the new ones.', ONE_KEY),
  hmset: row(-4, GROW_FAST, 'key field value [field value ...]', 'Writes fields.', ONE_KEY),
  hsetnx: row(4, GROW_FAST, 'key field value', 'Writes a field if it is missing.', ONE_KEY),
  hget: row(3, READ_FAST, 'key field', 'Reads a field.', ONE_KEY),
  hmget: row(-3, READ_FAST, 'key field [field ...]', 'Reads several fields.', ONE_KEY),
  hgetall: row(2, READ, 'key', 'Reads all fields and values.', ONE_KEY),
  hkeys: row(2, READ, 'key', 'Lists the fields.', ONE_KEY),
  hvals: row(2, READ, 'key', 'Lists the values.', ONE_KEY),
  hdel: row(-3, WRITE_FAST, 'key field [field ...]', 'Deletes fields.', ONE_KEY),
  hlen: row(2, READ_FAST, 'key', 'Counts the fields.', ONE_KEY),
  hexists: row(3, READ_FAST, 'key field', 'Tells whether a field exists.', ONE_KEY),
  hstrlen: row(3, READ_FAST, 'key field', "Gives the length of a field's value.", ONE_KEY),
  hincrby: row(4, GROW_FAST, 'key field amount', 'Adds to an integer field.', ONE_KEY),
  hincrbyfloat: row(4, GROW_FAST, 'key field amount', 'Adds to a decimal field.', ONE_KEY),
  hrandfield: row(-2, READ, 'key [count [WITHVALUES]]', 'Picks fields at random.', ONE_KEY),
  hscan: row(-3, READ, 'key cursor [MATCH pattern] [COUNT count] [NOVALUES]', 'Lists fields a few at a time.', ONE_KEY),
  ...FIELD_EXPIRY_COMMANDS,
};

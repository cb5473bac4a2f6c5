// The hash commands.
import { GROW_FAST, ONE_KEY, READ, READ_FAST, row, WRITE_FAST } from '../signature.ts';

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
};

// The set commands.
import { ALL_KEYS, GROW, GROW_FAST, ONE_KEY, READ, READ_FAST, row, TWO_KEYS, WRITE_FAST } from '../signature.ts';

export const SET_COMMANDS = {
  sadd: row(-3, GROW_FAST, 'key member [member ...]', 'Adds members.', ONE_KEY),
  srem: row(-3, WRITE_FAST, 'key member [member ...]', 'Removes members.', ONE_KEY),
  smove: row(4, WRITE_FAST, 'source destination member', 'Moves a member to another set.', TWO_KEYS),
  spop: row(-2, WRITE_FAST, 'key [count]', 'Removes members at random.', ONE_KEY),
  scard: row(2, READ_FAST, 'key', 'Counts the members.', ONE_KEY),
  sismember: row(3, READ_FAST, 'key member', 'Tells whether a member is there.', ONE_KEY),
  smismember: row(-3, READ_FAST, 'key member [member ...]', 'Tells which members are there.', ONE_KEY),
  smembers: row(2, READ, 'key', 'Lists the members.', ONE_KEY),
  srandmember: row(-2, READ, 'key [count]', 'Picks members at random.', ONE_KEY),
  sscan: row(-3, READ, 'key cursor [MATCH pattern] [COUNT count]', 'Lists members a few at a time.', ONE_KEY),
  sunion: row(-2, READ, 'key [key ...]', 'Lists the members of any of the sets.', ALL_KEYS),
  sinter: row(-2, READ, 'key [key ...]', 'Lists the members that all the sets have.', ALL_KEYS),
  sdiff: row(-2, READ, 'key [key ...]', 'Lists the members that only the first set has.', ALL_KEYS),
  sunionstore: row(-3, GROW, 'destination key [key ...]', 'Stores what SUNION would list.', ALL_KEYS),
  sinterstore: row(-3, GROW, 'destination key [key ...]', 'Stores what SINTER would list.', ALL_KEYS),
  sdiffstore: row(-3, GROW, 'destination key [key ...]', 'Stores what SDIFF would list.', ALL_KEYS),
  sintercard: row(-3, READ, 'numkeys key [key ...] [LIMIT limit]', 'Counts what SINTER would list.', undefined, {
    countAt: 1,
  }),
};

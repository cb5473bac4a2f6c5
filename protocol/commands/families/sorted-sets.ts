// Sorted sets.
import {
  type CommandFlag,
  GROW,
  GROW_FAST,
  type KeyPositions,
  ONE_KEY,
  READ,
  READ_FAST,
  row,
  TWO_KEYS,
  WRITE,
  WRITE_FAST,
} from '../signature.ts';

const BLOCKING_FAST: readonly CommandFlag[] = ['write', 'blocking', 'fast'];
const KEYS_BEFORE_TIMEOUT: KeyPositions = [1, -2, 1];
const LIMIT = '[LIMIT offset count]';
const RANGE = `start stop [BYSCORE|BYLEX] [REV] ${LIMIT}`;
const KEYS = 'numkeys key [key ...]';
const WEIGHED_KEYS = `${KEYS} [WEIGHTS weight [weight ...]] [AGGREGATE SUM|AGGREGATE MIN|AGGREGATE MAX]`;
const POP = `${KEYS} [MIN|MAX] [COUNT count]`;

const combining = (syntax: string, summary: string) => row(-3, READ, syntax, summary, undefined, { countAt: 1 });
const storing = (syntax: string, summary: string) =>
  row(-4, GROW, `destination ${syntax}`, summary, ONE_KEY, { countAt: 2 });

export const SORTED_SET_COMMANDS = {
  zadd: row(
    -4,
    GROW_FAST,
    'key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]',
    'Adds members, or changes their scores.',
    ONE_KEY,
  ),
  zincrby: row(4, GROW_FAST, 'key score member', "Adds to a member's score.", ONE_KEY),
  zrem: row(-3, WRITE_FAST, 'key member [member ...]', 'Removes members.', ONE_KEY),
  zcard: row(2, READ_FAST, 'key', 'Counts the members.', ONE_KEY),
  zscore: row(3, READ_FAST, 'key member', "Gives a member's score.", ONE_KEY),
  zmscore: row(-3, READ_FAST, 'key member [member ...]', 'Gives several scores.', ONE_KEY),
  zrank: row(-3, READ_FAST, 'key member [WITHSCORE]', "Gives a member's place from the lowest.", ONE_KEY),
  zrevrank: row(-3, READ_FAST, 'key member [WITHSCORE]', "Gives a member's place from the highest.", ONE_KEY),
  zrandmember: row(-2, READ, 'key [count [WITHSCORES]]', 'Picks members at random.', ONE_KEY),
  zscan: row(-3, READ, 'key cursor [MATCH pattern] [COUNT count] [NOSCORES]', 'Walks the members.', ONE_KEY),

  zrange: row(-4, READ, `key ${RANGE} [WITHSCORES]`, 'Reads a range of ranks, scores or members.', ONE_KEY),
  zrangestore: row(-5, GROW, `destination source ${RANGE}`, 'Stores a range.', TWO_KEYS),
  zrevrange: row(-4, READ, 'key start stop [WITHSCORES]', 'Reads a range of ranks from the highest.', ONE_KEY),
  zrangebyscore: row(-4, READ, `key min max [WITHSCORES] ${LIMIT}`, 'Reads a range of scores.', ONE_KEY),
  zrevrangebyscore: row(-4, READ, `key max min [WITHSCORES] ${LIMIT}`, 'Reads a range of scores backwards.', ONE_KEY),
  zrangebylex: row(-4, READ, `key min max ${LIMIT}`, 'Reads a range of members that share a score.', ONE_KEY),
  zrevrangebylex: row(-4, READ, `key max min ${LIMIT}`, 'Reads a range of members backwards.', ONE_KEY),
  zcount: row(4, READ_FAST, 'key min max', 'Counts a range of scores.', ONE_KEY),
  zlexcount: row(4, READ_FAST, 'key min max', 'Counts a range of members that share a score.', ONE_KEY),
  zremrangebyrank: row(4, WRITE, 'key start stop', 'Removes a range of ranks.', ONE_KEY),
  zremrangebyscore: row(4, WRITE, 'key min max', 'Removes a range of scores.', ONE_KEY),
  zremrangebylex: row(4, WRITE, 'key min max', 'Removes a range of members that share a score.', ONE_KEY),

  zpopmin: row(-2, WRITE_FAST, 'key [count]', 'Takes the lowest members.', ONE_KEY),
  zpopmax: row(-2, WRITE_FAST, 'key [count]', 'Takes the highest members.', ONE_KEY),
  bzpopmin: row(
    -3,
    BLOCKING_FAST,
    'key [key ...] timeout',
    'Takes the lowest member, or waits for one.',
    KEYS_BEFORE_TIMEOUT,
  ),
  bzpopmax: row(
    -3,
    BLOCKING_FAST,
    'key [key ...] timeout',
    'Takes the highest member, or waits for one.',
    KEYS_BEFORE_TIMEOUT,
  ),
  zmpop: row(-4, WRITE, POP, 'Takes members from the first set that has any.', undefined, { countAt: 1 }),
  bzmpop: row(-5, ['write', 'blocking'], `timeout ${POP}`, 'As ZMPOP, but waits for members.', undefined, {
    countAt: 2,
  }),

  zunion: combining(`${WEIGHED_KEYS} [WITHSCORES]`, 'Gives the members of any of the sets.'),
  zinter: combining(`${WEIGHED_KEYS} [WITHSCORES]`, 'Gives the members that all the sets have.'),
  zdiff: combining(`${KEYS} [WITHSCORES]`, 'Gives the members that only the first set has.'),
  zintercard: combining(`${KEYS} [LIMIT limit]`, 'Counts the members that all the sets have.'),
  zunionstore: storing(WEIGHED_KEYS, 'Stores a union.'),
  zinterstore: storing(WEIGHED_KEYS, 'Stores an intersection.'),
  zdiffstore: storing(KEYS, 'Stores a difference.'),
};

// The list commands.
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

const WAIT_TO_POP: readonly CommandFlag[] = ['write', 'blocking'];
const WAIT_TO_MOVE: readonly CommandFlag[] = ['write', 'denyoom', 'blocking'];
const ALL_BUT_LAST: KeyPositions = [1, -2, 1];
const PUSH = 'key element [element ...]';
const MOVE = 'source destination LEFT|RIGHT LEFT|RIGHT';
const MULTI_POP = 'numkeys key [key ...] LEFT|RIGHT [COUNT count]';

export const LIST_COMMANDS = {
  lpush: row(-3, GROW_FAST, PUSH, 'Adds elements at the head.', ONE_KEY),
  rpush: row(-3, GROW_FAST, PUSH, 'Adds elements at the tail.', ONE_KEY),
  lpushx: row(-3, GROW_FAST, PUSH, 'Adds elements at the head, if the list exists.', ONE_KEY),
  rpushx: row(-3, GROW_FAST, PUSH, 'Adds elements at the tail, if the list exists.', ONE_KEY),
  lpop: row(-2, WRITE_FAST, 'key [count]', 'Takes elements from the head.', ONE_KEY),
  rpop: row(-2, WRITE_FAST, 'key [count]', 'Takes elements from the tail.', ONE_KEY),
  lmpop: row(-4, WRITE, MULTI_POP, 'Takes elements from the first list that has any.', undefined, { countAt: 1 }),
  lmove: row(5, GROW, MOVE, 'Moves an element from an end of one list to an end of another.', TWO_KEYS),
  rpoplpush: row(3, GROW, 'source destination', 'The same as LMOVE with RIGHT LEFT.', TWO_KEYS),
  blpop: row(-3, WAIT_TO_POP, 'key [key ...] timeout', 'Takes the head of a list, or waits for one.', ALL_BUT_LAST),
  brpop: row(-3, WAIT_TO_POP, 'key [key ...] timeout', 'Takes the tail of a list, or waits for one.', ALL_BUT_LAST),
  blmpop: row(-5, WAIT_TO_POP, `timeout ${MULTI_POP}`, 'As LMPOP, but waits.', undefined, { countAt: 2 }),
  blmove: row(6, WAIT_TO_MOVE, `${MOVE} timeout`, 'As LMOVE, but waits.', TWO_KEYS),
  brpoplpush: row(4, WAIT_TO_MOVE, 'source destination timeout', 'As RPOPLPUSH, but waits.', TWO_KEYS),
  llen: row(2, READ_FAST, 'key', 'Counts the elements.', ONE_KEY),
  lindex: row(3, READ, 'key index', 'Reads an element by its index.', ONE_KEY),
  lrange: row(4, READ, 'key start stop', 'Reads a range of elements.', ONE_KEY),
  lpos: row(-3, READ, 'key element [RANK rank] [COUNT count] [MAXLEN length]', 'Finds equal elements.', ONE_KEY),
  lset: row(4, GROW, 'key index element', 'Replaces an element by its index.', ONE_KEY),
  linsert: row(5, GROW, 'key BEFORE|AFTER pivot element', 'Adds an element beside another.', ONE_KEY),
  lrem: row(4, WRITE, 'key count element', 'Removes equal elements.', ONE_KEY),
  ltrim: row(4, WRITE, 'key start stop', 'Keeps only a range of elements.', ONE_KEY),
};

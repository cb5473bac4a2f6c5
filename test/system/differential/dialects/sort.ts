// SORT, over each type that it takes, with weights in strings and in hashes.
import * as table from '../../../../protocol/commands/table.ts';
import { itemsOf } from '../../../node/raw-connection.ts';
import { type Dialect, LARGE, mostly, NOT_INTEGERS, SMALL, type Speller, words } from '../dialect.ts';

/** Only digits and small letters, which every locale puts in the same order. */
const ELEMENTS = words('1 2 3 10 20 007 1e1 0x10 inf');
const PATTERNS = words('w* w* h*->f h*->g h*-> h* # nosort none* * w*->f');
const element: Speller = (dice) => (dice.oneIn(40) ? dice.pick(['', 'word']) : dice.pick(ELEMENTS));
const number: Speller = (dice) => mostly(dice, SMALL, [...LARGE, ...NOT_INTEGERS]);
const has = (command: string[], option: string): boolean => command.some((word) => word.toLowerCase() === option);
const skipsSorting = (command: string[]): boolean =>
  command.some((word, at) => /^by$/i.test(word) && !command[at + 1]?.includes('*'));

export const sorting: Dialect = {
  commands: {
    ...table.SORT_COMMANDS,
    rpush: table.LIST_COMMANDS.rpush,
    sadd: table.SET_COMMANDS.sadd,
    zadd: table.SORTED_SET_COMMANDS.zadd,
    hset: table.HASH_COMMANDS.hset,
    getset: table.STRING_COMMANDS.getset,
    del: table.KEY_COMMANDS.del,
  },
  fillers: ['sort'],
  rounds: 80,
  syntax: {
    rpush: 'list element element',
    sadd: 'set element element',
    zadd: 'zset offset element',
    hset: 'hash field element',
    getset: 'weight element',
    del: 'rarely',
  },
  vocabulary: {
    element,
    offset: number,
    count: number,
    key: (dice) => mostly(dice, words('list set zset'), words('stored none w1 h1')),
    list: () => 'list',
    set: () => 'set',
    zset: () => 'zset',
    hash: (dice) => `h${dice.pick(ELEMENTS)}`,
    weight: (dice) => `w${dice.pick(ELEMENTS)}`,
    field: (dice) => dice.pick(['f', 'g']),
    rarely: (dice) => mostly(dice, words('w1 w2 h3 stored'), words('list set zset')),
    pattern: (dice) => dice.pick(PATTERNS),
    destination: (dice) => mostly(dice, ['stored'], ['w1']),
  },

  adjust(command) {
    if (!has(command, 'by') || skipsSorting(command)) return [command];
    // Redis looks up a sorted set's weights in an order of chance, which shows in its keymiss events.
    if (command[1] === 'zset') return [];
    // Nothing settles the order of elements whose weights are equal texts.
    return has(command, 'alpha') && (command[1] !== 'list' || has(command, 'limit')) ? [] : [command];
  },

  agree: (command, ours, theirs) =>
    command[1] === 'set' && ours[0] === '*' && skipsSorting(command) && itemsOf(ours).length === itemsOf(theirs).length,
};

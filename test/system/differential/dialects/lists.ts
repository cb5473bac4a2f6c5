// Lists, packed and as deques, and the string and key commands as they meet them.
import { KEY_COMMANDS, LIST_COMMANDS, STRING_COMMANDS } from '../../../../protocol/commands/table.ts';
import {
  type Dialect,
  inTransaction,
  KEYS,
  LARGE,
  mostly,
  NOT_INTEGERS,
  SMALL,
  type Speller,
  words,
} from '../dialect.ts';

const { mget, lcs, getdel, append, incr, strlen } = STRING_COMMANDS;
const { rename, copy, type } = KEY_COMMANDS;
const ELEMENTS = ['', 'x\0\xff', 'm'.repeat(130), ...words('a b c 7')];
const element: Speller = (dice) => (dice.oneIn(100) ? 'long'.repeat(2500) : dice.pick(ELEMENTS));
const number: Speller = (dice) => mostly(dice, SMALL, [...LARGE, ...NOT_INTEGERS]);

export const lists: Dialect = {
  commands: { ...LIST_COMMANDS, mget, lcs, getdel, append, incr, strlen, rename, copy, type },
  fillers: ['lpush', 'rpush'],
  rounds: 100,
  syntax: {
    lmpop: 'counted-keys end [COUNT count]',
    blmpop: 'timeout counted-keys end [COUNT count]',
    lmove: 'source destination end end',
    blmove: 'source destination end end timeout',
    linsert: 'key side pivot element',
    copy: 'source destination [REPLACE]',
  },
  vocabulary: {
    element,
    end: (dice) => dice.pick(words('LEFT left RIGHT right')),
    side: (dice) => dice.pick(words('BEFORE before AFTER after')),
    pivot: element,
    index: number,
    stop: number,
    count: number,
    rank: number,
    length: number,
    timeout: (dice) => mostly(dice, words('0 1 0.5 1e2'), ['', ...words('-1 -0.0001 soon inf nan 1e17 0x10')]),
    'counted-keys': (dice) => {
      const keys = Array.from({ length: 1 + dice.below(3) }, () => dice.pick(KEYS));
      return [mostly(dice, [`${keys.length}`], words('0 -1 1 2 9 many 4294967296')), ...keys];
    },
  },

  adjust(command) {
    // Redis cuts LSET's index to 32 bits, and so overwrites an element where Picket refuses.
    if (/^lset$/i.test(command[0]) && Math.abs(Number(command[2])) >= 2 ** 31) return [];
    return /^b/i.test(command[0]) ? inTransaction(command) : [command];
  },
};

export const bigLists: Dialect = { ...lists, settings: { 'list-max-listpack-size': 2 } };

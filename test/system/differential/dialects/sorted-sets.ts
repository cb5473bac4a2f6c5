// Sorted sets and places, packed and big.
import { GEO_COMMANDS, SORTED_SET_COMMANDS } from '../../../../protocol/commands/table.ts';
import type { Dice } from '../../../engine/dice.ts';
import { itemsOf } from '../../../node/raw-connection.ts';
import { type Dialect, FLOATS, inTransaction, KEYS, LARGE, mostly, NOT_INTEGERS, SMALL, words } from '../dialect.ts';

const BIG = { 'zset-max-listpack-entries': 3, 'zset-max-listpack-value': 8 };
const MEMBERS = ['', 'a\0', '\xff', 'long'.repeat(40), ...words('a b c d e f g aa ab 1 10 -1')];
const SCORES = [...FLOATS, ...words('7368331685289985 1e23 200 -40000 1e-7 123456.789 +inf -0')];
const ODD_BOUNDS = ['', ' 1', '1 ', ...words('( (nan (( [1 - +')];
/** Ranges of members mean something only where all scores are equal, so they have keys of their own. */
const LEX_KEYS = words('lex:1 lex:2');

const integer = (dice: Dice): string => mostly(dice, SMALL, [...LARGE, ...NOT_INTEGERS]);
const score = (dice: Dice): string => dice.pick(dice.oneIn(3) ? SCORES : SMALL);
const keys = (dice: Dice): string[] => Array.from({ length: 1 + dice.below(3) }, () => dice.pick(KEYS));

function lexBound(dice: Dice): string {
  return dice.oneIn(3)
    ? mostly(dice, words('- +'), ['', ...words('a ++ -a')])
    : dice.pick(words('( [')) + dice.pick(MEMBERS);
}

function bound(dice: Dice, command: string): string {
  if (command.includes('lex')) return lexBound(dice);
  return dice.oneIn(12) ? dice.pick(ODD_BOUNDS) : dice.pick(['', '', '(']) + score(dice);
}

const RANGE = '[REV] [LIMIT offset count]';
const ranges = (head: string, tail: string): string =>
  [`start stop ${RANGE}`, `start stop [REV]`, `min max BYSCORE ${RANGE}`, `lex lex BYLEX ${RANGE}`]
    .map((range) => `${head} ${range} ${tail}`)
    .join('|');

const syntax = Object.fromEntries(
  Object.entries(SORTED_SET_COMMANDS).map(([name, row]) => [
    name,
    row.syntax.replace('numkeys key [key ...]', 'keys').replace('[MIN|MAX]', 'side').replace(' [NOSCORES]', ''),
  ]),
);

const pairsOf = (reply: string): string[] =>
  itemsOf(reply).flatMap((item, at, items) => (at % 2 ? [] : [item + items[at + 1]]));

export const sortedSets: Dialect = {
  commands: SORTED_SET_COMMANDS,
  fillers: ['zadd'],
  rounds: 100,
  syntax: { ...syntax, zrange: ranges('key', '[WITHSCORES]'), zrangestore: ranges('destination source', '') },
  vocabulary: {
    member: (dice) => dice.pick(MEMBERS),
    score,
    weight: score,
    min: bound,
    max: bound,
    lex: lexBound,
    start: integer,
    stop: integer,
    offset: integer,
    limit: integer,
    count: (dice, command) => (command === 'zrandmember' ? mostly(dice, SMALL, NOT_INTEGERS) : integer(dice)),
    side: (dice) => dice.pick(words('MIN max')),
    timeout: (dice) => mostly(dice, words('0 0.001 1'), words('-1 soon 1e100')),
    keys: (dice) => {
      const drawn = keys(dice);
      return [`${drawn.length}`, ...drawn];
    },
  },

  adjust(command, dice) {
    const name = command[0].toLowerCase();
    if (name.startsWith('bz')) return inTransaction(command);
    if (name === 'zadd' && dice.oneIn(10)) return [['SADD', dice.pick(KEYS), dice.pick(MEMBERS), dice.pick(MEMBERS)]];
    if (name === 'zadd' && dice.oneIn(10)) return [['DEL', dice.pick(KEYS)]];
    if (name === 'zadd' && dice.oneIn(3))
      return [
        ['ZADD', dice.pick(KEYS), ...MEMBERS.flatMap((member) => (dice.oneIn(3) ? [dice.pick(SMALL), member] : []))],
      ];
    // Redis takes a picker's huge count at its word.
    if (name === 'zrandmember' && command.some((word) => /^-\d{5}/.test(word))) return [];
    // Redis keeps or loses the sign of a stored zero by the order in which it copies, so the copy is read without scores.
    const checks =
      name === 'zrangestore'
        ? [
            ['ZRANGE', command[1], '0', '-1'],
            ['ZCOUNT', command[1], '0', '5'],
            ['DEL', command[1]],
          ]
        : [];
    if (!name.includes('lex') && !command.some((word) => /^bylex$/i.test(word))) return [command, ...checks];
    const key = dice.pick(LEX_KEYS);
    const filling = ['ZADD', key, ...[0, 1, 2].flatMap(() => ['0', dice.pick(MEMBERS)])];
    return [filling, command.with(name === 'zrangestore' ? 2 : 1, key), ...checks];
  },

  agree([name, , cursor], ours, theirs) {
    if (name === 'zrandmember')
      return ours[0] === '$'
        ? ours !== '$-1\r\n' && theirs !== '$-1\r\n'
        : itemsOf(ours).length === itemsOf(theirs).length;
    if (name !== 'zscan') return false;
    const [one, other] = [itemsOf(ours), itemsOf(theirs)];
    const isWholeWalk = cursor === '0' && [one, other].every(([next]) => next === '$1\r\n0\r\n');
    return !isWholeWalk || pairsOf(one[1]).sort().join() === pairsOf(other[1]).sort().join();
  },
};

export const bigSortedSets: Dialect = { ...sortedSets, settings: BIG };

const degrees = (limit: number) => (dice: Dice) => {
  if (dice.oneIn(25)) return dice.pick([`${limit}`, `-${limit}`, ...words('0 -0 181 -90.5 1e30 inf nan east')]);
  return dice.oneIn(2) ? `${(dice.below(2e6) / 1e6 - 1) * limit}` : `${13 + dice.below(1e6) / 1e6}`;
};
const length = (dice: Dice): string => mostly(dice, words('30 100 2000 8000 30000 1e7'), words('0 -1 inf far 0.5'));

export const places: Dialect = {
  commands: GEO_COMMANDS,
  fillers: ['geoadd'],
  rounds: 60,
  settings: { 'zset-max-listpack-entries': 8 },
  syntax: Object.fromEntries(
    Object.entries(GEO_COMMANDS).map(([name, row]) => [name, row.syntax.replace(/\[(FROMMEMBER.*?)\]/, 'centre')]),
  ),
  vocabulary: {
    member: (dice) => dice.pick(MEMBERS),
    longitude: degrees(180),
    latitude: degrees(85.05112878),
    centre: (dice) =>
      dice.oneIn(2) ? ['FROMMEMBER', dice.pick(MEMBERS)] : ['FROMLONLAT', degrees(180)(dice), degrees(85)(dice)],
    radius: length,
    width: length,
    height: length,
    unit: (dice) => mostly(dice, words('km KM mi'), words('m ft yd')),
    count: integer,
  },

  adjust(command, dice) {
    // The last digit of a stored distance depends on the C library's sine.
    if (command.some((word) => /^storedist$/i.test(word)))
      return [command, ['DEL', ...KEYS.filter((key) => command.includes(key)), 'none']];
    if (!/^geoadd$/i.test(command[0]) || dice.oneIn(2)) return [command];
    return [
      [
        'GEOADD',
        dice.pick(KEYS),
        ...MEMBERS.flatMap((member) =>
          dice.oneIn(2) ? [`${dice.below(3e6) / 1e5}`, `${dice.below(3e6) / 1e5}`, member] : [],
        ),
      ],
    ];
  },
};

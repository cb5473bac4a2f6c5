// Hashes and sets, packed and big, and the deadlines of fields.
import { FIELD_EXPIRY_COMMANDS, HASH_COMMANDS } from '../../../../protocol/commands/families/hashes.ts';
import { SET_COMMANDS } from '../../../../protocol/commands/families/sets.ts';
import type { Dice } from '../../../engine/dice.ts';
import { itemsOf } from '../../../node/raw-connection.ts';
import { type Dialect, FLOATS, KEYS, LARGE, mostly, NOT_INTEGERS, SMALL, sorted, TEXTS, words } from '../dialect.ts';
import { EXACT_DEADLINES_END } from '../random-commands.ts';

const ROUNDS = 40;
const JITTER_MS = 60_000;
const LONG = 'long'.repeat(17);
const TIME_UNITS_MS: Record<string, number> = { httl: 1000, hpttl: 1, hexpiretime: 1000, hpexpiretime: 1 };

const someKey = (dice: Dice): string => dice.pick(KEYS.slice(0, 7));
const field = (dice: Dice): string => (dice.oneIn(60) ? LONG : mostly(dice, words('a b c d 1 2'), TEXTS));
const value = (dice: Dice): string =>
  dice.oneIn(60) ? LONG : dice.pick(dice.pick([TEXTS, SMALL, SMALL, LARGE, FLOATS]));
const count = (dice: Dice): string => mostly(dice, [...SMALL, '1000'], [...NOT_INTEGERS, '-9223372036854775808']);
const amount = (dice: Dice, command: string): string =>
  mostly(dice, command === 'hincrbyfloat' ? FLOATS : SMALL, [...LARGE, ...NOT_INTEGERS]);
const several = (dice: Dice, draw: () => string[]): string[][] => Array.from({ length: 1 + dice.below(3) }, draw);
const counted = (groups: string[][]): string[] => [`${groups.length}`, ...groups.flat()];
const pairsOf = (items: string[]): string[] => items.flatMap((item, at) => (at % 2 === 0 ? item + items[at + 1] : []));

/** Which elements are picked, and in what order a big collection lists them, is each server's own affair. */
function agree([name, ...args]: string[], ours: string, theirs: string): boolean {
  if (name === 'hrandfield' || name === 'srandmember') {
    return args.length > 1 ? ours.split('\r', 1)[0] === theirs.split('\r', 1)[0] : ![ours, theirs].includes('$-1\r\n');
  }
  if (name === 'hgetall') return `${pairsOf(itemsOf(ours)).sort()}` === `${pairsOf(itemsOf(theirs)).sort()}`;
  if (words('hkeys hvals smembers sinter sunion sdiff spop').includes(name)) return sorted(ours) === sorted(theirs);
  if (name.endsWith('scan')) {
    const [one, other] = [itemsOf(ours), itemsOf(theirs)];
    const isWholeWalk = args[1] === '0' && [one, other].every(([cursor]) => cursor === '$1\r\n0\r\n');
    return !isWholeWalk || sorted(one[1]) === sorted(other[1]);
  }
  const unitMs = TIME_UNITS_MS[name];
  if (unitMs === undefined) return false;
  const [times, expected] = [ours, theirs].map((reply) => itemsOf(reply).map((item) => Number(item.slice(1))));
  return expected.every((time, at) => {
    const isExact = time < 0 || (name.endsWith('time') && time * unitMs < EXACT_DEADLINES_END);
    return Math.abs(times[at] - time) * unitMs <= (isExact ? 0 : JITTER_MS);
  });
}

export const hashes: Dialect = {
  commands: Object.fromEntries(Object.entries(HASH_COMMANDS).filter(([name]) => !(name in FIELD_EXPIRY_COMMANDS))),
  fillers: ['hset'],
  vocabulary: { key: someKey, field, value, count, amount },
  syntax: { hscan: 'key cursor [MATCH pattern] [COUNT count]' },
  rounds: ROUNDS,
  agree,
};

export const bigHashes: Dialect = { ...hashes, settings: { 'hash-max-listpack-entries': 2 } };

const { hset, hdel, hgetall, hincrby, hlen, hscan } = HASH_COMMANDS;

export const fieldExpiry: Dialect = {
  commands: { ...FIELD_EXPIRY_COMMANDS, hset, hdel, hgetall, hincrby, hlen, hscan },
  fillers: ['hset', 'hsetex'],
  peer: 'valkey-server',
  vocabulary: {
    ...hashes.vocabulary,
    fields: (dice) => counted(several(dice, () => [field(dice)])),
    pairs: (dice) => counted(several(dice, () => [field(dice), value(dice)])),
  },
  syntax: {
    ...Object.fromEntries(
      Object.entries(FIELD_EXPIRY_COMMANDS).map(([name, { syntax }]) => [
        name,
        syntax.replace(/numfields.*/, name === 'hsetex' ? 'pairs' : 'fields'),
      ]),
    ),
    hscan: 'key 0 [NOVALUES]',
  },
  rounds: ROUNDS,

  adjust(command) {
    const name = command[0].toLowerCase();
    // Valkey takes a key named FIELDS for that word, and any word for it where no option can come before it.
    if (command[1]?.toLowerCase() === 'fields') return [];
    const isFixed = name in TIME_UNITS_MS || name === 'hpersist' || name === 'hgetdel';
    if (isFixed && command[2]?.toLowerCase() !== 'fields') return [];
    // Its errors for cursors are not Redis 7.2's.
    return name === 'hscan' && command[2] !== '0' ? [] : [command];
  },
  agree,
};

export const bigFieldExpiry: Dialect = { ...fieldExpiry, settings: bigHashes.settings };

export const sets: Dialect = {
  commands: SET_COMMANDS,
  fillers: ['sadd'],
  vocabulary: {
    key: someKey,
    source: someKey,
    destination: someKey,
    keys: (dice) => counted(several(dice, () => [someKey(dice)])),
    member: (dice) => (dice.oneIn(15) ? dice.pick([LONG, ...TEXTS, ...NOT_INTEGERS]) : mostly(dice, SMALL, LARGE)),
    count,
    limit: count,
  },
  syntax: { sintercard: 'keys [LIMIT limit]' },
  rounds: ROUNDS,

  // A pop of only some members would leave the two servers with different ones.
  adjust: (command) => {
    const [name, key, amount] = command;
    const isPartial = command.length === 2 || (command.length === 3 && /^[1-9]\d?$/.test(amount));
    return name.toLowerCase() === 'spop' && isPartial ? [['DEL', key], ['SADD', key, '7'], command] : [command];
  },
  agree,
};

export const bigSets: Dialect = { ...sets, settings: { 'set-max-intset-entries': 3, 'set-max-listpack-entries': 2 } };

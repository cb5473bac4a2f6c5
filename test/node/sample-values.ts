// Commands that build a value of each type in each of its encodings, for the tests of DUMP and RESTORE.
import { Dice } from '../engine/dice.ts';
import type { Words } from './raw-connection.ts';

const dice = new Dice('samples');
const TOP = '18446744073709551615';
/** One for each width in which Redis packs integers, and some that only look like integers. */
const INTEGERS = '0 12 127 128 -1 4095 -4096 -4097 32768 -8388608 8388608 2147483648 -9223372036854775808 007 -0'.split(
  ' ',
);
const TEXTS = ['', 'x\0\xff', 'a'.repeat(63), 'ab'.repeat(32)];

const noise = (length: number): string => String.fromCharCode(...Array.from({ length }, () => dice.below(256)));
const many = (count: number, spell: (index: number) => Words): Words =>
  Array.from({ length: count }, (_, index) => spell(index)).flat();
const split = (commands: string[]): Words[] => commands.map((command) => command.split(' '));

export const SMALL_VALUES: Words[] = [
  ['SET', 'integer', -70_000],
  ['SET', 'compressed', 'one two '.repeat(30)],
  ['RPUSH', 'list', ...INTEGERS, ...TEXTS],
  ['SADD', 'set', ...INTEGERS, ...TEXTS],
  ['SADD', 'intset', 1, -70_000, 300],
  ['HSET', 'hash', ...many(INTEGERS.length, (index) => [INTEGERS[index], TEXTS[index % 4]])],
  ['ZADD', 'zset', 1, 'a', -2.5, 7, 'inf', '', '-inf', 'b', 1e300, 'c', 0.1, 'd'],
  ...split([
    'XADD stream 1-5 a 1 b 2',
    'XADD stream 2-0 a 3 b 4',
    'XADD stream 2-1 other x',
    'XADD stream 9000-4000 a 5 b 6',
    `XADD stream 5000000000000-${TOP} a 7 b 8`,
    `XADD stream ${TOP}-0 a 9 b 0`,
    'XGROUP CREATE stream late $',
    'XGROUP CREATE stream early 0',
    'XREADGROUP GROUP early bob COUNT 2 STREAMS stream >',
    'XREADGROUP GROUP early 12 COUNT 2 STREAMS stream >',
    'XCLAIM stream early bob 0 2-1 RETRYCOUNT 70000 TIME 5',
    'XGROUP CREATECONSUMER stream late ann',
    'XDEL stream 1-5 9000-4000',
    'XGROUP CREATE empty-stream group 7 MKSTREAM',
  ]),
];

export const BIG_VALUES: Words[] = [
  ...INTEGERS.map((integer) => ['SET', `string ${integer}`, integer]),
  ['SET', 'empty', ''],
  ['SET', 'noise', noise(20_000)],
  ['SET', 'mixed', many(300, (index) => [noise(index % 70), 'z'.repeat(index), `${index % 7} again`]).join('')],
  ['PFADD', 'sketch', 'a', 'b'],
  ['RPUSH', 'big-list', ...many(3000, (index) => [`item ${index}`]), noise(9000), 'l'.repeat(70_000)],
  ['SADD', 'big-set', ...many(600, (index) => [`member ${index}`, index])],
  ['SADD', 'narrow-intset', 1, 2, -3],
  ['SADD', 'wide-intset', 1, '9223372036854775807'],
  ['HSET', 'big-hash', ...many(600, (index) => [`field ${index}`, index])],
  ['ZADD', 'big-zset', ...many(600, (index) => [(index % 50) / 8, `member ${index}`])],
  ...Array.from({ length: 700 }, (_, index) => ['XADD', 'big-stream', `${index >> 2}-*`, 'n', index]),
  // Around each size at which a listpack changes how it says a size.
  ...[63, 64, 125, 126, 4095, 4096, 16_377, 16_379].map((length) => {
    return ['XADD', 'big-stream', '999-*', 'text', 't'.repeat(length)];
  }),
  ...split([
    'XTRIM big-stream MAXLEN 650',
    'XGROUP CREATE big-stream group 0',
    'XREADGROUP GROUP group ann COUNT 600 STREAMS big-stream >',
  ]),
];

export const HASHES_WITH_DEADLINES: Words[] = [
  ['HSET', 'timed-hash', 'a', 1, 'b', 2, 'c', 3],
  ['HPEXPIREAT', 'timed-hash', 4e12, 'FIELDS', 2, 'a', 'c'],
];

/** Redis 7.2 and Valkey 9.1 write the size of this value's element differently, and neither reads the other's. */
export const DISPUTED_ENTRY: Words = ['XADD', 'disputed', 1, 'text', 't'.repeat(16_378)];

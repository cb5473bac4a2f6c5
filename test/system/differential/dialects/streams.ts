// Streams and their groups, with IDs that are given outright, since `*` hangs on the clock.
import { KEY_COMMANDS, STREAM_COMMANDS } from '../../../../protocol/commands/table.ts';
import type { Dice } from '../../../engine/dice.ts';
import { itemsOf } from '../../../node/raw-connection.ts';
import { type Dialect, inTransaction, mostly, NOT_INTEGERS, type Speller, words } from '../dialect.ts';

const TOP = '18446744073709551615';
const ODD_IDS = [
  ...['', ' 5', '5 ', '5- 1', '5-1\0x', '7- -1', '0'.repeat(128)],
  ...words(`- + $ > 0 0-0 0-* 0-1 +5 05-01 5- -5 5--1 5--0 5-1-1 *-* 1.5 (- (+ ( (0-0 (${TOP}-${TOP})`),
  ...words(`18446744073709551616 1-18446744073709551616 5--18446744073709551615`),
];
/** They rise as the run goes on, so that additions keep succeeding and other commands find entries. */
let clock = 0;

const key: Speller = (dice) => mostly(dice, words('a a a b'), words('c d ab'));
const count: Speller = (dice) => mostly(dice, words('1 2 3 5 100'), ['0', '-1', '-2', ...NOT_INTEGERS]);

function recentId(dice: Dice): string {
  const ms = Math.max(0, clock - dice.below(dice.oneIn(3) ? 60 : 10));
  return `${ms}${dice.pick(['', '-0', '-0', '-1', '-4294967296', `-${TOP}`])}`;
}

const id: Speller = (dice) => (dice.oneIn(8) ? dice.pick(ODD_IDS) : recentId(dice));
const bound = (extreme: string): Speller => {
  return (dice, command) => (dice.oneIn(2) ? extreme : dice.pick(['', '', '(']) + id(dice, command));
};

const newId: Speller = (dice, command) => {
  clock += dice.below(2);
  return dice.oneIn(8) ? id(dice, command) : `${clock}${dice.pick(['', '-*', '-*', '-*', '-1', '-4294967296'])}`;
};

const readFrom = (usual: string[]): Speller => {
  return (dice, command) => {
    const keys = Array.from({ length: dice.oneIn(4) ? 2 : 1 }, () => `${key(dice, command)}`);
    const ids = keys.map(() => (dice.oneIn(3) ? `${id(dice, command)}` : dice.pick(usual)));
    // Redis 7.2 has no `+` for the last entry.
    return [...keys, ...ids.map((each) => (each === '+' && command === 'xread' ? '0' : each))];
  };
};

const TIMES = /((?:radix-tree-\w+|idle|inactive)\r\n:)\d+|:\d{13}\r\n/g;
const timeless = (reply: string): string => reply.replace(TIMES, '$1');
const withoutIdle = (reply: string): string => `${itemsOf(reply).map((row) => itemsOf(row).toSpliced(2, 1))}`;

export const streams: Dialect = {
  commands: { ...STREAM_COMMANDS, copy: KEY_COMMANDS.copy },
  fillers: words('xadd xadd xadd xadd xreadgroup xgroup|create'),
  settings: { 'stream-node-max-entries': 4 },
  syntax: {
    xack: 'key group ids',
    copy: 'key key [REPLACE]',
    xadd: 'key [[NOMKSTREAM] [[trimming [LIMIT count]]]] new-id field value [field value ...]',
    xtrim: 'key trimming [LIMIT count]',
    xread: '[COUNT count] [BLOCK count] STREAMS keys-and-ids',
    xreadgroup: 'GROUP group consumer [COUNT count] [BLOCK count] [[NOACK]] STREAMS keys-and-group-ids',
    xpending: 'key group [[IDLE idle-time] start end count [consumer]]',
    xclaim:
      'key group consumer idle-time ids [[IDLE count]] [[TIME future]] [[RETRYCOUNT count]] [FORCE] [JUSTID] [[LASTID id]]',
    xautoclaim: 'key group consumer idle-time start [COUNT count] [JUSTID]',
    'xgroup|create': 'key group position [MKSTREAM] [[ENTRIESREAD count]]',
    'xgroup|setid': 'key group position [ENTRIESREAD count]',
  },
  vocabulary: {
    key,
    count,
    id,
    ids: (dice) => Array.from({ length: 1 + dice.below(12) }, () => recentId(dice)),
    'new-id': newId,
    start: bound('-'),
    end: bound('+'),
    position: (dice, command) => dice.pick(['0', '$', id(dice, command)]),
    trimming: (dice, command) => {
      const sign = dice.pick([[], ['='], ['~'], ['~']]);
      if (dice.oneIn(2)) return ['MINID', ...sign, `${id(dice, command)}`];
      return ['MAXLEN', ...sign, mostly(dice, words('3 10 20 40'), words('0 -1 x'))];
    },
    field: (dice) => mostly(dice, ['f'], ['', 'g', '7']),
    value: (dice) => dice.pick(['', 'v', '12', 'x\0\xff']),
    group: (dice) => mostly(dice, words('g g h'), ['', 'x\0y']),
    consumer: (dice) => dice.pick(['', 'ann', 'an', '\xffbob']),
    'idle-time': (dice) => mostly(dice, ['0'], words('-1 9000000000000 soon')),
    future: (dice) => mostly(dice, words('-5 9000000000000'), words('-1 soon')),
    'keys-and-ids': readFrom(['0', '$']),
    'keys-and-group-ids': readFrom(['>', '>', '>', '0']),
  },

  adjust(command) {
    const name = command[0].toLowerCase();
    // Picket's counters end at 2^53, and Redis allocates for XAUTOCLAIM's count. As an ID it would end the additions.
    if (command.includes('9223372036854775807') || command.includes('9223372036854775808')) return [];
    if (name === 'xadd' && command.some((word) => word.startsWith('1844'))) return [];
    // Misplaced, a small number would be an idle time that some runs reach and others do not.
    const idleAt = name === 'xpending' || name.endsWith('claim') ? 4 : 0;
    if (/^[1-9]\d{0,4}$/.test(command[idleAt] ?? '')) return [];
    return name.startsWith('xread') ? inTransaction(command) : [command];
  },

  agree([name], ours, theirs) {
    if (name === 'xpending') return itemsOf(ours)[0]?.[0] === '*' && withoutIdle(ours) === withoutIdle(theirs);
    return name === 'xinfo' && timeless(ours) === timeless(theirs);
  },
};

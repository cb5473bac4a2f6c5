// Bitmaps and HyperLogLogs, whose every byte must be the peer's.
import { BITMAP_COMMANDS, HYPERLOGLOG_COMMANDS, STRING_COMMANDS } from '../../../../protocol/commands/table.ts';
import { type Dialect, INT64_ENDS, LARGE, mostly, NOT_INTEGERS, SMALL, words } from '../dialect.ts';

const { get, append } = STRING_COMMANDS;
const { pfadd, pfcount, pfmerge } = HYPERLOGLOG_COMMANDS;

/** Valkey, because it checks the arguments of BITCOUNT and BITPOS even for a missing key, as Picket does. */
export const bitmaps: Dialect = {
  commands: { ...BITMAP_COMMANDS, get, append },
  peer: 'valkey-server',
  fillers: ['setbit', 'bitfield'],
  vocabulary: {
    position: (dice, command) =>
      mostly(
        dice,
        [`${dice.below(200)}`, command.startsWith('bitfield') ? `#${dice.below(9)}` : '7'],
        ['-1', '#', '4294967296', ...NOT_INTEGERS],
      ),
    bit: (dice) => mostly(dice, words('0 1'), words('2 -1 x')),
    operation: (dice) => dice.pick(words('and OR xor NOT nand')),
    width: (dice) =>
      mostly(dice, [`i${1 + dice.below(64)}`, `u${1 + dice.below(63)}`, 'i64', 'u8'], words('u64 i65 i0 x8 i u08')),
    number: (dice) => mostly(dice, [...SMALL, ...LARGE], ['127', '128', '255', ...NOT_INTEGERS]),
    overflow: (dice) => dice.pick(words('wrap SAT fail spill')),
    start: (dice) => mostly(dice, [...SMALL, `${dice.below(99)}`], [...NOT_INTEGERS, ...INT64_ENDS]),
  },
};

export const hyperLogLogs: Dialect = {
  commands: { pfadd, pfcount, pfmerge, get },
  fillers: ['pfadd'],
  rounds: 60,
  settings: { 'hll-sparse-max-bytes': 1500 },
  vocabulary: {
    element: (dice) =>
      Array.from({ length: dice.pick([1, 1, 3, 40]) }, () => `${dice.below(1e5)}`.repeat(dice.below(5))),
  },
  adjust: (command, dice) => (dice.oneIn(12) ? [command, ['DEL', command[1] ?? '']] : [command]),
};

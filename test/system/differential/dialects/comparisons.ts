// Writes that depend on the old value, which are newer than Redis 7.2.
import { LIST_COMMANDS, STRING_COMMANDS } from '../../../../protocol/commands/table.ts';
import type { Dialect, Speller } from '../dialect.ts';

const { set, delifeq } = STRING_COMMANDS;
const spellValue: Speller = (dice) => dice.pick(['', 'one', 'text', 'x\0y']);

export const comparisons: Dialect = {
  commands: { set, delifeq, rpush: LIST_COMMANDS.rpush },
  fillers: ['set'],
  peer: 'valkey-server',
  rounds: 20,
  syntax: { set: 'key value [NX|XX] [IFEQ expected] [GET] [KEEPTTL]', rpush: 'key value' },
  vocabulary: { value: spellValue, expected: spellValue },
};

// OBJECT and MEMORY USAGE, on strings.
import { MEMORY_COMMANDS, STRING_COMMANDS } from '../../../../protocol/commands/table.ts';
import type { Dialect } from '../dialect.ts';

const aboutKeys = Object.fromEntries(Object.entries(MEMORY_COMMANDS).filter(([, { keys }]) => keys !== undefined));
const { 'object|freq': _, ...withoutFrequency } = aboutKeys;

export const objects: Dialect = {
  commands: { ...withoutFrequency, mset: STRING_COMMANDS.mset },
  fillers: ['mset'],
  rounds: 10,
  // Sizes, idle times and Redis's shared integers are each server's own.
  agree: ([name], ours, theirs) => name !== 'mset' && ours.startsWith(':') && theirs.startsWith(':'),
};

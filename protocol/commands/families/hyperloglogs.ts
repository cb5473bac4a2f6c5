// The commands that estimate how many different elements there have been.
import { ALL_KEYS, GROW, GROW_FAST, ONE_KEY, row, SECOND_KEY } from '../signature.ts';

export const HYPERLOGLOG_COMMANDS = {
  pfadd: row(-2, GROW_FAST, 'key [element ...]', 'Notes elements.', ONE_KEY),
  pfcount: row(-2, ['readonly', 'may_replicate'], 'key [key ...]', 'Estimates the size of the union.', ALL_KEYS),
  pfmerge: row(-2, GROW, 'destination [source ...]', 'Adds other HyperLogLogs to one.', ALL_KEYS),
  pfdebug: row(
    3,
    ['write', 'denyoom', 'admin'],
    'ENCODING|GETREG|TODENSE key',
    'Shows or changes the form.',
    SECOND_KEY,
  ),
  pfselftest: row(1, ['admin'], '', 'Checks that both forms agree, and that estimates are close.'),
};

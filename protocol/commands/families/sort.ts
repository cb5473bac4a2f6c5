// Sorting.
import { GROW, type KeySearch, ONE_KEY, READ, row } from '../signature.ts';

const SORT = 'key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC|DESC] [ALPHA]';
const DESTINATION: KeySearch = { after: ['store'], from: 2, take: 'next', skipping: { by: 1, get: 1, limit: 2 } };

export const SORT_COMMANDS = {
  sort: row(-2, GROW, `${SORT} [STORE destination]`, 'Sorts a list, a set or a sorted set.', ONE_KEY, DESTINATION),
  sort_ro: row(-2, READ, SORT, 'As SORT, but never stores, so a replica can run it.', ONE_KEY),
};

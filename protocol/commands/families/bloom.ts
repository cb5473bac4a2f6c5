// The commands of scalable Bloom filters.
import { GROW, ONE_KEY, READ_FAST, row } from '../signature.ts';

export const BLOOM_COMMANDS = {
  'bf.reserve': row(
    -4,
    GROW,
    'key rate capacity [EXPANSION factor] [NONSCALING]',
    'Creates a filter with an error rate.',
    ONE_KEY,
  ),
  'bf.add': row(3, GROW, 'key item', 'Adds an item. A missing filter is made for 100 items at 1%.', ONE_KEY),
  'bf.madd': row(-3, GROW, 'key item [item ...]', 'Adds several items.', ONE_KEY),
  'bf.insert': row(
    -4,
    GROW,
    'key [CAPACITY capacity] [ERROR rate] [EXPANSION factor] [NOCREATE] [NONSCALING] ITEMS item [item ...]',
    'Adds items, and says how to make a missing filter.',
    ONE_KEY,
  ),
  'bf.exists': row(3, READ_FAST, 'key item', 'Tells whether an item may have been added.', ONE_KEY),
  'bf.mexists': row(-3, READ_FAST, 'key item [item ...]', 'The same for several items.', ONE_KEY),
  'bf.card': row(2, READ_FAST, 'key', 'Counts the items that were taken as new.', ONE_KEY),
  'bf.info': row(-2, READ_FAST, 'key [CAPACITY|SIZE|FILTERS|ITEMS|EXPANSION]', 'Describes a filter.', ONE_KEY),
  'bf.scandump': row(3, READ_FAST, 'key cursor', "Gives a filter in chunks, in RedisBloom's format.", ONE_KEY),
  'bf.loadchunk': row(4, GROW, 'key cursor chunk', 'Takes a chunk from BF.SCANDUMP.', ONE_KEY),
};

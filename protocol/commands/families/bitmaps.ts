// The commands on the bits of strings.
import { GROW, ONE_KEY, READ, READ_FAST, row } from '../signature.ts';

const FIELD_STEP = 'GET width position|SET width position number|INCRBY width position number|OVERFLOW overflow';

export const BITMAP_COMMANDS = {
  setbit: row(4, GROW, 'key position bit', 'Sets or clears a bit, and returns the old one.', ONE_KEY),
  getbit: row(3, READ_FAST, 'key position', 'Reads a bit.', ONE_KEY),
  bitcount: row(-2, READ, 'key [start [end [BYTE|BIT]]]', 'Counts the bits that are set.', ONE_KEY),
  bitpos: row(-3, READ, 'key bit [start [end [BYTE|BIT]]]', 'Finds the first set or clear bit.', ONE_KEY),
  bitop: row(-4, GROW, 'operation destination key [key ...]', 'Stores the AND, OR, XOR or NOT of strings.', [2, -1, 1]),
  bitfield: row(
    -2,
    GROW,
    `key [${FIELD_STEP} ...]`,
    'Reads and changes integers of any width, such as i5 or u63. Overflow is WRAP, SAT or FAIL.',
    ONE_KEY,
  ),
  bitfield_ro: row(-2, READ_FAST, 'key [GET width position ...]', 'Reads integers of any width.', ONE_KEY),
};

// How keys are kept, and the memory that they take.
import { READ, row, SECOND_KEY } from '../signature.ts';

export const MEMORY_COMMANDS = {
  'object|encoding': row(3, READ, 'key', "Gives Redis's name for the way that a value is kept.", SECOND_KEY),
  'object|refcount': row(3, READ, 'key', 'Gives 1, since no value is shared.', SECOND_KEY),
  'object|idletime': row(3, READ, 'key', 'Gives the seconds since a key was last used.', SECOND_KEY),
  'object|freq': row(3, READ, 'key', "Gives a key's frequency of use, under an LFU policy.", SECOND_KEY),
  'memory|usage': row(-3, READ, 'key [SAMPLES count]', 'Gives the bytes that a key takes.', SECOND_KEY),
  'memory|stats': row(2, [], '', 'Says where the memory goes.'),
  'memory|doctor': row(2, [], '', 'Describes any problem with memory.'),
  'memory|purge': row(2, [], '', 'Starts giving freed memory back to the system.'),
  'memory|malloc-stats': row(2, [], '', 'Says that the allocator keeps no statistics.'),
};

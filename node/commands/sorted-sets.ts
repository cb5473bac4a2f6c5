// Sorted sets.
import type { SORTED_SET_COMMANDS } from '../../protocol/commands/table.ts';
import type { NodeHandlers } from './call.ts';

export const sortedSetHandlers: NodeHandlers<typeof SORTED_SET_COMMANDS> = {};

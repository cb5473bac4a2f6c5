// Sorting.
import type { SORT_COMMANDS } from '../../protocol/commands/table.ts';
import type { NodeHandlers } from './call.ts';

export const sortHandlers: NodeHandlers<typeof SORT_COMMANDS> = {};

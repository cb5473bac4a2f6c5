// Memory.
import type { MEMORY_COMMANDS } from '../../protocol/commands/table.ts';
import type { NodeHandlers } from './call.ts';

export const memoryHandlers: NodeHandlers<typeof MEMORY_COMMANDS> = {};

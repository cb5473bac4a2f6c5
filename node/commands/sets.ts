// Sets.
import type { SET_COMMANDS } from '../../protocol/commands/table.ts';
import type { NodeHandlers } from './call.ts';

export const setHandlers: NodeHandlers<typeof SET_COMMANDS> = {};

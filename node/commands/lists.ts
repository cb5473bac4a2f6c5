// Lists.
import type { LIST_COMMANDS } from '../../protocol/commands/table.ts';
import type { NodeHandlers } from './call.ts';

export const listHandlers: NodeHandlers<typeof LIST_COMMANDS> = {};

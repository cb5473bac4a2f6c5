// HyperLogLog.
import type { HYPERLOGLOG_COMMANDS } from '../../protocol/commands/table.ts';
import type { NodeHandlers } from './call.ts';

export const hyperloglogHandlers: NodeHandlers<typeof HYPERLOGLOG_COMMANDS> = {};

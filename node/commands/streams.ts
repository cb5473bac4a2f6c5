// Streams.
import type { STREAM_COMMANDS } from '../../protocol/commands/table.ts';
import type { NodeHandlers } from './call.ts';

export const streamHandlers: NodeHandlers<typeof STREAM_COMMANDS> = {};

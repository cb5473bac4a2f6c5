// Serialized values.
import type { PAYLOAD_COMMANDS } from '../../protocol/commands/table.ts';
import type { NodeHandlers } from './call.ts';

export const payloadHandlers: NodeHandlers<typeof PAYLOAD_COMMANDS> = {};

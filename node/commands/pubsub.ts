// Publish and subscribe.
import type { PUBSUB_COMMANDS } from '../../protocol/commands/table.ts';
import type { NodeHandlers } from './call.ts';

export const pubsubHandlers: NodeHandlers<typeof PUBSUB_COMMANDS> = {};

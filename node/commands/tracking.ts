// Client-side caching.
import type { TRACKING_COMMANDS } from '../../protocol/commands/table.ts';
import type { NodeHandlers } from './call.ts';

export const trackingHandlers: NodeHandlers<typeof TRACKING_COMMANDS> = {};

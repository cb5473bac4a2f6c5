// Bloom filters.
import type { BLOOM_COMMANDS } from '../../protocol/commands/table.ts';
import type { NodeHandlers } from './call.ts';

export const bloomHandlers: NodeHandlers<typeof BLOOM_COMMANDS> = {};

// Hashes.
import type { HASH_COMMANDS } from '../../protocol/commands/table.ts';
import type { NodeHandlers } from './call.ts';

export const hashHandlers: NodeHandlers<typeof HASH_COMMANDS> = {};

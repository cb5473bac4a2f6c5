// Bitmaps.
import type { BITMAP_COMMANDS } from '../../protocol/commands/table.ts';
import type { NodeHandlers } from './call.ts';

export const bitmapHandlers: NodeHandlers<typeof BITMAP_COMMANDS> = {};

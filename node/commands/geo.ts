// Places.
import type { GEO_COMMANDS } from '../../protocol/commands/table.ts';
import type { NodeHandlers } from './call.ts';

export const geoHandlers: NodeHandlers<typeof GEO_COMMANDS> = {};

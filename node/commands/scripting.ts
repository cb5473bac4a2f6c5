// Scripts and functions.
import { NO_BYTES } from '../../protocol/bytes.ts';
import type { SCRIPTING_COMMANDS } from '../../protocol/commands/table.ts';
import type { NodeHandlers } from './call.ts';

export const scriptingHandlers: NodeHandlers<typeof SCRIPTING_COMMANDS> = {
  'function|flush'({ reply, node: { keyspace } }) {
    for (const name of keyspace.libraries.sources.keys()) keyspace.libraries.put(name, NO_BYTES, keyspace.journal);
    reply.ok();
  },
};

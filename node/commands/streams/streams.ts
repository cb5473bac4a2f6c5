// The stream commands, whose handlers are in `streams/`.
import type { STREAM_COMMANDS } from '../../../protocol/commands/table.ts';
import type { NodeHandlers } from '../call.ts';
import { xadd, xdel, xlen, xrange, xsetid, xtrim } from './entries.ts';
import { describeConsumers, describeGroups, describeStream } from './inspection.ts';
import { createConsumer, createGroup, deleteConsumer, destroyGroup, setGroupId } from './membership.ts';
import { xack, xautoclaim, xclaim, xpending } from './pending.ts';
import { xread, xreadgroup } from './reading.ts';

export const streamHandlers: NodeHandlers<typeof STREAM_COMMANDS> = {
  xadd,
  xtrim,
  xdel,
  xsetid,
  xlen,
  xrange: (call) => xrange(call, false),
  xrevrange: (call) => xrange(call, true),
  xread,
  xreadgroup,
  xack,
  xpending,
  xclaim,
  xautoclaim,
  'xgroup|create': createGroup,
  'xgroup|setid': setGroupId,
  'xgroup|destroy': destroyGroup,
  'xgroup|createconsumer': createConsumer,
  'xgroup|delconsumer': deleteConsumer,
  'xinfo|stream': describeStream,
  'xinfo|groups': describeGroups,
  'xinfo|consumers': describeConsumers,
};

// Every command that a node has.
import { bind, CommandSet } from '../../protocol/commands/command-set.ts';
import * as table from '../../protocol/commands/table.ts';
import { connectionHandlers } from '../../runtime/resp/connection-commands.ts';
import { bloomHandlers } from './bloom.ts';
import type { NodeCall } from './call.ts';
import { expiryHandlers } from './expiry.ts';
import { hashHandlers } from './hashes/hashes.ts';
import { keyHandlers } from './keys.ts';
import { listHandlers } from './lists/lists.ts';
import { payloadHandlers } from './payloads.ts';
import { pubsubHandlers } from './pubsub.ts';
import { scriptingHandlers } from './scripts/scripting.ts';
import { clusterHandlers } from './server/cluster.ts';
import { memoryHandlers } from './server/memory.ts';
import { serverHandlers } from './server/server.ts';
import { waitHandlers } from './server/wait.ts';
import { setHandlers } from './sets/sets.ts';
import { sortHandlers } from './sort/sort.ts';
import { geoHandlers } from './sorted-sets/geo.ts';
import { sortedSetHandlers } from './sorted-sets/sorted-sets.ts';
import { streamHandlers } from './streams/streams.ts';
import { bitmapHandlers } from './strings/bitmaps.ts';
import { hyperloglogHandlers } from './strings/hyperloglogs.ts';
import { stringHandlers } from './strings/strings.ts';
import { trackingHandlers } from './tracking.ts';
import { transactionHandlers } from './transactions.ts';

export const NODE_COMMANDS = new CommandSet<NodeCall>([
  ...bind('string', table.STRING_COMMANDS, stringHandlers),
  ...bind('bitmap', table.BITMAP_COMMANDS, bitmapHandlers),
  ...bind('hash', table.HASH_COMMANDS, hashHandlers),
  ...bind('list', table.LIST_COMMANDS, listHandlers),
  ...bind('set', table.SET_COMMANDS, setHandlers),
  ...bind('sorted-set', table.SORTED_SET_COMMANDS, sortedSetHandlers),
  ...bind('geo', table.GEO_COMMANDS, geoHandlers),
  ...bind('stream', table.STREAM_COMMANDS, streamHandlers),
  ...bind('hyperloglog', table.HYPERLOGLOG_COMMANDS, hyperloglogHandlers),
  ...bind('bloom', table.BLOOM_COMMANDS, bloomHandlers),
  ...bind('generic', table.SORT_COMMANDS, sortHandlers),
  ...bind('generic', table.PAYLOAD_COMMANDS, payloadHandlers),
  ...bind('server', table.MEMORY_COMMANDS, memoryHandlers),
  ...bind('pubsub', table.PUBSUB_COMMANDS, pubsubHandlers),
  ...bind('connection', table.TRACKING_COMMANDS, trackingHandlers),
  ...bind('scripting', table.SCRIPTING_COMMANDS, scriptingHandlers),
  ...bind('transactions', table.TRANSACTION_COMMANDS, transactionHandlers),
  ...bind('generic', table.KEY_COMMANDS, keyHandlers),
  ...bind('generic', table.EXPIRY_COMMANDS, expiryHandlers),
  ...bind('generic', table.WAIT_COMMANDS, waitHandlers),
  ...bind('connection', table.CONNECTION_COMMANDS, connectionHandlers),
  ...bind('server', table.SERVER_COMMANDS, serverHandlers),
  ...bind('cluster', table.CLUSTER_COMMANDS, clusterHandlers),
]);

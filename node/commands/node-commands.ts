// Every command that a node has.
import { bind, CommandSet } from '../../protocol/commands/command-set.ts';
import * as table from '../../protocol/commands/table.ts';
import { connectionHandlers } from '../../runtime/resp/connection-commands.ts';
import type { NodeCall } from './call.ts';
import { clusterHandlers } from './cluster.ts';
import { expiryHandlers } from './expiry.ts';
import { keyHandlers } from './keys.ts';
import { serverHandlers } from './server.ts';
import { stringHandlers } from './strings.ts';
import { waitHandlers } from './wait.ts';

export const NODE_COMMANDS = new CommandSet<NodeCall>([
  ...bind('string', table.STRING_COMMANDS, stringHandlers),
  ...bind('generic', table.KEY_COMMANDS, keyHandlers),
  ...bind('generic', table.EXPIRY_COMMANDS, expiryHandlers),
  ...bind('generic', table.WAIT_COMMANDS, waitHandlers),
  ...bind('connection', table.CONNECTION_COMMANDS, connectionHandlers),
  ...bind('server', table.SERVER_COMMANDS, serverHandlers),
  ...bind('cluster', table.CLUSTER_COMMANDS, clusterHandlers),
]);

// The commands about the node itself.

import { LEFT_OUT_COMMANDS } from '../../../protocol/commands/families/left-out.ts';
import type { SERVER_COMMANDS } from '../../../protocol/commands/table.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import { answerInfo } from '../../../runtime/resp/info.ts';
import { unixMicroseconds } from '../../../runtime/wall-clock.ts';
import type { NodeCall, NodeHandlers } from '../call.ts';
import { databaseAt, refuseIfSharded } from '../keys.ts';
import { clientHandlers } from './clients.ts';
import { configHandlers } from './config.ts';
import { infoSections, masterOf, replicasOf } from './info.ts';
import { refusingHandlers } from './left-out.ts';
import { monitoringHandlers } from './monitoring.ts';
import { savingHandlers } from './saving.ts';
import { shutdown } from './shutdown.ts';

function replicaof({ node }: NodeCall): never {
  throw refusals.because(
    node.supervision
      ? 'REPLICAOF is refused, because sentinels assign the roles here; ask them for a switchover'
      : 'REPLICAOF is not supported; start nodes with --group and --sentinels to replicate them',
  );
}

export const serverHandlers: NodeHandlers<typeof SERVER_COMMANDS> = {
  select(call) {
    if (call.args.integer(1) !== 0) refuseIfSharded(call, 'SELECT');
    call.session.db = databaseAt(call, 1);
    call.reply.ok();
  },

  info: (call) => answerInfo(call, infoSections(call)),

  role({ reply, node }) {
    const offset = node.log.endOffset;
    const { host, port, linked } = masterOf(node);
    const replicas = replicasOf(node).map((replica) => [replica.host, `${replica.port}`, `${replica.offset}`]);
    reply.value(
      node.isMaster ? ['master', offset, replicas] : ['slave', host, port, linked ? 'connected' : 'connect', offset],
    );
  },

  time({ reply }) {
    const now = unixMicroseconds();
    reply.value([`${Math.floor(now / 1e6)}`, `${now % 1e6}`]);
  },

  'acl|whoami': ({ reply }) => reply.text('default'),
  'module|list': ({ reply }) => reply.array(0),

  ...configHandlers,
  ...clientHandlers,
  ...monitoringHandlers,
  ...refusingHandlers(LEFT_OUT_COMMANDS),
  ...savingHandlers,
  shutdown,
  replicaof,
  slaveof: replicaof,
};

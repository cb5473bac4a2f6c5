// The commands about the node itself.
import { sliceOfText } from '../../protocol/bytes.ts';
import type { SERVER_COMMANDS } from '../../protocol/commands/table.ts';
import { matchesGlob } from '../../protocol/glob.ts';
import { optionsOf } from '../../protocol/options.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import { answerInfo } from '../../runtime/resp/info.ts';
import { DATABASE_COUNT } from '../engine/keyspace.ts';
import type { NodeCall, NodeHandlers } from './call.ts';
import { infoSections, masterOf, replicasOf } from './info.ts';
import { databaseAt, refuseIfSharded } from './keys.ts';
import { savingHandlers } from './saving.ts';

function configGet({ args, reply, node }: NodeCall): void {
  const settings: Readonly<Record<string, unknown>> = node.settings;
  const shown = optionsOf('node').filter(({ key }) => key !== 'requirepass');
  const all = [
    ...shown.map(({ key, name, format }) => [name, settings[key] === undefined ? '' : format(settings[key])]),
    ['databases', `${node.keyspace.slotted ? 1 : DATABASE_COUNT}`],
  ];
  const patterns = Array.from(args.texts(2), (pattern) =>
    sliceOfText(pattern.toLowerCase().replace('ziplist', 'listpack')),
  );
  const chosen = all.filter(([name]) => patterns.some((pattern) => matchesGlob(pattern, sliceOfText(name))));
  reply.value(Object.fromEntries(chosen.map(([name, value]) => [name, Buffer.from(value).toString('latin1')])));
}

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
    const now = Date.now();
    reply.value([`${Math.floor(now / 1000)}`, `${(now % 1000) * 1000}`]);
  },

  'config|get': configGet,

  'config|set'({ args, reply, node }) {
    for (let at = 2; at < args.count; at += 2) {
      const wanted = args.text(at).toLowerCase().replace('ziplist', 'listpack');
      const option = optionsOf('node').find(({ name }) => name === wanted);
      if (!option) throw refusals.because(`Unknown option or number of arguments for CONFIG SET - '${wanted}'`);
      try {
        Object.assign(node.settings, { [option.key]: option.parse(args.text(at + 1)) });
      } catch (error) {
        throw refusals.because(`CONFIG SET failed (possibly related to argument '${wanted}') - ${error}`);
      }
    }
    node.settingsChanged();
    reply.ok();
  },

  ...savingHandlers,
  replicaof,
  slaveof: replicaof,
};

// Publish and subscribe.
import type { Slice } from '../../protocol/bytes.ts';
import type { PUBSUB_COMMANDS } from '../../protocol/commands/table.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import { type Kind, matchesChannel } from '../messaging/audience.ts';
import type { NodeCall, NodeHandlers } from './call.ts';

const namesOf = ({ args }: NodeCall): Slice[] => Array.from({ length: args.count - 1 }, (_, at) => args.bytes(at + 1));

function changeSubscriptions(call: NodeCall, action: 'subscribe' | 'unsubscribe', kind: Kind): void {
  const { session, node } = call;
  // Confirmations are pushes, which CLIENT REPLY does not silence.
  const isMuted = session.mutedCount > 0;
  const reply = isMuted ? node.frontend.spareReply(session.protocol) : call.reply;
  node.frontend.pubsub[action](session, kind, namesOf(call), reply);
  if (isMuted) session.push(reply.output, 'nothing');
}

function list({ args, reply, node }: NodeCall, kind: Kind): void {
  if (args.count > 3)
    throw refusals.because(`unknown subcommand or wrong number of arguments for '${args.text(1)}'. Try PUBSUB HELP.`);
  const names = Array.from(node.frontend.pubsub.audience[kind].all, ({ key }) => key);
  const matching = args.count === 2 ? names : names.filter((name) => matchesChannel(args.bytes(2), name));
  reply.array(matching.length);
  for (const name of matching) reply.bulk(name);
}

function countSubscribers({ args, reply, node }: NodeCall, kind: Kind): void {
  reply.array(2 * (args.count - 2));
  for (let at = 2; at < args.count; at++) {
    reply.bulk(args.bytes(at));
    reply.integer(node.frontend.pubsub.audience[kind].find(args.bytes(at))?.parties.size ?? 0);
  }
}

export const pubsubHandlers: NodeHandlers<typeof PUBSUB_COMMANDS> = {
  subscribe: (call) => changeSubscriptions(call, 'subscribe', 'channels'),
  psubscribe: (call) => changeSubscriptions(call, 'subscribe', 'patterns'),
  unsubscribe: (call) => changeSubscriptions(call, 'unsubscribe', 'channels'),
  punsubscribe: (call) => changeSubscriptions(call, 'unsubscribe', 'patterns'),
  sunsubscribe: (call) => changeSubscriptions(call, 'unsubscribe', 'shardChannels'),

  ssubscribe(call) {
    if (call.origin !== 'client') throw refusals.because("SSUBSCRIBE isn't allowed for a DENY BLOCKING client");
    changeSubscriptions(call, 'subscribe', 'shardChannels');
  },

  publish: ({ args, reply, node }) => reply.integer(node.frontend.pubsub.publish(args.bytes(1), args.bytes(2))),
  spublish: ({ args, reply, node }) => reply.integer(node.frontend.pubsub.publishInShard(args.bytes(1), args.bytes(2))),

  'pubsub|channels': (call) => list(call, 'channels'),
  'pubsub|shardchannels': (call) => list(call, 'shardChannels'),
  'pubsub|numsub': (call) => countSubscribers(call, 'channels'),
  'pubsub|shardnumsub': (call) => countSubscribers(call, 'shardChannels'),
  'pubsub|numpat': ({ reply, node }) => reply.integer(node.frontend.pubsub.audience.patterns.all.size),
};

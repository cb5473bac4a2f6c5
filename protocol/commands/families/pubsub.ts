// Publish and subscribe. Shard channels count as keys, so that they are routed by slot.
import { ALL_KEYS, type CommandFlag, ONE_KEY, row } from '../signature.ts';

const LISTEN: CommandFlag[] = ['pubsub', 'noscript'];
const SEND: CommandFlag[] = ['pubsub', 'fast', 'may_replicate'];

export const PUBSUB_COMMANDS = {
  subscribe: row(-2, LISTEN, 'channel [channel ...]', 'Listens to channels.'),
  psubscribe: row(-2, LISTEN, 'pattern [pattern ...]', 'Listens to the channels that match patterns.'),
  ssubscribe: row(-2, LISTEN, 'channel [channel ...]', 'Listens to shard channels.', ALL_KEYS),
  unsubscribe: row(-1, LISTEN, '[channel ...]', 'Undoes SUBSCRIBE.'),
  punsubscribe: row(-1, LISTEN, '[pattern ...]', 'Undoes PSUBSCRIBE.'),
  sunsubscribe: row(-1, LISTEN, '[channel ...]', 'Undoes SSUBSCRIBE.', ALL_KEYS),
  publish: row(3, SEND, 'channel message', 'Sends a message to subscribers on every node of the group.'),
  spublish: row(
    3,
    SEND,
    'channel message',
    "Sends a message to subscribers on the nodes of the channel's shard.",
    ONE_KEY,
  ),
  'pubsub|channels': row(-2, ['pubsub'], '[pattern]', 'Lists the channels that have subscribers on this node.'),
  'pubsub|shardchannels': row(
    -2,
    ['pubsub'],
    '[pattern]',
    'Lists the shard channels that have subscribers on this node.',
  ),
  'pubsub|numsub': row(-2, ['pubsub'], '[channel ...]', "Counts this node's subscribers of channels."),
  'pubsub|shardnumsub': row(-2, ['pubsub'], '[channel ...]', "Counts this node's subscribers of shard channels."),
  'pubsub|numpat': row(2, ['pubsub'], '', 'Counts the patterns that have subscribers on this node.'),
};

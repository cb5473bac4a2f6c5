// The commands that Sentinel clients send.
import { bind, CommandSet, type Handlers } from '../../protocol/commands/command-set.ts';
import { CONNECTION_COMMANDS, SENTINEL_COMMANDS } from '../../protocol/commands/table.ts';
import { Refusal, refusals } from '../../protocol/resp/errors.ts';
import type { Reply } from '../../protocol/resp/reply.ts';
import { connectionHandlers } from '../../runtime/resp/connection-commands.ts';
import { answerInfo, commonSections, type InfoFields } from '../../runtime/resp/info.ts';
import type { DiscoveryCall } from './discovery-client.ts';
import { type Monitored, majorityOf, masterEntry, monitoredGroups, replicaEntry, sentinelEntry } from './entries.ts';

const MAX_SUBSCRIPTIONS = 256;
const MAX_CHANNEL_LENGTH = 256;

const everyGroup = ({ sentinel }: DiscoveryCall): Monitored[] => monitoredGroups(sentinel.supervisor.topology);
const findNamed = (call: DiscoveryCall): Monitored | undefined =>
  everyGroup(call).find(({ group }) => group.name === call.args.text(2));

function named(call: DiscoveryCall): Monitored {
  const monitored = findNamed(call);
  if (!monitored) throw refusals.because('No such master with that name');
  return monitored;
}

const describeMaster = ({ sentinel }: DiscoveryCall, monitored: Monitored): Record<string, string> =>
  masterEntry(monitored, sentinel.supervisor, sentinel.quorum.members.length);

function replicas(call: DiscoveryCall): void {
  const monitored = named(call);
  call.reply.value(monitored.replicas.map((replica) => replicaEntry(monitored, replica, call.sentinel.supervisor)));
}

function sentinelSection(call: DiscoveryCall): InfoFields {
  const lines = everyGroup(call).map(({ group, shard, master, replicas }, index) => {
    const status = shard.master === null ? 'odown' : 'ok';
    const counts = `slaves=${replicas.length},sentinels=${call.sentinel.quorum.members.length}`;
    return [`master${index}`, `name=${group.name},status=${status},address=${master.host}:${master.port},${counts}`];
  });
  return { sentinel_masters: lines.length, sentinel_tilt: 0, ...Object.fromEntries(lines) };
}

const subscribe =
  (kind: 'channels' | 'patterns', verb: string) =>
  ({ args, reply, session }: DiscoveryCall) => {
    const names = [...args.texts(1)];
    const total = new Set([...session[kind], ...names]).size;
    if (total > MAX_SUBSCRIPTIONS || names.some(({ length }) => length > MAX_CHANNEL_LENGTH)) {
      throw refusals.because(`a sentinel allows ${MAX_SUBSCRIPTIONS} ${kind} of up to ${MAX_CHANNEL_LENGTH} bytes`);
    }
    for (const name of names) {
      session[kind].add(name);
      reply.push([verb, name, session.subscriptionCount]);
    }
  };

const unsubscribe =
  (kind: 'channels' | 'patterns', verb: string) =>
  ({ args, reply, session }: DiscoveryCall) => {
    const names = [...(args.count > 1 ? args.texts(1) : session[kind])];
    if (names.length === 0) reply.push([verb, null, session.subscriptionCount]);
    for (const name of names) {
      session[kind].delete(name);
      reply.push([verb, name, session.subscriptionCount]);
    }
  };

const handlers: Handlers<typeof SENTINEL_COMMANDS, DiscoveryCall> = {
  'sentinel|get-master-addr-by-name'(call) {
    const master = findNamed(call)?.master;
    if (master) call.reply.value([master.host, `${master.port}`]);
    else call.reply.nullArray();
  },

  'sentinel|master': (call) => call.reply.value(describeMaster(call, named(call))),
  'sentinel|masters': (call) => call.reply.value(everyGroup(call).map((monitored) => describeMaster(call, monitored))),
  'sentinel|replicas': replicas,
  'sentinel|slaves': replicas,
  'sentinel|myid': ({ reply, sentinel }) => reply.text(sentinel.quorum.id),

  'sentinel|sentinels'(call) {
    const { reply, sentinel } = call;
    named(call);
    reply.value(
      sentinel.sentinelViews().flatMap((view) => (view.id === sentinel.quorum.id ? [] : [sentinelEntry(view)])),
    );
  },

  'sentinel|ckquorum'(call) {
    named(call);
    const { quorum } = call.sentinel;
    const usable = quorum.members.filter(({ id }) => quorum.isConnected(id)).length;
    if (usable < majorityOf(quorum.members.length)) {
      throw new Refusal(`NOQUORUM ${usable} usable Sentinels. Not enough available Sentinels to reach the majority`);
    }
    call.reply.status(`OK ${usable} usable Sentinels. Quorum and failover authorization can be reached`);
  },

  'sentinel|failover'(call) {
    const { session, operator } = call;
    if (session.access !== 'admin') throw new Refusal('NOPERM SENTINEL FAILOVER needs AUTH with PICKET_TOKEN');
    const { group, shard } = named(call);
    session.answerLater(
      operator.switchOver(group.name, shard.id, undefined).then(
        () => (reply: Reply) => reply.ok(),
        (error: Error) => (reply: Reply) => reply.error(refusals.because(error.message)),
      ),
    );
  },

  info(call) {
    const common = commonSections(call.session.service, call.sentinel.runId, call.port);
    answerInfo(call, { ...common, Sentinel: () => sentinelSection(call) });
  },

  role: (call) => call.reply.value(['sentinel', everyGroup(call).map(({ group }) => group.name)]),
  subscribe: subscribe('channels', 'subscribe'),
  psubscribe: subscribe('patterns', 'psubscribe'),
  unsubscribe: unsubscribe('channels', 'unsubscribe'),
  punsubscribe: unsubscribe('patterns', 'punsubscribe'),
};

export const DISCOVERY_COMMANDS = new CommandSet<DiscoveryCall>([
  ...bind('connection', CONNECTION_COMMANDS, connectionHandlers),
  ...bind('sentinel', SENTINEL_COMMANDS, handlers),
]);

// Publish and subscribe on one node: its clients' subscriptions, and what it takes from and gives to the other nodes.
import type { Span } from '../../protocol/bytes.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import type { Reply } from '../../protocol/resp/reply.ts';
import { slotOf } from '../../protocol/slot.ts';
import { includesSlot } from '../../protocol/slot-ranges.ts';
import type { Client } from '../server/client.ts';
import type { Frontend } from '../server/frontend.ts';
import { Audience, type Kind } from './audience.ts';
import { KeyspaceEvents } from './keyspace-events.ts';
import { Outlet } from './outlet.ts';
import { Parcel } from './parcels.ts';
import { MAX_NAME_BYTES } from './topics.ts';

/** Subscriptions are on the JS heap, which these keep well within its limit. */
const MAX_SUBSCRIPTIONS = 1_000_000;
const MAX_TOTAL_NAME_BYTES = 256 << 20;
const NAME_TOO_LONG = refusals.because(`channel or pattern is longer than ${MAX_NAME_BYTES} bytes`);
const TOO_MANY = refusals.because(`a node allows ${MAX_SUBSCRIPTIONS} subscriptions, with 256 MB of names`);

const KINDS: readonly Kind[] = ['channels', 'patterns', 'shardChannels'];
const VERB_PREFIXES: Record<Kind, string> = { channels: '', patterns: 'p', shardChannels: 's' };

export class PubSub {
  readonly audience = new Audience();
  readonly #frontend: Frontend;
  readonly #events: KeyspaceEvents;
  /** Of the clients that have a subscription. */
  readonly #outlets = new Map<Client, Outlet>();

  constructor(frontend: Frontend) {
    this.#frontend = frontend;
    this.#events = new KeyspaceEvents(frontend, this.audience);
  }

  /** By their names in INFO. */
  get statistics(): Record<'pubsub_clients' | 'pubsub_channels' | 'pubsub_patterns' | 'pubsubshard_channels', number> {
    const { channels, patterns, shardChannels } = this.audience;
    return {
      pubsub_clients: this.#outlets.size,
      pubsub_channels: channels.all.size,
      pubsub_patterns: patterns.all.size,
      pubsubshard_channels: shardChannels.all.size,
    };
  }

  countsFor(client: Client): Record<Kind, number> {
    const outlet = this.#outlets.get(client);
    const [channels, patterns, shardChannels] = KINDS.map((kind) => this.audience[kind].countFor(outlet));
    return { channels, patterns, shardChannels };
  }

  subscribe(client: Client, kind: Kind, names: readonly Span[], reply: Reply): void {
    const { node } = this.#frontend;
    const outlet = this.#outlets.get(client) ?? new Outlet(client, node);
    this.#requireRoom(kind, names, outlet);
    for (const name of names) {
      this.audience[kind].add(name, outlet);
      this.#confirm(reply, 'subscribe', kind, name, outlet);
    }
    this.#noteStanding(outlet);
  }

  /** No names stand for all that the client has. */
  unsubscribe(client: Client, kind: Kind, names: readonly Span[], reply: Reply): void {
    const outlet = this.#outlets.get(client);
    const topics = this.audience[kind];
    if (names.some(({ start, end }) => end - start > MAX_NAME_BYTES)) throw NAME_TOO_LONG;
    const leaving = names.length > 0 ? names : Array.from(topics.of(outlet), ({ key }) => key);
    if (leaving.length === 0) this.#confirm(reply, 'unsubscribe', kind, undefined, outlet);
    for (const name of leaving) {
      const topic = topics.find(name);
      if (topic && outlet) topics.remove(topic, outlet);
      this.#confirm(reply, 'unsubscribe', kind, name, outlet);
    }
    if (outlet) this.#noteStanding(outlet);
  }

  /** Like `publishInShard`, returns the number of receivers on this node. */
  publish(channel: Span, message: Span): number {
    if (channel.end - channel.start > MAX_NAME_BYTES) throw NAME_TOO_LONG;
    this.#frontend.node.supervision?.relay.publish(Parcel.message, channel, message);
    return this.audience.deliver(channel, message, 'nothing');
  }

  publishInShard(channel: Span, message: Span): number {
    this.#frontend.node.supervision?.relay.publish(Parcel.shardMessage, channel, message);
    return this.audience.deliverInShard(channel, message);
  }

  /** The node's standing, or its group's topology, may have changed. */
  topologyChanged(): void {
    const frontend = this.#frontend;
    const { supervision } = frontend.node;
    if (!supervision) return;
    frontend.tracking.topologyChanged();
    const slots = supervision.member.shard?.slots ?? [];
    for (const { key, parties } of this.audience.shardChannels.all) {
      const slot = slotOf(key.block.bytes, key.start, key.end);
      if (includesSlot(slots, slot)) continue;
      for (const { client } of parties) {
        const reply = frontend.spareReply(client.protocol);
        this.unsubscribe(client, 'shardChannels', [key], reply);
        client.push(reply.output, 'nothing');
      }
    }
  }

  forget(client: Client): void {
    const outlet = this.#outlets.get(client);
    if (!outlet) return;
    for (const kind of KINDS) {
      const topics = this.audience[kind];
      for (const topic of topics.of(outlet)) topics.remove(topic, outlet);
    }
    this.#noteStanding(outlet);
  }

  settingsChanged(): void {
    this.#events.settingsChanged();
  }

  readonly #receive = (kind: number, channel: Span, message: Span): void => {
    if (kind === Parcel.message) this.audience.deliver(channel, message, 'nothing');
    else this.audience.deliverInShard(channel, message);
  };

  #requireRoom(kind: Kind, names: readonly Span[], outlet: Outlet): void {
    let count = KINDS.reduce((sum, each) => sum + this.audience[each].subscriptionCount, 0);
    let bytes = KINDS.reduce((sum, each) => sum + this.audience[each].nameBytes, 0);
    for (const name of names) {
      if (name.end - name.start > MAX_NAME_BYTES) throw NAME_TOO_LONG;
      const topic = this.audience[kind].find(name);
      if (!topic) bytes += name.end - name.start;
      if (!topic?.parties.has(outlet)) count++;
      if (count > MAX_SUBSCRIPTIONS || bytes > MAX_TOTAL_NAME_BYTES) throw TOO_MANY;
    }
  }

  #confirm(reply: Reply, verb: string, kind: Kind, name: Span | undefined, outlet: Outlet | undefined): void {
    const { channels, patterns, shardChannels } = this.audience;
    reply.pushOf(3);
    reply.text(VERB_PREFIXES[kind] + verb);
    reply.bulk(name);
    if (kind === 'shardChannels') reply.integer(shardChannels.countFor(outlet));
    else reply.integer(channels.countFor(outlet) + patterns.countFor(outlet));
  }

  #noteStanding(outlet: Outlet): void {
    const { client } = outlet;
    const isSubscriber = KINDS.some((kind) => this.audience[kind].countFor(outlet) > 0);
    if (isSubscriber === client.isSubscriber) return;
    client.setSubscriber(isSubscriber);
    if (isSubscriber) this.#outlets.set(client, outlet);
    else this.#outlets.delete(client);
    const { supervision } = this.#frontend.node;
    if (supervision) supervision.relay.receiver = this.#outlets.size > 0 ? this.#receive : undefined;
  }
}

// Carries messages to the other nodes of the group. Each goes straight from its node to each other one, over one link
// and at most once, so it is neither repeated nor overtaken. No link is dialled until there is something to send.
import { ByteQueue } from '../../protocol/byte-queue.ts';
import { NO_BYTES, type Span } from '../../protocol/bytes.ts';
import type { RelayGreeting } from '../../protocol/link.ts';
import type { Guest, GuestLink } from '../replication/replica-links.ts';
import type { ShardMember } from '../replication/shard-member.ts';
import { ECHO_FRAME } from './echo-watch.ts';
import { appendParcel, Parcel, type ParcelReceiver, readParcels } from './parcels.ts';
import { MAX_UNSENT_BYTES, PARCELS_FRAME, RelayPeer, type Sender } from './relay-peer.ts';

const ignore = (): void => {};

export class Relay {
  /** Unset while this node has no subscribers. */
  receiver: ParcelReceiver | undefined;
  readonly #member: ShardMember;
  readonly #sender: Sender;
  readonly #scratch = new ByteQueue(64 * 1024);
  /** What was published before this node heard of its group. */
  readonly #early = new ByteQueue(0);
  /** The latest link from each node. */
  readonly #incoming = new Map<string, GuestLink>();
  #knowsGroup = false;
  #peers: readonly RelayPeer[] = [];
  #shardPeers: readonly RelayPeer[] = [];
  #isFlushDue = false;

  constructor(member: ShardMember, sender: Sender) {
    this.#member = member;
    this.#sender = sender;
  }

  get hasShardPeers(): boolean {
    return this.#shardPeers.length > 0;
  }

  publish(kind: number, channel: Span, message: Span): void {
    if (!this.#knowsGroup) {
      if (this.#early.length < MAX_UNSENT_BYTES) appendParcel(this.#early, kind, channel, message);
      return;
    }
    appendParcel(this.#scratch, kind, channel, message);
    this.#send(kind === Parcel.message ? this.#peers : this.#shardPeers, this.#scratch);
    this.#scratch.clear();
  }

  sendToShard(parcels: Span): void {
    this.#send(this.#shardPeers, parcels);
  }

  /** Call after the member has adopted a topology. */
  update(): void {
    const { group, shard, self } = this.#member;
    if (group === undefined) return;
    const former = new Map(this.#peers.map((peer) => [peer.node.id, peer]));
    const others = group.nodes.filter(({ id }) => id !== self.id);
    this.#knowsGroup = true;
    this.#peers = others.map((node) => {
      const peer = former.get(node.id) ?? new RelayPeer(node, this.#sender);
      former.delete(node.id);
      peer.update(node);
      return peer;
    });
    for (const peer of former.values()) peer.stop();
    this.#shardPeers = this.#peers.filter(({ node }) => shard?.nodes.includes(node.id));
    if (this.#early.length > 0) this.#send(this.#peers, this.#early);
    this.#early.clear();
  }

  /** What is still on its way over the node's earlier link is dropped, since it could arrive out of order. */
  admit(link: GuestLink, { from }: RelayGreeting): Guest {
    this.#incoming.get(from)?.close('replaced by a newer link');
    this.#incoming.set(from, link);
    return {
      binary: (kind, payload) => {
        if (kind === ECHO_FRAME) link.sendBinary(kind, NO_BYTES);
        else if (kind !== PARCELS_FRAME || !readParcels(payload, this.receiver ?? ignore))
          link.refuse('the node cannot read a relayed message');
      },
      closed: () => {
        if (this.#incoming.get(from) === link) this.#incoming.delete(from);
      },
    };
  }

  #send(peers: readonly RelayPeer[], parcels: Span): void {
    for (let index = 0; index < peers.length; index++) peers[index].add(parcels);
    if (this.#isFlushDue) return;
    this.#isFlushDue = true;
    setImmediate(this.#flush);
  }

  readonly #flush = (): void => {
    this.#isFlushDue = false;
    for (const peer of this.#peers) peer.flush();
  };
}

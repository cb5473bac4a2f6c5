// Broadcasts over gossipsub. Each goes straight to every connected peer, and peers relay it around a broken link.
// Nothing is signed: only holders of the secret are on the mesh, so a header can simply name the sender.
import type { GossipSub, GossipsubOpts } from '@libp2p/gossipsub';
import type { PeerId } from '@libp2p/interface';

export const MAX_GOSSIP_BYTES = 1024 * 1024;
const TOPIC = 'picket/gossip';
const NEWLINE = 0x0a;

const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);

export const GOSSIP_OPTIONS: Partial<GossipsubOpts> = {
  globalSignaturePolicy: 'StrictNoSign',
  // The header is unique, so equal bodies are not taken for duplicates, and nothing needs hashing.
  msgIdFn: ({ data }) => data.subarray(0, data.indexOf(NEWLINE)),
  msgIdToStrFn: (id) => asBuffer(id).toString('latin1'),
  allowedTopics: [TOPIC],
  floodPublish: true,
  allowPublishToZeroTopicPeers: true,
  fallbackToFloodsub: false,
  tagMeshPeers: false,
  // An observation that was missed is stale by the time a heartbeat could offer it again.
  Dlazy: 0,
  gossipFactor: 0,
  idontwantMinDataSize: Number.POSITIVE_INFINITY,
  seenTTL: 10_000,
  // Peers that share an address or reconnect often must never be scored into silence.
  scoreParams: { IPColocationFactorWeight: 0, behaviourPenaltyWeight: 0 },
  maxInboundDataLength: 2 * MAX_GOSSIP_BYTES,
  maxOutboundBufferSize: 4 * MAX_GOSSIP_BYTES,
};

export interface GossipListener {
  /** The peer's subscription arrived, so broadcasts are addressed to it from now on. */
  subscribed(peer: PeerId): void;
  received(from: string, body: unknown): void;
}

export class Gossip {
  readonly #service: GossipSub;
  readonly #sender: string;
  readonly #listener: GossipListener;
  readonly #latest = new Map<string, { incarnation: string; sequence: number }>();
  #sequence = 0;

  constructor(service: GossipSub, id: string, incarnation: string, listener: GossipListener) {
    this.#service = service;
    this.#sender = `${id} ${incarnation}`;
    this.#listener = listener;
    service.addEventListener('subscription-change', ({ detail }) => {
      if (detail.subscriptions.some(({ subscribe }) => subscribe)) listener.subscribed(detail.peerId);
    });
    service.addEventListener('message', ({ detail }) => this.#receive(asBuffer(detail.data)));
    service.subscribe(TOPIC);
  }

  reaches(peer: PeerId): boolean {
    return this.#service.getSubscribers(TOPIC).some((subscriber) => subscriber.equals(peer));
  }

  async publish(body: unknown): Promise<void> {
    const data = Buffer.from(`${this.#sender} ${++this.#sequence}\n${JSON.stringify(body)}`);
    if (data.length > MAX_GOSSIP_BYTES)
      throw new Error(`${data.length} bytes is over the limit of ${MAX_GOSSIP_BYTES}`);
    await this.#service.publish(TOPIC, data);
  }

  #receive(data: Buffer): void {
    const headerBytes = data.indexOf(NEWLINE);
    const [from, incarnation, digits] = data.toString('latin1', 0, headerBytes).split(' ');
    const sequence = Number(digits);
    const latest = this.#latest.get(from);
    // A relayed message can arrive after a newer one that came directly.
    if (latest?.incarnation === incarnation && latest.sequence >= sequence) return;
    let body: unknown;
    try {
      body = JSON.parse(data.toString('utf8', headerBytes + 1));
    } catch {
      return;
    }
    this.#latest.set(from, { incarnation, sequence });
    this.#listener.received(from, body);
  }
}

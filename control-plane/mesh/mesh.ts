// The sentinels' network: one link to each admitted peer, direct messages on it, and gossip to all.
// Both ends of a pair dial, so whichever starts last connects at once; the lower id then chooses one connection.
import type { Connection, Stream } from '@libp2p/interface';
import { type Address, formatAddress, sameAddress } from '../../protocol/address.ts';
import { newIdentifier } from '../../runtime/identifier.ts';
import type { Logger } from '../../runtime/logger.ts';
import { Warnings } from '../../runtime/warnings.ts';
import { Dialer } from './dialer.ts';
import { Gossip } from './gossip.ts';
import { createHost, type Host, listen, meshAddress } from './host.ts';
import { Link, PULSE_MS } from './link.ts';
import { type Hello, type Packet, PROTOCOL_VERSION, STREAM_PROTOCOL } from './packets.ts';

export interface MeshOptions {
  readonly id: string;
  readonly keySeed: Uint8Array;
  readonly bind: string;
  readonly self: Address;
  readonly peers: readonly Address[];
  readonly secret: string | undefined;
  readonly logger: Logger;
}

export interface Peer<Greeting> {
  readonly id: string;
  readonly address: Address;
  readonly greeting: Greeting;
}

export interface MeshListener<Greeting, Message> {
  greeting(): Greeting;
  /** To dial as well as the peers in the options. Asked at the start, and at each `greetAgain`. */
  members?(): readonly Address[];
  /** Why the peer may not be connected, as a line for the log; undefined to admit it. */
  objection(peer: Peer<Greeting>): string | undefined;
  /** The peer has connected, or has a new greeting. */
  greeted(peer: Peer<Greeting>): void;
  disconnected(id: string): void;
  received(from: string, message: Message): void;
  gossiped(from: string, body: unknown): void;
}

export class Mesh<Greeting, Message> {
  readonly #options: MeshOptions;
  readonly #listener: MeshListener<Greeting, Message>;
  readonly #warnings: Warnings;
  readonly #incarnation = newIdentifier();
  readonly #links = new Map<Connection, Link>();
  /** By the peer's id. */
  readonly #admitted = new Map<string, Link>();
  #dialers: Dialer[] = [];
  #host: Host | undefined;
  #gossip: Gossip | undefined;
  #pulse: NodeJS.Timeout | undefined;
  #isStopped = false;

  constructor(options: MeshOptions, listener: MeshListener<Greeting, Message>) {
    this.#options = options;
    this.#listener = listener;
    this.#warnings = new Warnings(options.logger);
  }

  async start(): Promise<void> {
    const { id, keySeed, secret, bind, self } = this.#options;
    const host = await createHost(keySeed, secret);
    this.#host = host;
    this.#gossip = new Gossip(host.services.gossip, id, this.#incarnation, {
      subscribed: (peerId) => {
        const link = [...this.#admitted.values()].find(({ connection }) => connection.remotePeer.equals(peerId));
        if (link) this.#subscribed(link);
      },
      received: (from, body) => this.#listener.gossiped(from, body),
    });
    host.addEventListener('connection:open', ({ detail }) => this.#open(detail));
    await host.handle(STREAM_PROTOCOL, (stream, connection) => this.#attach(connection, stream), {
      maxInboundStreams: 1,
    });
    await listen(host, meshAddress({ host: bind, port: self.port }));
    this.#pulse = setInterval(() => this.#checkLinks(), PULSE_MS);
    this.#updateDialers();
  }

  /** Dropped if the peer is not connected. */
  send(to: string, message: Message): void {
    const link = this.#admitted.get(to);
    if (link?.isUp) link.send({ type: 'message', body: message });
  }

  gossip(body: unknown): void {
    if (this.#isStopped) return;
    this.#gossip?.publish(body).catch((error: Error) => this.#warnings.warn(`gossip was dropped: ${error.message}`));
  }

  /** Sends every peer the current greeting, and judges each again in its light. */
  greetAgain(): void {
    for (const link of [...this.#links.values()]) {
      link.send(this.#hello());
      if (link.hello && !link.isRefused) this.#judge(link, link.hello);
    }
    this.#updateDialers();
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    clearInterval(this.#pulse);
    for (const dialer of this.#dialers) dialer.stop();
    // A graceful close would wait for a peer that may be frozen.
    for (const link of [...this.#links.values()]) link.close('this sentinel is stopping');
    await this.#host?.stop();
  }

  #updateDialers(): void {
    const { self, peers } = this.#options;
    const host = this.#host;
    if (!host || !this.#pulse || this.#isStopped) return;
    const addresses = [...peers, ...(this.#listener.members?.() ?? [])];
    const wanted = new Map(addresses.map((address) => [formatAddress(address), address]));
    wanted.delete(formatAddress(self));
    const before = this.#dialers;
    this.#dialers = [...wanted.values()].map(
      (address) => before.find((dialer) => sameAddress(dialer.address, address)) ?? this.#newDialer(host, address),
    );
    for (const dialer of before) if (!this.#dialers.includes(dialer)) dialer.stop();
    for (const dialer of this.#dialers) dialer.wake();
  }

  #newDialer(host: Host, address: Address): Dialer {
    // The peer may know itself by another address than the one that is dialled here.
    let answeredId: string | undefined;
    return new Dialer(host, address, this.#warnings, {
      isLinked: () =>
        [...this.#admitted].some(
          ([id, { hello }]) => id === answeredId || (hello && sameAddress(hello.address, address)),
        ),
      dialled: async (connection) => {
        const link = this.#links.get(connection);
        if (!link) return;
        const closed = new Promise((resolve) => connection.addEventListener('close', resolve));
        connection.newStream(STREAM_PROTOCOL).then(
          (stream) => this.#attach(connection, stream),
          (error: Error) => link.close(error.message),
        );
        await closed;
        answeredId = link.hello?.id;
      },
    });
  }

  #hello(): Hello {
    const { id, self: address } = this.#options;
    const greeting = this.#listener.greeting();
    return { type: 'hello', version: PROTOCOL_VERSION, id, incarnation: this.#incarnation, address, greeting };
  }

  #open(connection: Connection): void {
    const link = new Link(connection, {
      received: (_, packet) => this.#receive(link, packet),
      closed: (_, reason) => {
        this.#links.delete(connection);
        this.#dismiss(link, reason);
      },
    });
    this.#links.set(connection, link);
    if (this.#isStopped) link.close('this sentinel is stopping');
  }

  #attach(connection: Connection, stream: Stream): void {
    this.#links.get(connection)?.attach(stream, this.#hello());
  }

  #receive(link: Link, packet: Packet): void {
    if (packet.type === 'hello') {
      this.#judge(link, packet);
    } else if (!link.hello) {
      link.close('it sent no hello');
    } else if (packet.type === 'message' && link.isUp) {
      this.#listener.received(link.hello.id, packet.body as Message);
    } else if (packet.type === 'chosen') {
      this.#admit(link, link.hello.id);
    } else if (packet.type === 'subscribed' && !link.peerHasSubscription) {
      link.peerHasSubscription = true;
      this.#announceIfUp(link);
    }
  }

  #judge(link: Link, hello: Hello): void {
    const objection = this.#versionObjection(link, hello) ?? this.#listener.objection(this.#peerOf(hello));
    if (objection !== undefined) {
      this.#warnings.warn(objection);
      link.refuse();
      this.#dismiss(link, 'it was refused');
      return;
    }
    link.hello = hello;
    if (link.isUp) this.#listener.greeted(this.#peerOf(hello));
    else if (this.#options.id < hello.id && this.#admitted.get(hello.id) !== link) this.#choose(link, hello);
  }

  #versionObjection({ connection }: Link, { version, address }: Hello): string | undefined {
    if (version === PROTOCOL_VERSION) return undefined;
    const where = address?.host ? formatAddress(address) : connection.remoteAddr.toString();
    return `the sentinel at ${where} speaks mesh protocol ${version} and this one speaks ${PROTOCOL_VERSION}; run matching versions of Picket`;
  }

  /**
   * The first connection stays, unless the peer has given up on it by restarting or dialling again. Gossipsub loses
   * track of its streams if a connection is replaced while it opens them, so it is started only on the chosen one.
   */
  #choose(link: Link, hello: Hello): void {
    const rival = this.#admitted.get(hello.id);
    if (rival?.hello?.incarnation === hello.incarnation && rival.connection.direction !== link.connection.direction) {
      link.close('there is another connection');
      return;
    }
    this.#admit(link, hello.id);
    link.send({ type: 'chosen' });
    // Gossipsub opens its stream to a peer once that is identified, and the peer then opens one back.
    this.#host?.services.identify.identify(link.connection).catch((error: Error) => link.close(error.message));
  }

  #admit(link: Link, id: string): void {
    this.#admitted.get(id)?.close('a new connection replaced it');
    this.#admitted.set(id, link);
  }

  #subscribed(link: Link): void {
    if (link.hasSubscription) return;
    link.send({ type: 'subscribed' });
    link.hasSubscription = true;
    this.#announceIfUp(link);
  }

  #announceIfUp(link: Link): void {
    const { hello } = link;
    if (!link.isUp || !hello || this.#admitted.get(hello.id) !== link) return;
    for (const dialer of this.#dialers) if (sameAddress(dialer.address, hello.address)) dialer.succeeded();
    this.#options.logger.info(`connected to the sentinel at ${formatAddress(hello.address)}`);
    this.#listener.greeted(this.#peerOf(hello));
  }

  #dismiss(link: Link, reason: string): void {
    const { hello } = link;
    if (!hello || this.#admitted.get(hello.id) !== link) return;
    this.#admitted.delete(hello.id);
    if (this.#isStopped) return;
    for (const dialer of this.#dialers) dialer.wake();
    if (!link.isUp) return;
    this.#options.logger.info(`lost the sentinel at ${formatAddress(hello.address)}: ${reason}`);
    this.#listener.disconnected(hello.id);
  }

  #checkLinks(): void {
    for (const link of [...this.#links.values()]) {
      // Gossipsub never reopens a stream that failed on a live connection.
      if (link.isUp && !this.#gossip?.reaches(link.connection.remotePeer)) link.close('its gossip stream failed');
      else link.pulse();
    }
  }

  #peerOf({ id, address, greeting }: Hello): Peer<Greeting> {
    return { id, address, greeting: greeting as Greeting };
  }
}

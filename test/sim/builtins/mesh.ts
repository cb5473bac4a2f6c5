// The sentinels' mesh without libp2p, which cannot run in virtual time: the same greetings, messages and gossip over
// simulated connections, with the same pings.
import { formatAddress, MESH_PORT_OFFSET, sameAddress } from '../../../protocol/address.ts';
import type { Endpoint } from '../os/network.ts';
import { running } from '../os/scheduler.ts';
import { clearInterval, setInterval } from './globals.ts';

const PULSE_MS = 250;
const SILENT_PULSES = 6;
const GOSSIP_LOSS = 0.02;

interface Link {
  readonly endpoint: Endpoint;
  readonly isOutbound: boolean;
  peer?: { id: string; address: { host: string; port: number }; greeting: unknown };
  silentPulses: number;
  hasSent: boolean;
}

export class Mesh {
  readonly #options;
  readonly #listener;
  readonly #process = running.thread.process;
  readonly #links = new Set<Link>();
  readonly #admitted = new Map<string, Link>();
  #pulse;
  #pulseCount = 0;

  constructor(options, listener) {
    this.#options = options;
    this.#listener = listener;
  }

  async start(): Promise<void> {
    const process = this.#process;
    const accept = (endpoint: Endpoint): void => this.#open(endpoint, false);
    if (process.isAlive) process.machine.listeners.set(this.#options.self.port + MESH_PORT_OFFSET, { process, accept });
    this.#pulse = setInterval(() => this.#checkLinks(), PULSE_MS);
    this.#dial();
  }

  async stop(): Promise<void> {
    clearInterval(this.#pulse);
    this.#pulse = undefined;
    this.#admitted.clear();
    for (const link of this.#links) this.#close(link);
  }

  send(to: string, body: unknown): void {
    const link = this.#admitted.get(to);
    if (link) this.#write(link, { type: 'message', body });
  }

  /** A peer passes gossip on to those that its author has no link to. */
  gossip(body: unknown): void {
    const reached = [this.#options.id, ...this.#admitted.keys()];
    for (const link of this.#admitted.values()) this.#write(link, { type: 'gossip', from: reached[0], reached, body });
  }

  greetAgain(): void {
    for (const link of [...this.#links]) {
      this.#greet(link);
      if (link.peer) this.#judge(link);
    }
  }

  #dial(): void {
    const { self, peers } = this.#options;
    const pulseCount = this.#pulseCount;
    const isWanted = (): boolean => this.#pulse !== undefined && this.#pulseCount - pulseCount < 3;
    const wanted = [...peers, ...this.#listener.members()].map((address) => [formatAddress(address), address]);
    for (const address of new Map(wanted).values()) {
      const known = [self, ...Array.from(this.#admitted.values(), ({ peer }) => peer?.address)];
      if (known.some((other) => sameAddress(other, address))) continue;
      const opened = (endpoint: Endpoint | undefined) => endpoint && this.#open(endpoint, true);
      this.#process.machine.network.connect(
        this.#process.main,
        address.host,
        address.port + MESH_PORT_OFFSET,
        isWanted,
        opened,
      );
    }
  }

  #open(endpoint: Endpoint, isOutbound: boolean): void {
    const link: Link = { endpoint, isOutbound, silentPulses: 0, hasSent: false };
    const close = (): void => this.#close(link);
    this.#links.add(link);
    endpoint.reader = { data: (text) => this.#read(link, JSON.parse(text as string)), end: close, reset: close };
    endpoint.readSoon();
    if (this.#pulse) this.#greet(link);
    else close();
  }

  #greet(link: Link): void {
    const { id, self: address } = this.#options;
    this.#write(link, { type: 'hello', peer: { id, address, greeting: this.#listener.greeting() } });
  }

  #write(link: Link, packet: object): void {
    link.hasSent = true;
    if (this.#process.enterSystem()) link.endpoint.send(JSON.stringify(packet));
  }

  #read(link: Link, packet): void {
    link.silentPulses = 0;
    if (packet.type === 'hello') {
      link.peer = packet.peer;
      this.#judge(link);
    } else if (!link.peer || this.#admitted.get(link.peer.id) !== link) {
      return;
    } else if (packet.type === 'message') {
      this.#listener.received(link.peer.id, packet.body);
    } else if (packet.type === 'gossip' && !this.#process.scheduler.chance.of(GOSSIP_LOSS)) {
      for (const [id, onward] of this.#admitted)
        if (packet.from === link.peer.id && !packet.reached.includes(id)) this.#write(onward, packet);
      this.#listener.gossiped(packet.from, packet.body);
    }
  }

  #judge(link: Link): void {
    const peer = link.peer as NonNullable<Link['peer']>;
    const objection = this.#listener.objection(peer);
    if (objection !== undefined) this.#options.logger.warn(objection);
    const rival = this.#admitted.get(peer.id) ?? link;
    // When both dial at once, both keep the connection that the lower id made.
    const isSurplus = rival.isOutbound !== link.isOutbound && link.isOutbound !== this.#options.id < peer.id;
    if (objection !== undefined || isSurplus) {
      this.#close(link);
      return;
    }
    if (rival !== link) this.#close(rival);
    this.#admitted.set(peer.id, link);
    this.#listener.greeted(peer);
  }

  #close(link: Link): void {
    link.endpoint.close();
    this.#links.delete(link);
    if (!link.peer || this.#admitted.get(link.peer.id) !== link) return;
    this.#admitted.delete(link.peer.id);
    this.#listener.disconnected(link.peer.id);
  }

  #checkLinks(): void {
    this.#pulseCount++;
    for (const link of [...this.#links]) {
      if (++link.silentPulses > SILENT_PULSES) this.#close(link);
      else if (!link.hasSent) this.#write(link, { type: 'ping' });
      link.hasSent = false;
    }
    this.#dial();
  }
}

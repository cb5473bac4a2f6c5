// One connection to a peer with its direct stream, and the pings that expose a connection that is dead but not closed.
import type { Connection, Stream } from '@libp2p/interface';
import { encodePacket, type Hello, type Packet, PacketReader } from './packets.ts';

export const PULSE_MS = 250;
// Counted in pulses and not in time, so a process that was itself stalled does not drop healthy links.
const SILENT_PULSES = 6;
const SETUP_PULSES = 12;
const MAX_QUEUED_BYTES = 8 * 1024 * 1024;

export interface LinkListener {
  received(link: Link, packet: Packet): void;
  closed(link: Link, reason: string): void;
}

export class Link {
  readonly connection: Connection;
  /** The peer's latest hello, whether or not it was admitted. */
  hello: Hello | undefined;
  isRefused = false;
  hasSubscription = false;
  peerHasSubscription = false;
  readonly #listener: LinkListener;
  readonly #reader = new PacketReader();
  #stream: Stream | undefined;
  #isClosed = false;
  #hasSent = false;
  #silentPulses = 0;
  #agePulses = 0;

  constructor(connection: Connection, listener: LinkListener) {
    this.connection = connection;
    this.#listener = listener;
    connection.addEventListener('close', () => this.close('the connection closed'));
  }

  /** Gossip and messages both flow, both ways. */
  get isUp(): boolean {
    return this.hasSubscription && this.peerHasSubscription;
  }

  attach(stream: Stream, hello: Hello): void {
    this.#stream = stream;
    stream.maxWriteBufferLength = MAX_QUEUED_BYTES;
    stream.addEventListener('message', ({ data }) => this.#read(data.subarray()));
    stream.addEventListener('close', ({ error }) => this.close(error?.message ?? 'the connection closed'));
    this.send(hello);
  }

  send(packet: Packet): void {
    if (this.#isClosed || !this.#stream) return;
    this.#hasSent = true;
    try {
      this.#stream.send(encodePacket(packet));
    } catch (error) {
      this.close((error as Error).message);
    }
  }

  /** The link stays open until the next pulse, because a reset could overtake the hello that tells the peer why. */
  refuse(): void {
    this.isRefused = true;
  }

  pulse(): void {
    if (this.isRefused) this.close('it was refused');
    else if (++this.#silentPulses > SILENT_PULSES) this.close('it went silent');
    else if (++this.#agePulses > SETUP_PULSES && !this.isUp) this.close('it did not finish connecting');
    else if (!this.#hasSent) this.send({ type: 'ping' });
    this.#hasSent = false;
  }

  close(reason: string): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.connection.abort(new Error(reason));
    this.#listener.closed(this, reason);
  }

  #read(chunk: Uint8Array): void {
    this.#silentPulses = 0;
    let packets: Packet[];
    try {
      packets = this.#reader.read(chunk);
    } catch (error) {
      this.close((error as Error).message);
      return;
    }
    for (const packet of packets) {
      if (!this.#isClosed && !this.isRefused) this.#listener.received(this, packet);
    }
  }
}

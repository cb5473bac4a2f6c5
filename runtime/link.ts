// A connection between two Picket processes: versioned, framed, and opened only once each has proved that it knows the
// secret. After the preamble, every frame is [kind: 1 byte][length: 4 bytes, little-endian][payload].
import { createHmac, randomBytes } from 'node:crypto';
import type { Address } from '../protocol/address.ts';
import { ByteQueue } from '../protocol/byte-queue.ts';
import { type Block, equalBytes, Slice, type Span } from '../protocol/bytes.ts';
import { sameSecret } from './credentials.ts';
import { Wire, type WireListener } from './wire.ts';

export const LINK_VERSION = 1;

/** No RESP request starts with this byte. */
const PREAMBLE = Slice.of(Buffer.from('\xffPICKET\n', 'latin1'));
const HEADER_BYTES = 5;
const HANDSHAKE = 0;
const MESSAGE = 1;
/** Kinds from here up carry bytes that the link's users define. */
export const FIRST_BINARY_KIND = 2;
const MAX_HANDSHAKE_BYTES = 2048;
const MAX_MESSAGE_BYTES = 16 << 20;
/** A frame's gigabyte, and a last change that moves an element of the largest size. */
const MAX_BINARY_BYTES = 1600 << 20;
const HANDSHAKE_MS = 2000;
/** A payload up to this size is copied behind its header, to save a system call. */
const JOINED_BYTES = 128 * 1024;

const outgoing = new ByteQueue(4 * JOINED_BYTES);

interface Handshake {
  readonly version?: number;
  readonly nonce?: string;
  readonly proof?: string;
  readonly refused?: string;
}

export interface LinkEnd {
  readonly reason: string;
  /** The system's error code, or `REFUSED` if either side turned the other away. */
  readonly code: string | undefined;
}

export interface LinkListener<Incoming> {
  opened?(): void;
  message(message: Incoming): void;
  /** The payload is valid only during the call. Without this method, binary frames are refused. */
  binary?(kind: number, payload: Slice): void;
  /** All the frames of one read have been delivered. */
  settled?(): void;
  drained?(): void;
  /** Called once, and never from inside a call to the link. */
  closed(end: LinkEnd): void;
}

/** A read can end anywhere, so the start of the preamble is enough. The handshake checks the rest. */
export function opensLink(block: Block, length: number): boolean {
  return equalBytes(block, 0, PREAMBLE.block, 0, Math.min(length, PREAMBLE.length));
}

export class Link<Incoming, Outgoing> implements WireListener {
  readonly wire: Wire;
  readonly #listener: LinkListener<Incoming>;
  readonly #secret: string;
  readonly #side: 'dialer' | 'acceptor';
  readonly #nonce = randomBytes(16).toString('hex');
  readonly #input = new ByteQueue(4 << 20);
  readonly #handshakeTimer = setTimeout(() => this.close('no answer'), HANDSHAKE_MS);
  #peerNonce: string | undefined;
  #skippedBytes = 0;
  #awaitedBytes = 0;
  #authenticated = false;
  #end: LinkEnd | undefined;

  /** Dials an address, or takes over an accepted wire whose first bytes are about to be passed on. */
  constructor(peer: Address | Wire, secret: string | undefined, listener: LinkListener<Incoming>) {
    this.#listener = listener;
    this.#secret = secret ?? '';
    this.#side = peer instanceof Wire ? 'acceptor' : 'dialer';
    this.wire = peer instanceof Wire ? peer : Wire.dial(peer, this);
    if (this.#side === 'acceptor') {
      this.#skippedBytes = PREAMBLE.length;
      return;
    }
    this.wire.write(PREAMBLE.block.bytes, 0, PREAMBLE.length);
    this.#sendJson(HANDSHAKE, { version: LINK_VERSION, nonce: this.#nonce });
  }

  get isOpen(): boolean {
    return this.#authenticated && this.wire.isOpen;
  }

  /** How much has come of the frame that is on its way. */
  get arrivedBytes(): number {
    return this.#input.length;
  }

  /** The whole size of that frame; 0 until its header is here. */
  get awaitedBytes(): number {
    return this.#awaitedBytes;
  }

  send(message: Outgoing): void {
    if (this.#authenticated) this.#sendJson(MESSAGE, message);
  }

  sendBinary(kind: number, { block, start, end }: Span): void {
    const at = outgoing.reserve(HEADER_BYTES);
    outgoing.block.view.setUint8(at, kind);
    outgoing.block.view.setUint32(at + 1, end - start, true);
    outgoing.end += HEADER_BYTES;
    const joined = end - start <= JOINED_BYTES;
    if (joined) outgoing.append(block, start, end);
    this.wire.write(outgoing.block.bytes, outgoing.start, outgoing.end);
    outgoing.clear();
    if (!joined) this.wire.write(block.bytes, start, end);
  }

  close(reason: string, code?: string): void {
    this.#end ??= { reason, code };
    this.wire.destroy();
  }

  /** Closes, and tells the peer why. */
  refuse(reason: string): void {
    this.#end ??= { reason, code: 'REFUSED' };
    this.#sendJson(HANDSHAKE, { refused: reason });
    this.wire.finish();
  }

  received(block: Block, length: number): void {
    const input = this.#input;
    if (input.length === 0) {
      const skipped = Math.min(this.#skippedBytes, length);
      this.#skippedBytes -= skipped;
      const stop = this.#readFrames(block, skipped, length);
      if (stop < length) input.append(block, stop, length);
    } else {
      input.append(block, 0, length);
      input.consume(this.#readFrames(input.block, input.start, input.end) - input.start);
    }
    // All at once: growing step by step would copy a huge frame over and over, each time without a break.
    if (this.#awaitedBytes > 0) input.reserve(this.#awaitedBytes - input.length);
    if (this.isOpen) this.#listener.settled?.();
  }

  ended(): void {
    this.close('closed by the peer');
  }

  drained(): void {
    this.#listener.drained?.();
  }

  closed(error: NodeJS.ErrnoException | undefined): void {
    clearTimeout(this.#handshakeTimer);
    this.#listener.closed(this.#end ?? { reason: error?.message || 'closed', code: error?.code });
  }

  #limitFor(kind: number): number {
    if (kind === HANDSHAKE) return MAX_HANDSHAKE_BYTES;
    if (!this.#authenticated) return -1;
    if (kind === MESSAGE) return MAX_MESSAGE_BYTES;
    return this.#listener.binary ? MAX_BINARY_BYTES : -1;
  }

  #readFrames(block: Block, start: number, end: number): number {
    let at = start;
    this.#awaitedBytes = 0;
    while (at + HEADER_BYTES <= end && this.wire.isOpen) {
      const kind = block.bytes[at];
      const length = block.view.getUint32(at + 1, true);
      if (length > this.#limitFor(kind)) {
        this.refuse("the peer does not speak Picket's link protocol");
        break;
      }
      const stop = at + HEADER_BYTES + length;
      if (stop > end) {
        this.#awaitedBytes = stop - at;
        break;
      }
      if (kind >= FIRST_BINARY_KIND) this.#listener.binary?.(kind, new Slice(block, at + HEADER_BYTES, stop));
      else this.#readJson(kind, block.bytes.toString('utf8', at + HEADER_BYTES, stop));
      at = stop;
    }
    return at;
  }

  #readJson(kind: number, text: string): void {
    let value: object;
    try {
      value = { ...JSON.parse(text) };
    } catch {
      this.refuse('a message is not JSON');
      return;
    }
    if (kind === MESSAGE) this.#listener.message(value as Incoming);
    else this.#shakeHands(value);
  }

  /** The dialer proves itself first, so that merely connecting yields nothing to guess the secret against. */
  #shakeHands({ version, nonce, proof, refused }: Handshake): void {
    if (typeof refused === 'string') {
      this.close(refused, 'REFUSED');
    } else if (this.#peerNonce === undefined) {
      this.#greet(version, nonce);
    } else if (this.#authenticated || typeof proof !== 'string' || !sameSecret(proof, this.#proofBy('peer'))) {
      this.refuse('the two sides have different secrets; give both the same PICKET_SECRET');
    } else {
      if (this.#side === 'acceptor') this.#sendJson(HANDSHAKE, { proof: this.#proofBy('self') });
      clearTimeout(this.#handshakeTimer);
      this.#authenticated = true;
      this.#listener.opened?.();
    }
  }

  #greet(version: unknown, nonce: unknown): void {
    if (version !== LINK_VERSION || typeof nonce !== 'string') {
      const theirs = typeof version === 'number' ? version : 'unknown';
      this.refuse(`link version ${theirs} met link version ${LINK_VERSION}; run the same Picket on both sides`);
      return;
    }
    this.#peerNonce = nonce;
    const greeting = { version: LINK_VERSION, nonce: this.#nonce };
    this.#sendJson(HANDSHAKE, this.#side === 'acceptor' ? greeting : { proof: this.#proofBy('self') });
  }

  #proofBy(prover: 'self' | 'peer'): string {
    const byDialer = (prover === 'self') === (this.#side === 'dialer');
    const nonces = prover === 'self' ? [this.#nonce, this.#peerNonce] : [this.#peerNonce, this.#nonce];
    return createHmac('sha256', this.#secret)
      .update(JSON.stringify(['picket link', byDialer, ...nonces]))
      .digest('hex');
  }

  #sendJson(kind: number, value: unknown): void {
    this.sendBinary(kind, Slice.of(Buffer.from(JSON.stringify(value))));
  }
}

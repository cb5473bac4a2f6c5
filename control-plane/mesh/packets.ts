// The mesh's direct stream on the wire: JSON packets, each behind its length as four little-endian bytes.
import type { Address } from '../../protocol/address.ts';

/** The version is in the hello and not in this name, so that a mismatch can be reported with both numbers. */
export const STREAM_PROTOCOL = '/picket/mesh';
export const PROTOCOL_VERSION = 1;
export const MAX_PACKET_BYTES = 2 * 1024 * 1024;
const LENGTH_BYTES = 4;

/** The first packet in each direction, sent again whenever the greeting changes. */
export interface Hello {
  readonly type: 'hello';
  readonly version: number;
  readonly id: string;
  /** New at each start. */
  readonly incarnation: string;
  readonly address: Address;
  readonly greeting: unknown;
}

export type Packet =
  | Hello
  /** From the lower id of a pair: this is the connection to keep. */
  | { readonly type: 'chosen' }
  /** The sender has the receiver's gossip subscription. */
  | { readonly type: 'subscribed' }
  | { readonly type: 'ping' }
  | { readonly type: 'message'; readonly body: unknown };

export function encodePacket(packet: Packet): Buffer {
  const text = JSON.stringify(packet);
  const length = Buffer.byteLength(text);
  const bytes = Buffer.allocUnsafe(LENGTH_BYTES + length);
  bytes.writeUInt32LE(length);
  bytes.write(text, LENGTH_BYTES);
  return bytes;
}

export class PacketReader {
  #rest: Buffer = Buffer.alloc(0);

  /** Returns the packets that this chunk completes, and throws if one is too long or malformed. */
  read(chunk: Uint8Array): Packet[] {
    const packets: Packet[] = [];
    let bytes: Buffer = Buffer.concat([this.#rest, chunk]);
    while (bytes.length >= LENGTH_BYTES) {
      const length = bytes.readUInt32LE();
      if (length > MAX_PACKET_BYTES) throw new Error(`a packet of ${length} bytes is over the limit`);
      const end = LENGTH_BYTES + length;
      if (bytes.length < end) break;
      const packet = JSON.parse(bytes.toString('utf8', LENGTH_BYTES, end));
      if (typeof packet?.type !== 'string') throw new Error('a packet has no type');
      packets.push(packet);
      bytes = bytes.subarray(end);
    }
    this.#rest = bytes;
    return packets;
  }
}

// What nodes relay to each other. A parcel is [kind: 1 byte][channel length: 4][message length: 4][channel][message].
import type { ByteQueue } from '../../protocol/byte-queue.ts';
import { Slice, type Span } from '../../protocol/bytes.ts';

export const Parcel = { message: 0, shardMessage: 1 } as const;

const HEADER_BYTES = 9;
/** Room for the channel of a keyspace event on the longest key. */
const MAX_CHANNEL_BYTES = 128 * 1024;
const MAX_MESSAGE_BYTES = 512 << 20;

export type ParcelReceiver = (kind: number, channel: Span, message: Span) => void;

export function appendParcel(queue: ByteQueue, kind: number, channel: Span, message: Span): void {
  const at = queue.reserve(HEADER_BYTES);
  const { view } = queue.block;
  view.setUint8(at, kind);
  view.setUint32(at + 1, channel.end - channel.start, true);
  view.setUint32(at + 5, message.end - message.start, true);
  queue.end += HEADER_BYTES;
  queue.append(channel.block, channel.start, channel.end);
  queue.append(message.block, message.start, message.end);
}

/** False if it came upon something that is no parcel. */
export function readParcels({ block, start, end }: Span, receive: ParcelReceiver): boolean {
  const { view } = block;
  let at = start;
  while (at + HEADER_BYTES <= end) {
    const kind = view.getUint8(at);
    const channelBytes = view.getUint32(at + 1, true);
    const messageBytes = view.getUint32(at + 5, true);
    if (kind > Parcel.shardMessage || channelBytes > MAX_CHANNEL_BYTES || messageBytes > MAX_MESSAGE_BYTES)
      return false;
    const messageAt = at + HEADER_BYTES + channelBytes;
    if (messageAt + messageBytes > end) return false;
    receive(
      kind,
      new Slice(block, at + HEADER_BYTES, messageAt),
      new Slice(block, messageAt, messageAt + messageBytes),
    );
    at = messageAt + messageBytes;
  }
  return at === end;
}

// The checksummed unit of every log and snapshot: [length][length inverted][CRC-32 of payload][payload], little-endian.
// The inverted copy tells a damaged length from a frame that was cut short.
import { crc32 } from 'node:zlib';

export const FRAME_HEADER_BYTES = 12;

/** Fills in the header of a frame whose payload already follows the room left for it. */
export function sealFrame(frame: Buffer): Buffer {
  const length = frame.length - FRAME_HEADER_BYTES;
  frame.writeUInt32LE(length, 0);
  frame.writeUInt32LE(~length >>> 0, 4);
  frame.writeUInt32LE(crc32(frame.subarray(FRAME_HEADER_BYTES)), 8);
  return frame;
}

export function frameOf(payload: Uint8Array): Buffer {
  return sealFrame(Buffer.concat([Buffer.alloc(FRAME_HEADER_BYTES), payload]));
}

/** The size, header included, of the frame whose header starts at `at`; undefined if the header is damaged. */
export function frameSize(bytes: Buffer, at: number): number | undefined {
  const length = bytes.readUInt32LE(at);
  return ~length >>> 0 === bytes.readUInt32LE(at + 4) ? FRAME_HEADER_BYTES + length : undefined;
}

export function isIntact(frame: Buffer): boolean {
  return crc32(frame.subarray(FRAME_HEADER_BYTES)) === frame.readUInt32LE(8);
}

/** Thrown for a frame whose checksum is right and whose content makes no sense. */
export class MalformedFrame extends Error {}

export function requireSense(makesSense: boolean): void {
  if (!makesSense) throw new MalformedFrame('a frame has a good checksum and bad content');
}

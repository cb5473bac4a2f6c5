// The checksum of RDB files and payloads: CRC-64 with the Jones polynomial, reflected, in two 32-bit halves.
import type { Span } from '../../protocol/bytes.ts';

export const CRC_BYTES = 8;

const POLYNOMIAL = 0x95ac9329ac4bc9b5n;
const STRIDE = 4;

/** Entry `256 * n + byte` is the checksum of that byte and n zeros, so that one step takes four bytes. */
const LOW = new Int32Array(256 * STRIDE);
const HIGH = new Int32Array(256 * STRIDE);
for (let byte = 0; byte < 256; byte++) {
  let crc = BigInt(byte);
  for (let zeros = 0; zeros < STRIDE; zeros++) {
    for (let bit = 0; bit < 8; bit++) crc = crc & 1n ? (crc >> 1n) ^ POLYNOMIAL : crc >> 1n;
    LOW[256 * zeros + byte] = Number(BigInt.asIntN(32, crc));
    HIGH[256 * zeros + byte] = Number(crc >> 32n);
  }
}

/** Give the result for the bytes before as `before` to go on from there. */
export function crc64({ block: { view }, start, end }: Span, before = 0n): bigint {
  let low = Number(BigInt.asIntN(32, before));
  let high = Number(before >> 32n) | 0;
  let at = start;
  for (; at + STRIDE <= end; at += STRIDE) {
    const word = low ^ view.getInt32(at, true);
    const first = 768 + (word & 0xff);
    const second = 512 + ((word >>> 8) & 0xff);
    const third = 256 + ((word >>> 16) & 0xff);
    const fourth = word >>> 24;
    low = high ^ LOW[first] ^ LOW[second] ^ LOW[third] ^ LOW[fourth];
    high = HIGH[first] ^ HIGH[second] ^ HIGH[third] ^ HIGH[fourth];
  }
  for (; at < end; at++) {
    const index = (low ^ view.getUint8(at)) & 0xff;
    low = ((low >>> 8) | (high << 24)) ^ LOW[index];
    high = (high >>> 8) ^ HIGH[index];
  }
  return (BigInt(high >>> 0) << 32n) | BigInt(low >>> 0);
}

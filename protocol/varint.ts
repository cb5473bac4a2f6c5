// Numbers below 2^31 in as few bytes as they need: seven bits to a byte, lowest first, the top bit set on all but the last.

export const MAX_VARINT_BYTES = 5;

export function varintBytes(value: number): number {
  return value < 0x80 ? 1 : ((38 - Math.clz32(value)) / 7) | 0;
}

/** Returns where it ends. */
export function writeVarint(bytes: Uint8Array, start: number, value: number): number {
  let at = start;
  let rest = value;
  for (; rest >= 0x80; rest >>>= 7) bytes[at++] = rest | 0x80;
  bytes[at] = rest;
  return at + 1;
}

/** `varintBytes` of the result says where it ends. */
export function readVarint(bytes: Uint8Array, at: number): number {
  let value = bytes[at];
  if (value < 0x80) return value;
  value &= 0x7f;
  for (let index = 1; index < MAX_VARINT_BYTES; index++) {
    value |= (bytes[at + index] & 0x7f) << (7 * index);
    if (bytes[at + index] < 0x80) break;
  }
  return value;
}

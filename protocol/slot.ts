// The hash slot of a key, as Redis Cluster defines it: CRC-16/XMODEM of the key or of its first {tag}.

export const SLOT_COUNT = 16384;

const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;
const POLYNOMIAL = 0x1021;

const CRC_TABLE = Uint16Array.from({ length: 256 }, (_, byte) => {
  let crc = byte << 8;
  for (let bit = 0; bit < 8; bit++) crc = crc & 0x8000 ? (crc << 1) ^ POLYNOMIAL : crc << 1;
  return crc;
});

function extend(crc: number, byte: number): number {
  return ((crc << 8) & 0xff00) ^ CRC_TABLE[(crc >> 8) ^ byte];
}

/** Only the first opening brace counts, and an empty or unclosed tag is no tag. */
export function slotOf(bytes: Uint8Array, start: number, end: number): number {
  let crc = 0;
  let at = start;
  for (; at < end && bytes[at] !== OPEN_BRACE; at++) crc = extend(crc, bytes[at]);

  let tagCrc = 0;
  let tagEnd = at + 1;
  for (; tagEnd < end && bytes[tagEnd] !== CLOSE_BRACE; tagEnd++) tagCrc = extend(tagCrc, bytes[tagEnd]);
  if (tagEnd < end && tagEnd > at + 1) return tagCrc & (SLOT_COUNT - 1);

  for (; at < end; at++) crc = extend(crc, bytes[at]);
  return crc & (SLOT_COUNT - 1);
}

// One fixed-size filter of a scalable Bloom filter: RedisBloom's header for it, then its bits. The hashing is
// RedisBloom's too, so that filters can be moved between the two.
// [bytes: 8][bits: 8][items: 8][error rate: 8][bits per item: 8][hashes: 4][capacity: 8][unused: 1]
import { Block, Slice, type Span } from '../../../protocol/bytes.ts';

export const LAYER_HEADER_BYTES = 53;
export const MAX_LAYER_BYTES = 512 << 20;
const MAX_HASHES = 2048;
const [BYTES_AT, BITS_AT, ITEMS_AT, ERROR_AT, DENSITY_AT, HASHES_AT, CAPACITY_AT, UNUSED_AT] = [
  0, 8, 16, 24, 32, 40, 44, 52,
];
/** Both to the digits that RedisBloom has. */
const LN2 = Number(Math.LN2.toFixed(15));
const LN2_SQUARED = 0.480453013918201;

export function readCount({ block: { view }, start }: Span, at: number): number {
  return view.getUint32(start + at, true) + 2 ** 32 * view.getUint32(start + at + 4, true);
}

export function writeCount({ block: { view }, start }: Span, at: number, count: number): void {
  view.setUint32(start + at, count >>> 0, true);
  view.setUint32(start + at + 4, Math.floor(count / 2 ** 32), true);
}

export const bytesOf = (layer: Span): number => readCount(layer, BYTES_AT);
export const itemsOf = (layer: Span): number => readCount(layer, ITEMS_AT);
export const capacityOf = (layer: Span): number => readCount(layer, CAPACITY_AT);
export const errorRateOf = ({ block, start }: Span): number => block.view.getFloat64(start + ERROR_AT, true);
export const densityOf = ({ block, start }: Span): number => block.view.getFloat64(start + DENSITY_AT, true);
export const hashesOf = ({ block, start }: Span): number => block.view.getUint32(start + HASHES_AT, true);

export function isLayerHeader(header: Span): boolean {
  if (header.end - header.start !== LAYER_HEADER_BYTES) return false;
  const [bytes, errorRate, hashes] = [bytesOf(header), errorRateOf(header), hashesOf(header)];
  const hasSize = bytes > 0 && bytes <= MAX_LAYER_BYTES && readCount(header, BITS_AT) === 8 * bytes;
  const hasCounts = capacityOf(header) > 0 && Math.max(capacityOf(header), itemsOf(header)) < 2 ** 40;
  const hasHashes = hashes > 0 && hashes <= MAX_HASHES && header.block.bytes[header.start + UNUSED_AT] === 0;
  return hasSize && hasCounts && hasHashes && errorRate > 0 && errorRate < 1;
}

/** Undefined if the layer would be too big. */
export function layerHeaderFor(capacity: number, errorRate: number): Slice | undefined {
  const header = new Slice(new Block(Buffer.alloc(LAYER_HEADER_BYTES)), 0, LAYER_HEADER_BYTES);
  const density = -Math.log(errorRate) / LN2_SQUARED;
  const bytes = 8 * Math.max(1, Math.ceil(Math.floor(capacity * density) / 64));
  writeCount(header, BYTES_AT, bytes);
  writeCount(header, BITS_AT, 8 * bytes);
  writeCount(header, CAPACITY_AT, capacity);
  header.block.view.setFloat64(ERROR_AT, errorRate, true);
  header.block.view.setFloat64(DENSITY_AT, density, true);
  header.block.view.setUint32(HASHES_AT, Math.ceil(LN2 * density), true);
  return bytes <= MAX_LAYER_BYTES && isLayerHeader(header) ? header : undefined;
}

/** In two steps of 48 bits, which doubles hold exactly. */
function remainder(high: number, low: number, divisor: number): number {
  const upper = (high >>> 0) * 65536 + (low >>> 16);
  const lower = (upper - Math.floor(upper / divisor) * divisor) * 65536 + (low & 0xffff);
  return lower - Math.floor(lower / divisor) * divisor;
}

/**
 * Whether all of an item's bits were set. `hash` is two 64-bit numbers, low halves first: the first bit, and the stride
 * to each next one.
 */
export function probe(layer: Span, hash: Int32Array, isAdding: boolean): boolean {
  const { bytes } = layer.block;
  const bitCount = readCount(layer, BITS_AT);
  let low = hash[0];
  let high = hash[1];
  let wereSet = true;
  for (let left = hashesOf(layer); left > 0 && (wereSet || isAdding); left--) {
    const bit = remainder(high, low, bitCount) >>> 0;
    const at = layer.start + LAYER_HEADER_BYTES + (bit >>> 3);
    wereSet &&= (bytes[at] & (1 << (bit & 7))) !== 0;
    if (isAdding) bytes[at] |= 1 << (bit & 7);
    low = (low + hash[2]) | 0;
    high = (high + hash[3] + (low >>> 0 < hash[2] >>> 0 ? 1 : 0)) | 0;
  }
  if (isAdding) writeCount(layer, ITEMS_AT, itemsOf(layer) + 1);
  return wereSet;
}

// All of a filter but its bits, as RedisBloom's BF.SCANDUMP gives it:
// [items: 8][layers: 4][options: 4][expansion: 4], then each layer's header.
import { bufferOf, Slice } from '../../../protocol/bytes.ts';
import { type Bloom, MAX_EXPANSION, MAX_LAYERS } from './bloom.ts';
import {
  bytesOf,
  isLayerHeader,
  itemsOf,
  LAYER_HEADER_BYTES,
  MAX_LAYER_BYTES,
  readCount,
  writeCount,
} from './layer.ts';

const HEAD_BYTES = 20;
const [LAYERS_AT, OPTIONS_AT, EXPANSION_AT] = [8, 12, 16];
/** Sizes that are not rounded to powers of two, and 64-bit hashes. RedisBloom 1 made others. */
const USUAL_OPTIONS = 1 | 4;
const NO_SCALING = 8;
/** So that a short request cannot claim any amount of memory. */
const MAX_LOADED_BYTES = 4 * MAX_LAYER_BYTES;

export interface Outline {
  readonly expansion: number;
  readonly scales: boolean;
  readonly layerHeaders: readonly Slice[];
}

export function outlineBytesOf(bloom: Bloom): Slice {
  const headers = bloom.layers.map((layer) => bufferOf(layer.part(0, LAYER_HEADER_BYTES)));
  const bytes = Slice.of(Buffer.concat([Buffer.alloc(HEAD_BYTES), ...headers]));
  const { view } = bytes.block;
  writeCount(bytes, 0, bloom.itemCount);
  view.setUint32(LAYERS_AT, headers.length, true);
  view.setUint32(OPTIONS_AT, USUAL_OPTIONS | (bloom.scales ? 0 : NO_SCALING), true);
  view.setUint32(EXPANSION_AT, bloom.expansion, true);
  return bytes;
}

/** Undefined unless it makes sense. */
export function parseOutline(bytes: Slice): Outline | undefined {
  if (bytes.length < HEAD_BYTES) return undefined;
  const word = (at: number): number => bytes.block.view.getUint32(bytes.start + at, true);
  const [length, options, expansion] = [word(LAYERS_AT), word(OPTIONS_AT), word(EXPANSION_AT)];
  if (length === 0 || length > MAX_LAYERS || bytes.length !== HEAD_BYTES + length * LAYER_HEADER_BYTES)
    return undefined;
  const startOf = (index: number): number => HEAD_BYTES + index * LAYER_HEADER_BYTES;
  const layerHeaders = Array.from({ length }, (_, index) => bytes.part(startOf(index), startOf(index + 1)));
  const total = (measure: (header: Slice) => number): number =>
    layerHeaders.reduce((sum, header) => sum + measure(header), 0);
  const hasLayers =
    layerHeaders.every(isLayerHeader) && total(itemsOf) === readCount(bytes, 0) && total(bytesOf) <= MAX_LOADED_BYTES;
  const hasSettings = (options & ~NO_SCALING) === USUAL_OPTIONS && expansion <= MAX_EXPANSION;
  return hasLayers && hasSettings ? { expansion, scales: !(options & NO_SCALING), layerHeaders } : undefined;
}

/** For a missing key. Its bits start clear. */
export function createFrom(bloom: Bloom, { expansion, scales, layerHeaders }: Outline): void {
  bloom.create(expansion, scales);
  for (const header of layerHeaders) bloom.addLayer(header);
}

// A scalable Bloom filter: when its last layer is full it gets a bigger one, with half the error rate.
// A small one is packed as [expansion: 4][whether it scales: 1] and its layers; a big one has a block for each layer.
import { Block, copyBytes, Slice, type Span } from '../../../protocol/bytes.ts';
import type { Entry } from '../../engine/entry.ts';
import type { ValueObject } from '../../engine/value-type.ts';
import { FACTOR_HIGH, FACTOR_LOW, murmur64 } from '../murmur.ts';
import { bytesOf, capacityOf, errorRateOf, itemsOf, LAYER_HEADER_BYTES, layerHeaderFor, probe } from './layer.ts';

/** These numbers are stored on disk. */
export const BloomStep = {
  /** expansion, 1 if it scales */
  create: 0,
  /** header */
  addLayer: 1,
  /** the item's hash, for the last layer */
  addHash: 2,
  /** layer, offset, bytes */
  writeBits: 3,
} as const;

export const MAX_LAYERS = 512;
export const MAX_EXPANSION = 32768;
export const HASH_BYTES = 16;
export const TIGHTENING = 0.5;
const SETTINGS_BYTES = 5;
const MAX_PACKED_FILTER_BYTES = 8192;

const hash = new Int32Array(HASH_BYTES / 4);
const hashBytes = Slice.of(Buffer.from(hash.buffer));

class BigBloom implements ValueObject {
  readonly settings: Slice;
  readonly layers: Slice[];

  constructor(settings: Span, layers: readonly Span[]) {
    this.settings = Slice.copyOf(settings);
    this.layers = layers.map(Slice.copyOf);
  }

  get usedBytes(): number {
    return this.layers.reduce((sum, layer) => sum + layer.length, SETTINGS_BYTES);
  }

  clone(): BigBloom {
    return new BigBloom(this.settings, this.layers);
  }
}

export class Bloom {
  readonly entry: Entry;
  /** Each with its header. */
  layers: readonly Slice[];

  constructor(entry: Entry) {
    this.entry = entry;
    this.layers = this.#findLayers();
  }

  get expansion(): number {
    const { block, start } = this.#settings;
    return block.view.getUint32(start, true);
  }

  get scales(): boolean {
    const { block, start } = this.#settings;
    return block.bytes[start + 4] === 1;
  }

  get itemCount(): number {
    return this.layers.reduce((sum, layer) => sum + itemsOf(layer), 0);
  }

  get #settings(): Span {
    const { object, block, start } = this.entry;
    return object ? (object as BigBloom).settings : new Slice(block, start, start + SETTINGS_BYTES);
  }

  /** For a missing key. A first layer must follow. */
  create(expansion: number, scales: boolean): void {
    const { entry } = this;
    entry.log(BloomStep.create).count(expansion).count(Number(scales));
    const at = entry.splice(entry.start, 0, SETTINGS_BYTES);
    entry.block.view.setUint32(at, expansion, true);
    entry.block.bytes[at + 4] = Number(scales);
  }

  addLayer(header: Span): void {
    const { entry } = this;
    const length = LAYER_HEADER_BYTES + bytesOf(header);
    entry.log(BloomStep.addLayer).bytes(header);
    if (!entry.object && entry.end - entry.start + length <= MAX_PACKED_FILTER_BYTES) {
      const at = entry.splice(entry.end, 0, length);
      entry.block.bytes.fill(0, at, at + length);
      copyBytes(header.block, header.start, header.end, entry.block, at);
    } else {
      if (!entry.object) entry.hold(new BigBloom(this.#settings, this.layers));
      // The system zeroes it, a page at a time as it is used.
      const block = new Block(Buffer.alloc(length));
      copyBytes(header.block, header.start, header.end, block, 0);
      (entry.object as BigBloom).layers.push(new Slice(block, 0, length));
    }
    this.layers = this.#findLayers();
  }

  /** It leaves the item's hash in `hash`. */
  has(item: Span): boolean {
    murmur64(item, FACTOR_HIGH, FACTOR_LOW, hash, 0);
    murmur64(item, hash[1], hash[0], hash, 2);
    for (let index = this.layers.length - 1; index >= 0; index--)
      if (probe(this.layers[index], hash, false)) return true;
    return false;
  }

  add(item: Span): 'added' | 'present' | 'full' {
    if (this.has(item)) return 'present';
    const last = this.layers[this.layers.length - 1];
    if (itemsOf(last) >= capacityOf(last)) {
      const mayGrow = this.scales && this.layers.length < MAX_LAYERS;
      const header = mayGrow && layerHeaderFor(capacityOf(last) * this.expansion, errorRateOf(last) * TIGHTENING);
      if (!header) return 'full';
      this.addLayer(header);
    }
    this.addHash(hashBytes);
    return 'added';
  }

  addHash(bytes: Span): void {
    this.entry.log(BloomStep.addHash).bytes(bytes);
    copyBytes(bytes.block, bytes.start, bytes.end, hashBytes.block, 0);
    probe(this.layers[this.layers.length - 1], hash, true);
  }

  writeBits(layerIndex: number, offset: number, bytes: Span): void {
    const { block, start } = this.layers[layerIndex];
    this.entry.log(BloomStep.writeBits).count(layerIndex).count(offset).bytes(bytes);
    copyBytes(bytes.block, bytes.start, bytes.end, block, start + LAYER_HEADER_BYTES + offset);
  }

  #findLayers(): Slice[] {
    const { object, block, start, end } = this.entry;
    if (object) return (object as BigBloom).layers;
    const layers: Slice[] = [];
    for (let at = start + SETTINGS_BYTES; at < end; at = layers[layers.length - 1].end)
      layers.push(new Slice(block, at, at + LAYER_HEADER_BYTES + bytesOf({ block, start: at, end })));
    return layers;
  }
}

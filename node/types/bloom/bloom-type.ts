// How Bloom filters are saved and replayed.
import { requireSense } from '../../../protocol/frame.ts';
import type { ValueType } from '../../engine/value-type.ts';
import { Bloom, BloomStep, HASH_BYTES, MAX_EXPANSION, MAX_LAYERS } from './bloom.ts';
import { bytesOf, isLayerHeader, LAYER_HEADER_BYTES } from './layer.ts';

const PIECE_BYTES = 32 * 1024;

export const bloomType: ValueType = {
  encodingOf: () => 'raw',

  *save(entry, step) {
    const bloom = new Bloom(entry);
    step(BloomStep.create).count(bloom.expansion).count(Number(bloom.scales));
    for (const [index, layer] of bloom.layers.entries()) {
      step(BloomStep.addLayer).bytes(layer.part(0, LAYER_HEADER_BYTES));
      const bits = layer.part(LAYER_HEADER_BYTES, layer.length);
      for (let offset = 0; offset < bits.length; offset += PIECE_BYTES) {
        const piece = bits.part(offset, Math.min(bits.length, offset + PIECE_BYTES));
        step(BloomStep.writeBits).count(index).count(offset).bytes(piece);
        yield;
      }
    }
  },

  replay(entry, code, operands) {
    const bloom = new Bloom(entry);
    const { layers } = bloom;
    requireSense(entry.exists === (code !== BloomStep.create));
    if (code === BloomStep.create) {
      const expansion = operands.count();
      requireSense(expansion <= MAX_EXPANSION);
      bloom.create(expansion, operands.count() === 1);
    } else if (code === BloomStep.addLayer) {
      const header = operands.bytes();
      requireSense(isLayerHeader(header) && layers.length < MAX_LAYERS);
      bloom.addLayer(header);
    } else if (code === BloomStep.addHash) {
      const hash = operands.bytes();
      requireSense(hash.length === HASH_BYTES && layers.length > 0);
      bloom.addHash(hash);
    } else {
      const [index, offset, bytes] = [operands.count(), operands.count(), operands.bytes()];
      requireSense(
        code === BloomStep.writeBits && index < layers.length && offset + bytes.length <= bytesOf(layers[index]),
      );
      bloom.writeBits(index, offset, bytes);
    }
  },
};

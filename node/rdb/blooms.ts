// A Bloom filter as the RedisBloom module saves it: the module's ID, and then numbers and strings, each after its kind.
import { bufferOf, Slice } from '../../protocol/bytes.ts';
import { BLOOM, TYPE_NAMES } from '../engine/record.ts';
import { Bloom, MAX_LAYERS } from '../types/bloom/bloom.ts';
import * as layers from '../types/bloom/layer.ts';
import { createFrom, outlineBytesOf, parseOutline } from '../types/bloom/outline.ts';
import type { Decoded } from './decoded.ts';
import { requireFormat, ValueForm } from './format.ts';
import { RdbReader } from './reader.ts';
import { RdbWriter } from './writer.ts';

const Kind = { end: 0, unsigned: 2, double: 4, string: 5 } as const;
const NAME_ALPHABET = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_';
const MODULE_VERSION = 4n;
/** Six bits for each character of the type's name, and ten for the version. */
const MODULE_ID =
  ([...TYPE_NAMES[BLOOM]].reduce((id, letter) => (id << 6n) | BigInt(NAME_ALPHABET.indexOf(letter)), 0n) << 10n) |
  MODULE_VERSION;

/** Rebuilds what BF.SCANDUMP begins with, so that one piece of code checks both. */
export function readBloom(reader: RdbReader): Decoded {
  const after = (kind: number): RdbReader => {
    requireFormat(reader.length() === kind, "a module's value is not of the expected kind");
    return reader;
  };
  const unsigned = (bound = 2 ** 53): number => {
    const value = after(Kind.unsigned).length();
    requireFormat(value < bound, "a filter's number is out of range");
    return value;
  };
  requireFormat(reader.uint64() === MODULE_ID, 'a value belongs to an unknown module');
  const head = new RdbWriter().integer(unsigned(), 8);
  const layerCount = unsigned(MAX_LAYERS + 1);
  for (const word of [layerCount, unsigned(2 ** 31), unsigned(2 ** 31)]) head.integer(word, 4);
  const bits = Array.from({ length: layerCount }, () => {
    const [capacity, errorRate, hashCount] = [unsigned(), after(Kind.double).double(), unsigned(2 ** 31)];
    const [density, bitCount, exponent] = [after(Kind.double).double(), unsigned(), unsigned(256)];
    const bytes = after(Kind.string).string();
    reader.charge(bytes.length);
    head.integer(bytes.length, 8).integer(bitCount, 8).integer(unsigned(), 8).double(errorRate).double(density);
    head.integer(hashCount, 4).integer(capacity, 8).byte(exponent);
    return bytes;
  });
  after(Kind.end);
  const outline = parseOutline(Slice.of(bufferOf(head.output)));
  requireFormat(outline !== undefined, 'a filter makes no sense');
  return (db, key) => {
    const bloom = new Bloom(db.write(key, BLOOM));
    createFrom(bloom, outline);
    for (const [index, bytes] of bits.entries()) bloom.writeBits(index, 0, bytes);
  };
}

export function writeBloom(writer: RdbWriter, bloom: Bloom): void {
  const unsigned = (value: number): RdbWriter => writer.length(Kind.unsigned).length(value);
  const head = new RdbReader(outlineBytesOf(bloom));
  writer.byte(ValueForm.module).length(MODULE_ID);
  for (const bytes of [8, 4, 4, 4] as const) unsigned(Number(head.integer(bytes)));
  for (const layer of bloom.layers) {
    unsigned(layers.capacityOf(layer)).length(Kind.double).double(layers.errorRateOf(layer));
    unsigned(layers.hashesOf(layer)).length(Kind.double).double(layers.densityOf(layer));
    unsigned(8 * layers.bytesOf(layer));
    unsigned(0).length(Kind.string).string(layer.part(layers.LAYER_HEADER_BYTES, layer.length));
    unsigned(layers.itemsOf(layer));
  }
  writer.length(Kind.end);
}

// Hash slots, against the Redis Cluster specification.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SLOT_COUNT, slotOf } from '../../protocol/slot.ts';
import { amid, anyBytes, SEEDED, textFrom } from './properties.ts';

function slot(key: string): number {
  const { block, start, end } = amid('{', key, '}');
  return slotOf(block.bytes, start, end);
}

function slotOfWhole(text: string): number {
  let crc = 0;
  for (const byte of Buffer.from(text, 'latin1')) {
    crc ^= byte << 8;
    for (let bit = 0; bit < 8; bit++) crc = ((crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0)) & 0xffff;
  }
  return crc % SLOT_COUNT;
}

test.each([
  ['', 0],
  ['123456789', 0x31c3],
  ['foo', 12182],
  ['bar', 5061],
  ['somekey', 11058],
  ['foo{hash_tag}', 2515],
])('%j is in slot %i', (key, expected) => {
  expect(slot(key)).toBe(expected);
});

test.each([
  ['{user1000}.following', 'user1000'],
  ['a{}{b}', 'a{}{b}'],
  ['foo{{bar}}zap', '{bar'],
  ['foo{bar}{zap}', 'bar'],
  ['a{b', 'a{b'],
  ['}a{', '}a{'],
])('%j is placed by %j', (key, hashed) => {
  expect(slot(key)).toBe(slotOfWhole(hashed));
});

test('any key is placed by its first tag, or else by all of it', () => {
  const property = fc.property(fc.oneof(anyBytes(40), textFrom('{}a\xff', 8)), (key) => {
    expect(slot(key)).toBe(slotOfWhole(/^[^{]*\{([^}]+)\}/.exec(key)?.[1] ?? key));
  });
  fc.assert(property, { ...SEEDED, numRuns: 2000 });
});

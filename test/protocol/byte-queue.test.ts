// The byte queue, against a string.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ByteQueue } from '../../protocol/byte-queue.ts';
import { textOf } from '../../protocol/bytes.ts';
import { amid, anyBytes, SEEDED } from './properties.ts';

function append(queue: ByteQueue, text: string): void {
  const { block, start, end } = amid('<', text, '>');
  queue.append(block, start, end);
}

test('bytes come out as they went in, through growing, sliding and emptying', () => {
  const steps = fc.array(fc.oneof(anyBytes(300), fc.nat(400)), { maxLength: 40, size: 'max' });
  const property = fc.property(fc.constantFrom(0, 512, 1 << 20), steps, (keptBytes, drawn) => {
    const queue = new ByteQueue(keptBytes);
    let model = '';
    for (const step of drawn) {
      if (typeof step === 'string') append(queue, step);
      else queue.consume(Math.min(step, model.length));
      model = typeof step === 'string' ? model + step : model.slice(step);
      expect([textOf(queue), queue.length]).toEqual([model, model.length]);
    }
  });
  fc.assert(property, { ...SEEDED, numRuns: 150 });
});

test('a queue that never empties does not grow with the bytes that pass through it', () => {
  const queue = new ByteQueue(0);
  append(queue, 'x'.repeat(1000));
  for (let round = 0; round < 5000; round++) {
    append(queue, 'y'.repeat(100));
    queue.consume(100);
  }
  expect(queue.block.bytes.length).toBeLessThan(4000);
});

test.each([
  [100, true],
  [5000, false],
])('emptied after %i bytes, a queue keeps its memory: %s', (length, isKept) => {
  const queue = new ByteQueue(1024);
  append(queue, 'x'.repeat(length));
  queue.consume(length);
  expect(queue.block.bytes.length > 0).toBe(isKept);
});

// Frames: their layout on disk, and that damage to them shows.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FRAME_HEADER_BYTES, frameOf, frameSize, isIntact } from '../../protocol/frame.ts';
import { SEEDED } from './properties.ts';

test('the layout is the one that existing files have', () => {
  expect(frameOf(Buffer.from('123456789')).toString('hex')).toBe('09000000f6ffffff2639f4cb313233343536373839');
});

test('frames laid end to end are found again', () => {
  const property = fc.property(fc.array(fc.uint8Array({ maxLength: 300, size: 'max' })), (payloads) => {
    const file = Buffer.concat(payloads.map(frameOf));
    const found: Buffer[] = [];
    for (let at = 0; at < file.length; at += found[found.length - 1].length) {
      found.push(file.subarray(at, at + (frameSize(file, at) ?? file.length)));
    }
    expect(found.every(isIntact)).toBe(true);
    expect(found.map((frame) => frame.toString('hex', FRAME_HEADER_BYTES))).toEqual(
      payloads.map((payload) => Buffer.from(payload).toString('hex')),
    );
  });
  fc.assert(property, { ...SEEDED, numRuns: 100 });
});

test('any flipped bit shows, and one in the length is not taken for a frame cut short', () => {
  for (let bit = 0; bit < 8 * (FRAME_HEADER_BYTES + 7); bit++) {
    const frame = frameOf(Buffer.from('payload'));
    frame[bit >> 3] ^= 1 << (bit & 7);
    if (bit < 64) expect(frameSize(frame, 0)).toBeUndefined();
    else expect(isIntact(frame)).toBe(false);
  }
});

test.each([0x00, 0xff])('a stretch of disk filled with %i is no frame', (byte) => {
  expect(frameSize(Buffer.alloc(FRAME_HEADER_BYTES, byte), 0)).toBeUndefined();
});

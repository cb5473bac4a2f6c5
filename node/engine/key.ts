// A key with its place in the index worked out.
import { randomBytes } from 'node:crypto';
import type { Block, Span } from '../../protocol/bytes.ts';
import { slotOf } from '../../protocol/slot.ts';

export const MAX_KEY_BYTES = 0xffff;

const SEED_LOW = randomBytes(4).readInt32LE();
const SEED_HIGH = randomBytes(4).readInt32LE();
const FINAL_ROUNDS = 3;

export class Key implements Span {
  readonly block: Block;
  readonly start: number;
  readonly end: number;
  readonly hash: number;
  /** Always 0 outside a sharded group. */
  readonly slot: number;

  constructor(block: Block, start: number, end: number, hash: number, slot: number) {
    this.block = block;
    this.start = start;
    this.end = end;
    this.hash = hash;
    this.slot = slot;
  }

  static at(block: Block, start: number, end: number, slotted: boolean): Key {
    return new Key(block, start, end, hashOf(block, start, end), slotted ? slotOf(block.bytes, start, end) : 0);
  }
}

/** HalfSipHash-1-3 under a secret seed. The usual faster hashes have collisions that work under every seed. */
export function hashOf({ view }: Block, start: number, end: number): number {
  const tailAt = end - ((end - start) & 3);
  let tail = (end - start) << 24;
  for (let at = tailAt; at < end; at++) tail |= view.getUint8(at) << (8 * (at - tailAt));

  let a = SEED_LOW | 0;
  let b = SEED_HIGH | 0;
  let c = a ^ 0x6c796765;
  let d = b ^ 0x74656462;
  for (let at = start; at <= tailAt + 4 * FINAL_ROUNDS; at += 4) {
    const word = at < tailAt ? view.getInt32(at, true) : at === tailAt ? tail : 0;
    if (at === tailAt + 4) c ^= 0xff;
    d ^= word;
    a = (a + b) | 0;
    b = ((b << 5) | (b >>> 27)) ^ a;
    a = (a << 16) | (a >>> 16);
    c = (c + d) | 0;
    d = ((d << 8) | (d >>> 24)) ^ c;
    a = (a + d) | 0;
    d = ((d << 7) | (d >>> 25)) ^ a;
    c = (c + b) | 0;
    b = ((b << 13) | (b >>> 19)) ^ c;
    c = (c << 16) | (c >>> 16);
    a ^= word;
  }
  return b ^ d;
}

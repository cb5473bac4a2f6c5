// Size classes and pages.
import { expect, test } from 'vitest';
import { Arena, MAX_CELL_BYTES, NO_REF, offsetOf, type Ref } from '../../node/engine/arena.ts';
import { Dice } from './dice.ts';

test('every size gets a cell that holds it and wastes at most an eighth', () => {
  const arena = new Arena();
  const misfits: number[] = [];
  for (let bytes = 1; bytes <= MAX_CELL_BYTES; bytes++) {
    const ref = arena.allocate(bytes);
    const waste = arena.usedBytes - bytes;
    if (ref === NO_REF || waste < 0 || waste > Math.max(7, bytes / 8)) misfits.push(bytes);
    arena.free(ref);
  }
  expect(misfits).toEqual([]);
  expect(arena.usedBytes).toBe(0);
});

test('cells never overlap while pages fill, empty and are used again', () => {
  const arena = new Arena();
  const dice = new Dice(1);
  const cells: { ref: Ref; bytes: number; fill: number }[] = [];
  const bytesOf = (ref: Ref, bytes: number) => arena.blockOf(ref).bytes.subarray(offsetOf(ref), offsetOf(ref) + bytes);
  let damagedCount = 0;
  for (const wanted of [400, 20, 500, 150, 300, 0]) {
    while (cells.length !== wanted) {
      if (cells.length === 0 || cells.length < wanted !== dice.oneIn(4)) {
        const bytes = dice.pick([8, 50_000, 100_000, MAX_CELL_BYTES]);
        const cell = { ref: arena.allocate(bytes), bytes, fill: dice.below(256) };
        bytesOf(cell.ref, bytes).fill(cell.fill);
        cells.push(cell);
      } else {
        const [{ ref, bytes, fill }] = cells.splice(dice.below(cells.length), 1);
        if (!bytesOf(ref, bytes).equals(Buffer.alloc(bytes, fill))) damagedCount++;
        arena.free(ref);
      }
    }
  }
  expect([damagedCount, arena.usedBytes]).toEqual([0, 0]);
});

test('emptied pages are given back, except the last of their class', () => {
  const arena = new Arena();
  const refs = Array.from({ length: 80 }, () => arena.allocate(MAX_CELL_BYTES));
  const pageCount = () => new Set(refs.map((ref) => arena.blockOf(ref)).filter(({ bytes }) => bytes.length > 0)).size;
  expect(pageCount()).toBe(10);
  for (const ref of refs) arena.free(ref);
  expect(pageCount()).toBe(1);
});

test('an emptied page serves another size class', () => {
  const arena = new Arena();
  const refs = Array.from({ length: 16 }, () => arena.allocate(MAX_CELL_BYTES));
  const blocks = refs.map((ref) => arena.blockOf(ref));
  for (const ref of refs) arena.free(ref);
  expect(blocks.includes(arena.blockOf(arena.allocate(8)))).toBe(true);
});

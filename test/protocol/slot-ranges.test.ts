// Sets of slots agree with plain sets of numbers, and are always in their one shortest form.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SLOT_COUNT } from '../../protocol/slot.ts';
import * as ranges from '../../protocol/slot-ranges.ts';
import { SEEDED } from './properties.ts';

/** Slots at both ends, where the edge cases are. */
const slot = fc.integer({ min: -12, max: 12 }).map((number) => (number + SLOT_COUNT) % SLOT_COUNT);
const anySlots = fc.uniqueArray(slot, { maxLength: 20 });
const rangesOf = (slots: number[]) => ranges.unionOf(slots.map((each) => [each, each]));

function expectSet(actual: ranges.Slots, expected: number[]) {
  expect([...ranges.eachSlot(actual)]).toEqual([...new Set(expected)].sort((left, right) => left - right));
  expect(actual.filter(([first], index) => index > 0 && first <= actual[index - 1][1] + 1)).toEqual([]);
}

test('unions, differences, intersections and first slots', () => {
  fc.assert(
    fc.property(anySlots, anySlots, fc.nat(25), slot, (one, other, count, probe) => {
      const [left, right] = [rangesOf(one), rangesOf(other)];
      const shared = one.filter((each) => other.includes(each));
      const unshared = one.filter((each) => !other.includes(each));
      expectSet(ranges.unionOf(left, right), [...one, ...other]);
      expectSet(ranges.withoutSlots(left, right), unshared);
      expectSet(ranges.commonSlots(left, right), shared);
      expectSet(ranges.firstSlots(left, count), [...ranges.eachSlot(left)].slice(0, count));
      expect(ranges.countSlots(ranges.complementOf(left))).toBe(SLOT_COUNT - one.length);
      const isIn = one.includes(probe);
      expect([ranges.includesSlot(left, probe), ranges.maskOf(left)[probe] === 1]).toEqual([isIn, isIn]);
    }),
    SEEDED,
  );
});

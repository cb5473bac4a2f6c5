// Evening out the number of slots.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { evenOrders } from '../../control-plane/slots/even.ts';
import { SLOT_COUNT } from '../../protocol/slot.ts';
import { countSlots, type SlotRange, unionOf } from '../../protocol/slot-ranges.ts';
import type { Group } from '../../protocol/topology.ts';
import { SEEDED } from '../protocol/properties.ts';
import { carriedOut, evenLayout, groupOf, rangeCountOf } from './layouts.ts';

const anyGroup = fc
  .record({
    fates: fc.array(fc.constantFrom('kept', 'kept', 'retiring', 'abandoned'), { maxLength: 7 }),
    cuts: fc.uniqueArray(fc.integer({ min: 1, max: SLOT_COUNT - 1 }), { maxLength: 30, size: 'max' }),
    owners: fc.array(fc.nat(), { minLength: 31, maxLength: 31 }),
  })
  .map(({ fates, cuts, owners }): Group => {
    const starts = [0, ...cuts.sort((left, right) => left - right), SLOT_COUNT];
    const layout: SlotRange[][] = [[], ...fates.map(() => [])];
    for (let at = 0; at <= cuts.length; at++) layout[owners[at] % layout.length].push([starts[at], starts[at + 1] - 1]);
    const group = groupOf(layout.map((ranges) => unionOf(ranges)));
    return { ...group, shards: group.shards.map((shard) => ({ ...shard, fate: fates[shard.id - 1] ?? 'kept' })) };
  });

const keptCountsOf = ({ shards }: Group) =>
  shards.filter(({ fate }) => fate === 'kept').map(({ slots }) => countSlots(slots));

/** Tries every even result. To reach one, each shard must at least get the slots that it lacks. */
function fewestFor(counts: number[]) {
  const share = Math.floor(SLOT_COUNT / counts.length);
  const results = Array.from({ length: 2 ** counts.length }, (_, odd) =>
    counts.map((_, id) => share + ((odd >> id) & 1)),
  );
  const even = results.filter((quotas) => quotas.reduce((sum, quota) => sum + quota) === SLOT_COUNT);
  return Math.min(...even.map((quotas) => quotas.reduce((sum, quota, id) => sum + Math.max(0, quota - counts[id]), 0)));
}

test('no even result takes fewer slots, and it costs at most one more range for each shard', () => {
  fc.assert(
    fc.property(anyGroup, (group) => {
      const orders = evenOrders(group);
      const after = carriedOut(group, orders);
      const counts = keptCountsOf(after);
      expect(counts.reduce((sum, count) => sum + count)).toBe(SLOT_COUNT);
      expect(Math.max(...counts) - Math.min(...counts)).toBeLessThanOrEqual(1);
      expect(countSlots(orders.flatMap(({ slots }) => slots))).toBe(fewestFor(keptCountsOf(group)));
      expect(rangeCountOf(after)).toBeLessThanOrEqual(rangeCountOf(group) + group.shards.length);
      expect(evenOrders(after)).toEqual([]);
    }),
    SEEDED,
  );
});

test('a fourth shard takes its slots in two ranges, and gives them back to their neighbours', () => {
  const three = groupOf([...evenLayout(3), []]);
  expect(evenOrders(three)).toEqual([
    {
      to: 3,
      slots: [
        [4096, 6826],
        [15019, 16383],
      ],
    },
  ]);
  const four = carriedOut(three, evenOrders(three));
  const shrinking = { ...four, shards: four.shards.with(3, { ...four.shards[3], fate: 'retiring' }) };
  expect(rangeCountOf(carriedOut(shrinking, evenOrders(shrinking)))).toBe(3);
});

test('only the slots of the shards given are shared out', () => {
  expect(evenOrders(groupOf([[[100, 199]], []]))).toEqual([{ to: 1, slots: [[150, 199]] }]);
});

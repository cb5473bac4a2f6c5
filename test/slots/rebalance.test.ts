// Evening out memory and traffic, once.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rebalanceOrders } from '../../control-plane/slots/rebalance.ts';
import { SLOT_COUNT } from '../../protocol/slot.ts';
import { countSlots, type Slots } from '../../protocol/slot-ranges.ts';
import type { Group } from '../../protocol/topology.ts';
import { SEEDED } from '../protocol/properties.ts';
import { type BySlot, carriedOut, evenLayout, groupOf, loadsOf, MB, rangeCountOf, weightOf } from './layouts.ts';

const ALL: Slots = [[0, SLOT_COUNT - 1]];

function rebalanced(group: Group, weigh: BySlot) {
  const orders = rebalanceOrders(
    group,
    'memory',
    loadsOf(ALL, weigh, () => 0),
  );
  const after = carriedOut(group, orders);
  const moved = orders.flatMap(({ slots }) => slots);
  const [before, weights] = [group, after].map(({ shards }) => shards.map(({ slots }) => weightOf(slots, weigh)));
  return { orders, after, before, weights, moved, movedWeight: weightOf(moved, weigh) };
}

const meanOf = (weights: number[]) => weights.reduce((sum, weight) => sum + weight) / weights.length;
const surplusOf = (weights: number[]) =>
  weights.reduce((sum, weight) => sum + Math.max(0, weight - meanOf(weights)), 0);
const anyDensities = fc.array(fc.integer({ min: 100, max: 1000 }), { minLength: 2, maxLength: 8 });

test('small slots end even, by moving little more than the surplus, in few ranges', () => {
  fc.assert(
    fc.property(anyDensities, (densities) => {
      const group = groupOf(evenLayout(densities.length));
      const weigh = (slot: number) =>
        densities[Math.floor((slot * densities.length) / SLOT_COUNT)] + ((slot * 7919) % 50);
      const { after, before, weights, movedWeight } = rebalanced(group, weigh);
      for (const weight of weights) expect(Math.abs(weight / meanOf(weights) - 1)).toBeLessThanOrEqual(0.05);
      expect(movedWeight).toBeLessThanOrEqual(surplusOf(before) + 0.025 * densities.length * meanOf(before));
      expect(rangeCountOf(after)).toBeLessThanOrEqual(3 * densities.length);
      expect(rebalanced(after, weigh).orders).toEqual([]);
    }),
    { ...SEEDED, numRuns: 15 },
  );
});

test('whatever the weights, it makes nothing worse and leaves each shard a slot', () => {
  const weight = fc.oneof(fc.constant(0), fc.nat(10), fc.nat(1000), fc.nat(MB));
  const anyShards = fc.array(fc.array(weight, { minLength: 1, maxLength: 20 }), { minLength: 2, maxLength: 6 });
  fc.assert(
    fc.property(anyShards, (shards) => {
      const group = groupOf(shards.map(({ length }, id) => [[20 * id, 20 * id + length - 1]]));
      const weigh = (slot: number) => shards[Math.floor(slot / 20)][slot % 20];
      const owned = group.shards.flatMap(({ slots }) => slots);
      const orders = rebalanceOrders(
        group,
        'memory',
        loadsOf(owned, weigh, () => 0),
      );
      const after = carriedOut(group, orders);
      const [before, weights] = [group, after].map((each) => each.shards.map(({ slots }) => weightOf(slots, weigh)));
      const squaresOf = (all: number[]) => all.reduce((sum, each) => sum + each ** 2, 0);
      expect(Math.max(...weights)).toBeLessThanOrEqual(Math.max(...before));
      expect(Math.min(...weights)).toBeGreaterThanOrEqual(Math.min(...before));
      expect(squaresOf(weights) < squaresOf(before)).toBe(orders.length > 0);
      expect(after.shards.filter(({ slots }) => slots.length === 0)).toEqual([]);
      expect(countSlots(after.shards.flatMap(({ slots }) => slots))).toBe(countSlots(owned));
    }),
    { ...SEEDED, numRuns: 300 },
  );
});

test('a huge slot stays where it is, and its shard gives up the rest if that helps', () => {
  const group = groupOf(evenLayout(3));
  const { after, weights } = rebalanced(group, (slot) => (slot === 100 ? 12_000 : 1));
  expect(weightOf(after.shards[0].slots, (slot) => Number(slot === 100))).toBe(1);
  expect(weights[0]).toBeLessThan(12_600);
  expect(weights[1] / weights[2]).toBeCloseTo(1, 0.7);
  expect(rebalanced(group, (slot) => (slot === 100 ? MB : 1)).orders).toEqual([]);
  expect(rebalanced(group, (slot) => (slot === 100 ? MB : 0)).orders).toEqual([]);
  expect(rebalanced(group, () => 0).orders).toEqual([]);
});

test('huge slots of one shard are parted, and go alone', () => {
  const { weights, moved } = rebalanced(groupOf(evenLayout(4)), (slot) => ([5, 900, 3000].includes(slot) ? MB : 1));
  expect(weights.map((weight) => Math.floor(weight / MB)).sort()).toEqual([0, 1, 1, 1]);
  expect(countSlots(moved)).toBe(2);
});

test('traffic is evened with the slots that hold least', () => {
  const memory = (slot: number) => (slot >= 1000 && slot < 4000 ? 10 : MB);
  const orders = rebalanceOrders(
    groupOf(evenLayout(2)),
    'traffic',
    loadsOf(ALL, memory, (slot) => (slot < 8192 ? 2 : 1)),
  );
  expect(orders).toEqual([{ to: 1, slots: [[1000, 3047]] }]);
});

test('one heavy shard among 256 is spread without touching the others', () => {
  const { weights, moved } = rebalanced(groupOf(evenLayout(256)), (slot) => (slot < 64 ? 200 : 100));
  expect(Math.max(...weights) / meanOf(weights)).toBeLessThan(1.06);
  expect(moved.filter(([, last]) => last >= 64)).toEqual([]);
});

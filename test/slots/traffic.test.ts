// A node's recent rates for each slot.
import { expect, test } from 'vitest';
import { Counter, SlotTraffic } from '../../node/monitoring/slot-traffic.ts';
import type { Slots } from '../../protocol/slot-ranges.ts';

function metered() {
  const traffic = new SlotTraffic();
  let now = 5000;
  /** Gives the rate of slot 1 at the end. */
  const run = (seconds: number, perSecond: number, slots: Slots = [[0, 9]], isMaster = true) => {
    for (const end = now + 1000 * seconds; now < end; now += 100) {
      traffic.advance(slots, isMaster, now);
      if (perSecond > 0) traffic.add(1, perSecond / 10, 0, 0, 0);
    }
    traffic.fold(now);
    return traffic.rateOf(1, Counter.commands);
  };
  return { traffic, run, resetTotals: () => traffic.resetTotals(now) };
}

test('a rate is right from the start, follows a change, and fades when traffic stops', () => {
  const { traffic, run } = metered();
  expect(run(2, 1000) / 1000).toBeCloseTo(1, 1);
  expect(run(60, 1000) / 1000).toBeCloseTo(1, 1);
  expect(run(60, 100) / 100).toBeCloseTo(1, 1);
  expect(run(60, 0)).toBeLessThan(1);
  expect(traffic.totalOf(1, Counter.commands)).toBe(68_000);
});

test('a slot that has just come, and a new master, are not taken for idle', () => {
  const { run } = metered();
  run(60, 0, [[5, 9]]);
  expect(run(2, 1000) / 1000).toBeCloseTo(1, 1);
  run(60, 0, [[0, 9]], false);
  expect(run(2, 1000) / 1000).toBeCloseTo(1, 1);
});

test('resetting the totals leaves the rates', () => {
  const { traffic, run, resetTotals } = metered();
  run(30, 1000);
  resetTotals();
  expect(traffic.totalOf(1, Counter.commands)).toBe(0);
  expect(run(1, 0)).toBeGreaterThan(850);
});

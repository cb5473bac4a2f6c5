// Evens out the weight of shards by moving few slots, in few ranges, from the heaviest to the lightest. Pure.
import { eachSlot, unionOf } from '../../protocol/slot-ranges.ts';
import type { Order, Shard } from '../../protocol/topology.ts';

/** A shard whose weight is within this share of the level is even. */
export const TOLERANCE = 0.05;
/** A slot goes by itself, at the price of two more ranges, only if it is this share of a transfer and stands out. */
const NOTABLE_SHARE = 1 / 16;
const NOTABLE_TIMES_MEAN = 4;
/** A stretch of slots counts as this much dearer for each range that it adds. */
const RANGE_SURCHARGE = 0.25;
const TRANSFERS_PER_SHARD = 16;

/** By slot. */
export interface Scales {
  readonly weights: Float64Array;
  /** Of moving it; positive. */
  readonly costs: Float64Array;
}

interface Pan {
  readonly id: number;
  /** In order. */
  slots: number[];
  weight: number;
}

const sumOf = (slots: readonly number[], values: Float64Array): number =>
  slots.reduce((sum, slot) => sum + values[slot], 0);

/** What each shard should weigh. A slot that is heavier than that fills a shard, and the others share the rest. */
function levelOf(pans: readonly Pan[], weights: Float64Array): number {
  const heaviest = Float64Array.from(pans.flatMap(({ slots }) => slots.map((slot) => weights[slot])))
    .sort()
    .reverse();
  let total = pans.reduce((sum, { weight }) => sum + weight, 0);
  let filled = 0;
  while (filled < pans.length - 1 && heaviest[filled] > total / (pans.length - filled)) total -= heaviest[filled++];
  return Math.max(0, total) / (pans.length - filled);
}

/** The cheapest run of neighbours among `slots` that weighs `goal`. */
function stretchOf(slots: readonly number[], goal: number, from: Pan, to: Pan, { weights, costs }: Scales): number[] {
  const [kept, joined] = [new Set(from.slots), new Set(to.slots)];
  const rangesAddedBy = (neighbour: number): number => (kept.has(neighbour) ? 1 : joined.has(neighbour) ? 0 : 0.5);
  let best = { start: 0, end: 0, price: Number.POSITIVE_INFINITY };
  let [end, weight, cost] = [0, 0, 0];
  for (const [start, first] of slots.entries()) {
    for (; end < slots.length && (weight < goal || end === start); end++) {
      weight += weights[slots[end]];
      cost += costs[slots[end]];
    }
    if (weight < goal) break;
    const price = cost * (1 + RANGE_SURCHARGE * (rangesAddedBy(first - 1) + rangesAddedBy(slots[end - 1] + 1)));
    if (price < best.price) best = { start, end, price };
    weight -= weights[first];
    cost -= costs[first];
  }
  return slots.slice(best.start, best.end);
}

/** Slots that weigh about `amount`, and less than twice that. A rest under `trifle` is not worth a range. */
function portionOf(amount: number, trifle: number, from: Pan, to: Pan, scales: Scales): number[] {
  const { weights } = scales;
  const notable = Math.max(NOTABLE_SHARE * amount, (NOTABLE_TIMES_MEAN * from.weight) / from.slots.length);
  const outstanding = from.slots.filter((slot) => weights[slot] > notable);
  const singles: number[] = [];
  let rest = amount;
  for (const slot of outstanding.sort((left, right) => weights[right] - weights[left])) {
    if (weights[slot] > rest) continue;
    singles.push(slot);
    rest -= weights[slot];
  }
  const light = from.slots.filter((slot) => weights[slot] <= Math.min(notable, rest));
  const goal = Math.min(rest, sumOf(light, weights));
  return goal > trifle ? [...singles, ...stretchOf(light, goal, from, to, scales)] : singles;
}

/** Empty unless it brings the two closer by enough to matter. Neither ends beyond where the other was. */
function transferOf(from: Pan, to: Pan, level: number, scales: Scales): number[] {
  const { weights } = scales;
  if (from.slots.some((slot) => weights[slot] >= (1 - TOLERANCE) * from.weight)) return [];
  const gap = from.weight - to.weight;
  const gainOf = (weight: number): number => Math.min(weight, gap - weight);
  const [surplus, want, slack] = [from.weight - level, level - to.weight, (TOLERANCE / 2) * level];
  const amount = Math.min(gap / 2, Math.max(surplus, want), surplus + slack, want + slack);
  const trifle = Math.max(slack / 2, Number.EPSILON * from.slots.length * from.weight);
  const single = from.slots.reduce((best, slot) => (gainOf(weights[slot]) > gainOf(weights[best]) ? slot : best));
  // A heavy slot is not moved for a small gain.
  const isWorthIt = gainOf(weights[single]) > Math.max(trifle, Math.min(TOLERANCE * from.weight, weights[single] / 2));
  // Slots that each fill a shard are parted first, as the small ones may then stay.
  if (isWorthIt && from.slots.filter((slot) => weights[slot] > level).length > 1) return [single];
  const portion = portionOf(amount, trifle, from, to, scales);
  if (gainOf(sumOf(portion, weights)) > trifle) return portion;
  return isWorthIt ? [single] : [];
}

/** No shard ends heavier than the heaviest was, lighter than the lightest was, or without a slot if it had one. */
export function levellingOrders(shards: readonly Shard[], scales: Scales): Order[] {
  const pans = shards.map(({ id, slots: ranges }): Pan => {
    const slots = [...eachSlot(ranges)];
    return { id, slots, weight: sumOf(slots, scales.weights) };
  });
  const before = pans.map(({ slots }) => new Set(slots));
  const level = levelOf(pans, scales.weights);
  const spent = new Set<Pan>();
  for (let turn = 0; turn < TRANSFERS_PER_SHARD * pans.length; turn++) {
    const [to, ...others] = pans.toSorted((left, right) => left.weight - right.weight);
    const from = others.findLast((pan) => !spent.has(pan) && pan.weight > to.weight);
    if (!from || (from.weight <= (1 + TOLERANCE) * level && to.weight >= (1 - TOLERANCE) * level)) break;
    const moved = new Set(transferOf(from, to, level, scales));
    if (moved.size === 0) {
      spent.add(from);
      continue;
    }
    spent.delete(to);
    from.slots = from.slots.filter((slot) => !moved.has(slot));
    to.slots = [...to.slots, ...moved].sort((left, right) => left - right);
    for (const pan of [from, to]) pan.weight = sumOf(pan.slots, scales.weights);
  }
  return pans.flatMap(({ id, slots }, index) => {
    const gained = slots.filter((slot) => !before[index].has(slot));
    return gained.length === 0 ? [] : [{ to: id, slots: unionOf(gained.map((slot) => [slot, slot])) }];
  });
}

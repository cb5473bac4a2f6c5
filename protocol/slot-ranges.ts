// Sets of hash slots, as ranges that are in order and neither overlap nor touch.
import { SLOT_COUNT } from './slot.ts';

export type SlotRange = readonly [first: number, last: number];
export type Slots = readonly SlotRange[];

export function countSlots(slots: Slots): number {
  return slots.reduce((sum, [first, last]) => sum + last - first + 1, 0);
}

export function includesSlot(slots: Slots, slot: number): boolean {
  return slots.some(([first, last]) => slot >= first && slot <= last);
}

/** The ranges may come in any order, and overlap. */
export function unionOf(...sets: Slots[]): SlotRange[] {
  const union: [number, number][] = [];
  for (const [first, last] of sets.flat().sort(([left], [right]) => left - right)) {
    const open = union.at(-1);
    if (open && first <= open[1] + 1) open[1] = Math.max(open[1], last);
    else union.push([first, last]);
  }
  return union;
}

export function complementOf(slots: Slots): SlotRange[] {
  return [...slots, [SLOT_COUNT]]
    .map(([next], index): SlotRange => [index === 0 ? 0 : slots[index - 1][1] + 1, next - 1])
    .filter(([first, last]) => first <= last);
}

export function withoutSlots(slots: Slots, removed: Slots): SlotRange[] {
  return complementOf(unionOf(complementOf(slots), removed));
}

export function commonSlots(one: Slots, other: Slots): SlotRange[] {
  return withoutSlots(one, complementOf(other));
}

export function firstSlots(slots: Slots, count: number): SlotRange[] {
  let left = count;
  return slots.flatMap(([first, last]): SlotRange[] => {
    const taken = Math.min(left, last - first + 1);
    left -= taken;
    return taken > 0 ? [[first, first + taken - 1]] : [];
  });
}

export function* eachSlot(slots: Slots): Generator<number> {
  for (const [first, last] of slots) for (let slot = first; slot <= last; slot++) yield slot;
}

/** For tests on a hot path: 1 at each slot of the set. */
export function maskOf(slots: Slots): Uint8Array {
  const mask = new Uint8Array(SLOT_COUNT);
  for (const [first, last] of slots) mask.fill(1, first, last + 1);
  return mask;
}

export function formatRange([first, last]: SlotRange): string {
  return first === last ? `${first}` : `${first}-${last}`;
}

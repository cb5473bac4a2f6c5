// Keys that fall into chosen slots, and the owners of slots as a client sees them.
import type { Redis } from 'ioredis';
import { SLOT_COUNT, slotOf } from '../../protocol/slot.ts';
import { type SlotRange, unionOf } from '../../protocol/slot-ranges.ts';

export interface SlotOwner {
  readonly port: number;
  readonly replicaPorts: number[];
  readonly slots: SlotRange[];
}

export function slotOfKey(key: string): number {
  return slotOf(Buffer.from(key, 'latin1'), 0, key.length);
}

/** A hash tag, with its braces. */
export function tagOf(slot: number): string {
  let number = 0;
  while (slotOfKey(`${number}`) !== slot) number++;
  return `{${number}}`;
}

/** The middle slot of each of `count` equal ranges. */
export function spreadSlots(count: number): number[] {
  return Array.from({ length: count }, (_, index) => Math.floor(((index + 0.5) * SLOT_COUNT) / count));
}

/** The masters that have slots, in the order of their first slots. */
export async function slotOwners(guide: Redis): Promise<SlotOwner[]> {
  const owners = new Map<number, SlotOwner>();
  for (const [first, last, ...nodes] of (await guide.cluster('SLOTS')).sort(([left], [right]) => left - right)) {
    const [port, ...replicaPorts] = nodes.map((node) => Number(node[1]));
    owners.set(port, { port, replicaPorts, slots: unionOf(owners.get(port)?.slots ?? [], [[first, last]]) });
  }
  return [...owners.values()];
}

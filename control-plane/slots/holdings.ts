// Which shards have which of some slots. Pure.
import type { SlotRange, Slots } from '../../protocol/slot-ranges.ts';
import type { Shard } from '../../protocol/topology.ts';

/** Sorts the shards' ranges once, so that a plan for many shards does not compare every order with every shard. */
export function holdingsIn(shards: readonly Shard[]): (slots: Slots) => Map<Shard, SlotRange[]> {
  const ranges = shards
    .flatMap((shard) => shard.slots.map(([first, last]) => ({ shard, first, last })))
    .sort((left, right) => left.first - right.first);
  return (slots) => {
    const holdings = new Map<Shard, SlotRange[]>();
    let start = 0;
    for (const [first, last] of slots) {
      while (start < ranges.length && ranges[start].last < first) start++;
      for (let index = start; index < ranges.length && ranges[index].first <= last; index++) {
        const range = ranges[index];
        const held = holdings.get(range.shard) ?? [];
        held.push([Math.max(first, range.first), Math.min(last, range.last)]);
        holdings.set(range.shard, held);
      }
    }
    return holdings;
  };
}

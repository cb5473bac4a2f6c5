// A survey of a group's slots, as operators see it.
import type { SlotsQuery, SlotsView } from '../../protocol/rest.ts';
import { type SlotLoad, trafficOf } from '../../protocol/slot-loads.ts';
import { eachSlot } from '../../protocol/slot-ranges.ts';
import type { Group } from '../../protocol/topology.ts';
import type { GroupLoads } from '../surveying.ts';

const RANKS: Record<NonNullable<SlotsQuery['orderBy']>, (load: SlotLoad) => number> = {
  slot: ({ slot }) => -slot,
  keys: ({ keys }) => keys,
  memory: ({ memoryBytes }) => memoryBytes,
  traffic: trafficOf,
};

function totalOf(loads: readonly SlotLoad[]): Omit<SlotLoad, 'slot'> {
  const sum = (field: keyof SlotLoad): number => loads.reduce((total, load) => total + load[field], 0);
  return {
    keys: sum('keys'),
    memoryBytes: sum('memoryBytes'),
    commandsPerSecond: sum('commandsPerSecond'),
    networkBytesPerSecond: sum('networkBytesPerSecond'),
  };
}

export function slotsView(
  group: Group,
  { loads, unanswered }: GroupLoads,
  { orderBy = 'slot', limit }: SlotsQuery,
): SlotsView {
  const bySlot = new Map(loads.map((load) => [load.slot, load]));
  const answers = group.shards
    .filter(({ id }) => !unanswered.includes(id))
    .map(({ id, slots }) => ({ id, own: [...eachSlot(slots)].flatMap((slot) => bySlot.get(slot) ?? []) }));
  const slots = answers
    .flatMap(({ id, own }) =>
      own.filter((load) => load.keys + trafficOf(load) > 0).map((load) => ({ ...load, shard: id })),
    )
    .sort((left, right) => RANKS[orderBy](right) - RANKS[orderBy](left));
  return {
    shards: answers.map(({ id, own }) => ({ id, slots: own.length, ...totalOf(own) })),
    unanswered,
    slots: slots.slice(0, Number(limit ?? slots.length)),
  };
}

// The orders that even a group out by its slots' number, memory or traffic. Pure.
import { SLOT_COUNT } from '../../protocol/slot.ts';
import { type SlotLoad, trafficOf } from '../../protocol/slot-loads.ts';
import type { Group, GroupSpec, Order } from '../../protocol/topology.ts';
import { evenOrders } from './even.ts';
import { levellingOrders } from './levelling.ts';

export type Measure = Exclude<GroupSpec['balance'], 'off'>;

export function weightsOf(by: Exclude<Measure, 'slots'>, loads: readonly SlotLoad[]): Float64Array {
  const weights = new Float64Array(SLOT_COUNT);
  for (const load of loads) weights[load.slot] = by === 'memory' ? load.memoryBytes : trafficOf(load);
  return weights;
}

/** Empty if the group is as even as moving slots can make it. `loads` are of all slots, and unused by `slots`. */
export function rebalanceOrders(group: Pick<Group, 'shards'>, by: Measure, loads: readonly SlotLoad[]): Order[] {
  if (by === 'slots') return evenOrders(group);
  const bytes = weightsOf('memory', loads);
  const meanBytes = bytes.reduce((sum, part) => sum + part) / SLOT_COUNT;
  // An empty slot moves for nothing, but its future keys go with it.
  const costs = bytes.map((part) => 1 + part / (meanBytes || 1));
  const kept = group.shards.filter(({ fate }) => fate === 'kept');
  return levellingOrders(kept, { weights: weightsOf(by, loads), costs });
}

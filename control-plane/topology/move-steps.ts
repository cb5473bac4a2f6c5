// How a group's moves end: by the handover of their slots, or with the order or an epoch that they rest on. Pure.
import { countSlots, unionOf, withoutSlots } from '../../protocol/slot-ranges.ts';
import { findShard, type Group, type Move, type Order, type Reassignment } from '../../protocol/topology.ts';
import { withSlots } from './shard-steps.ts';

/** Null if the orders ask for nothing. */
export function reassignmentOf(cause: Reassignment['cause'], wanted: readonly Order[]): Reassignment | null {
  const orders = wanted.filter(({ slots }) => slots.length > 0);
  return orders.length === 0 ? null : { cause, orders, slotCount: countSlots(orders.flatMap(({ slots }) => slots)) };
}

export function handedOver(group: Group, { from, to, slots }: Pick<Move, 'from' | 'to' | 'slots'>): Group {
  const shards = group.shards.map((shard) => {
    if (shard.id === from) return withSlots(shard, withoutSlots(shard.slots, slots));
    return shard.id === to ? withSlots(shard, unionOf(shard.slots, slots)) : shard;
  });
  const { cause, orders, slotCount } = group.reassignment as Reassignment;
  const rest = reassignmentOf(
    cause,
    orders.map((order) => (order.to === to ? { to, slots: withoutSlots(order.slots, slots) } : order)),
  );
  return { ...group, shards, reassignment: rest && { ...rest, slotCount } };
}

/** A new master knows nothing of its predecessor's move, so the commit that ends an epoch is the abort too. */
export function withStandingMoves(group: Group): Group {
  const stands = ({ from, to, fromEpoch, toEpoch, slots }: Move): boolean =>
    findShard(group, from)?.epoch === fromEpoch &&
    findShard(group, to)?.epoch === toEpoch &&
    group.reassignment?.orders.some((order) => order.to === to && withoutSlots(slots, order.slots).length === 0) ===
      true;
  return group.moves.every(stands) ? group : { ...group, moves: group.moves.filter(stands) };
}

// An operator's actions on slots: each gives a change of topology, or throws the reason why not. Pure.
import type { MoveRequest } from '../../protocol/rest.ts';
import type { SlotLoad } from '../../protocol/slot-loads.ts';
import { countSlots, type SlotRange, unionOf, withoutSlots } from '../../protocol/slot-ranges.ts';
import { problems } from '../problems.ts';
import { type DeclaredGroup, placing, requireShard } from '../requests.ts';
import { type Measure, rebalanceOrders } from '../slots/rebalance.ts';
import type { Change } from '../topology/changes.ts';
import { reassignmentOf } from '../topology/move-steps.ts';

export function requireSharded({ spec }: DeclaredGroup): void {
  if (spec.kind !== 'sharded') throw problems.conflict('A replicated group is not divided into slots.');
}

function requireSlotsAtRest(group: DeclaredGroup): void {
  const { name, shards, reassignment } = group;
  requireSharded(group);
  if (shards.length === 0) throw problems.conflict('The group has no shards yet; it says what it waits for.');
  if (reassignment)
    throw problems.conflict(
      `Slots are being reassigned already. Wait for that, or cancel it with DELETE /v1/groups/${name}/moves.`,
    );
}

function rangeOf(given: MoveRequest['slots'][number]): SlotRange {
  const [first, last] = typeof given === 'number' ? [given, given] : given;
  if (first > last) throw problems.invalid(`The range [${first}, ${last}] ends before it begins.`);
  return [first, last];
}

/** Undefined if the target has all the slots already. */
export function planMove(group: DeclaredGroup, request: MoveRequest): Change | undefined {
  const named = unionOf(request.slots.map(rangeOf));
  requireSlotsAtRest(group);
  const target = requireShard(group, request.to);
  if (target.fate !== 'kept') throw problems.conflict(`Shard ${target.id} is ${target.fate}; choose another.`);
  const slots = withoutSlots(named, target.slots);
  const reassignment = reassignmentOf('operator', [{ to: target.id, slots }]);
  if (!reassignment) return undefined;
  return placing(group, `${countSlots(slots)} slots are to go to shard ${target.id}`, { set: { reassignment } });
}

/** Undefined if the group is as even as it can be. */
export function planRebalance(group: DeclaredGroup, by: Measure, loads: readonly SlotLoad[]): Change | undefined {
  requireSlotsAtRest(group);
  const reassignment = reassignmentOf('operator', rebalanceOrders(group, by, loads));
  if (!reassignment) return undefined;
  return placing(group, `${reassignment.slotCount} slots are to move, to even out the ${by}`, {
    set: { reassignment },
  });
}

/** Slots that have moved stay. Whatever the sentinels began by themselves they would begin again, unless paused. */
export function planCancel(group: DeclaredGroup): Change | undefined {
  const { reassignment } = group;
  if (!reassignment) return undefined;
  const isPaused = group.isPaused || reassignment.cause !== 'operator';
  const set = { moves: [], isPaused, reassignment: reassignment.cause === 'declaration' ? reassignment : null };
  return placing(group, `moves are cancelled${isPaused ? ', and automation is paused' : ''}`, { set });
}

/** Undefined if it is so already. Moves that the pause covers are given up, and begun again when it ends. */
export function planPause(group: DeclaredGroup, isPaused: boolean): Change | undefined {
  if (group.isPaused === isPaused) return undefined;
  const moves = group.reassignment?.cause === 'operator' ? group.moves : [];
  return placing(group, `automation is ${isPaused ? 'paused' : 'resumed'}`, { set: { isPaused, moves } });
}

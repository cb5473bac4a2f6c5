// Brings the number of shards down to the declared one, and keeps the orders in step with which shards stay. Pure.
import { countSlots, unionOf, withoutSlots } from '../../protocol/slot-ranges.ts';
import type { GroupSpec, Shard } from '../../protocol/topology.ts';
import { evenOrders } from '../slots/even.ts';
import { reassignmentOf } from '../topology/move-steps.ts';
import { withFate } from '../topology/shard-steps.ts';
import type { Draft } from './draft.ts';
import type { Survey } from './survey.ts';

const isKept = ({ fate }: Shard): boolean => fate === 'kept';

/** Keeps the shards with most slots, even retiring ones, since then the fewest move. Returns whether any fate changed. */
export function chooseShards(draft: Draft, spec: GroupSpec): boolean {
  const candidates = draft.shards.filter(({ fate }) => fate !== 'abandoned');
  if (candidates.filter(isKept).length === Math.min(spec.shards, candidates.length)) return false;
  candidates.sort(
    (left, right) => countSlots(right.slots) - countSlots(left.slots) || Number(isKept(right)) - Number(isKept(left)),
  );
  for (const [rank, shard] of candidates.entries()) {
    const stays = rank < spec.shards;
    if (stays === isKept(shard)) continue;
    draft.put(
      withFate(shard, stays ? 'kept' : 'retiring'),
      `shard ${shard.id} is to ${stays ? 'stay after all' : 'retire'}`,
    );
  }
  return true;
}

/** Ending its epoch closes the clients whose replies are still held, so its master first gets to finish with its keys. */
export function removeRetired(draft: Draft, survey: Survey): void {
  for (const shard of draft.shards) {
    if (shard.fate !== 'retiring' || shard.slots.length > 0) continue;
    const master = shard.master === null ? undefined : survey.node(shard.master);
    const report = master && survey.evidence.reportOf(master);
    const hasFinished = report?.shardVersion === shard.version && report.keys === 0;
    if (master && survey.isUp(master) && !report?.logError && !hasFinished) continue;
    draft.retire(shard, `shard ${shard.id} is removed, and its nodes become spares`);
    draft.released.push(...shard.nodes);
  }
}

/** A shard that lost all its nodes before it had any slots has nothing to wait for, and is made anew like any missing one. */
export function removeDeserted(draft: Draft, survey: Survey): void {
  for (const shard of draft.shards) {
    if (!isKept(shard) || shard.master !== null || shard.slots.length > 0) continue;
    if (!shard.nodes.every((id) => survey.isLongDown(survey.node(id)))) continue;
    draft.retire(shard, `shard ${shard.id} is removed, as it has no slots and its nodes stay down`);
    draft.released.push(...shard.nodes);
  }
}

/** Their nodes are not released: what those hold is the only copy of the keys. */
export function removeAbandoned(draft: Draft): void {
  for (const shard of draft.shards) {
    if (shard.fate === 'abandoned' && shard.slots.length === 0) draft.retire(shard, `shard ${shard.id} is removed`);
  }
}

/** Nobody serves an abandoned shard's slots, so they must not wait for a shard that is down itself. */
function partiesOf(shards: readonly Shard[]): readonly Shard[] {
  if (!shards.some(({ fate, slots }) => fate === 'abandoned' && slots.length > 0)) return shards;
  const parties = shards.filter(({ master, fate }) => master !== null || fate === 'abandoned');
  return parties.some(isKept) ? parties : shards;
}

/** Whether the orders empty the shards that go, into shards that stay. If so, evenness is the business of who gave them. */
export function ordersFit({ shards, reassignment }: Draft): boolean {
  const orders = reassignment?.orders ?? [];
  const parties = partiesOf(shards);
  const kept = new Set(parties.filter(isKept).map(({ id }) => id));
  if (!orders.every(({ to }) => kept.has(to))) return false;
  const due = parties.flatMap((shard) => (isKept(shard) ? [] : shard.slots));
  return due.length === 0 || withoutSlots(unionOf(due), unionOf(orders.flatMap(({ slots }) => slots))).length === 0;
}

/** Replaces all orders. A move under way goes on if the new ones still ask for it. */
export function orderEvenly(draft: Draft): void {
  const before = draft.reassignment;
  draft.reassignment = reassignmentOf('declaration', evenOrders({ shards: partiesOf(draft.shards) }));
  const targets = draft.reassignment?.orders.map(({ to }) => to) ?? [];
  const whither = targets.length === 1 ? `shard ${targets[0]}` : `${targets.length} shards`;
  if (draft.reassignment) draft.explain(`${draft.reassignment.slotCount} slots are to move to ${whither}`);
  else if (before) draft.explain('no more slots need to move');
}

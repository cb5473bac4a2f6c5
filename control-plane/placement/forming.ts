// Makes new shards from spares: all of a new group's, or those that a declaration adds. Pure.
import { formatAddress } from '../../protocol/address.ts';
import { SLOT_COUNT } from '../../protocol/slot.ts';
import type { SlotRange } from '../../protocol/slot-ranges.ts';
import type { NodeRecord } from '../../protocol/topology.ts';
import { newShard } from '../topology/shard-steps.ts';
import type { Draft } from './draft.ts';
import { Census, type Pool } from './spread.ts';
import { canReuseNodes } from './supply.ts';
import type { Survey } from './survey.ts';
import { fitsBetter, type Misfit, misfitIn, offersFor, trade } from './trades.ts';

export function evenRange(index: number, count: number): SlotRange {
  const boundary = (place: number): number => Math.round((place * SLOT_COUNT) / count);
  return [boundary(index), boundary(index + 1) - 1];
}

/** Each team has its master first. */
function teamsFrom(pool: Pool, count: number, replicas: number, otherMasters: readonly NodeRecord[]): NodeRecord[][] {
  const masters = new Census(otherMasters);
  const teams = Array.from({ length: count }, () => {
    const master = pool.take(pool.apartFromMasters(masters));
    masters.add(master, 1);
    return [master];
  });
  for (let round = 0; round < replicas; round++)
    for (const [index, node] of pool.dealTo(teams).entries()) teams[index].push(node as NodeRecord);
  return teams;
}

/** A group forms only when it has all its nodes, since forming it in parts would mean moving slots. */
export function form(draft: Draft, { group, spec }: Survey, pool: Pool): void {
  if (pool.size < spec.shards * (1 + spec.replicas)) return;
  for (const [id, team] of teamsFrom(pool, spec.shards, spec.replicas, []).entries())
    draft.put(newShard(group, id, [evenRange(id, spec.shards)], team));
  draft.explain('formed from spare nodes');
}

/** Each such trade leaves the spares themselves less crowded, so there is an end to them. */
function tradeForNewShard(draft: Draft, survey: Survey, misfit: Misfit): boolean {
  const { shards } = draft;
  const offers = offersFor(misfit.node, draft, survey);
  if (offers.length === 0) return false;
  const placed = new Set(shards.flatMap(({ nodes }) => nodes));
  const unplaced = survey.supply.usable.filter(({ id }) => !placed.has(id));
  const amongSpares = { node: misfit.node, rest: [...unplaced, ...survey.comingOf(shards, draft.released, false)] };
  const spreading = offers.filter(({ replica }) => fitsBetter(replica, amongSpares));
  return trade(draft, misfit.node, spreading, misfit);
}

/**
 * Adds as many of the missing shards as there are spares for. Returns whether it added any. Once a shard has data, its
 * spread can only be mended with a further spare, so a crowded one waits for a better node if one can be had.
 */
export function grow(draft: Draft, survey: Survey, pool: Pool): boolean {
  const { group, spec } = survey;
  const kept = draft.shards.filter(({ fate }) => fate === 'kept');
  const count = Math.min(spec.shards - kept.length, Math.floor(pool.size / (1 + spec.replicas)));
  if (count <= 0) return false;
  const masters = kept.flatMap(({ master }) => (master === null ? [] : [survey.node(master)]));
  const mayWait = canReuseNodes(draft.shards);
  const coming = survey.comingOf(draft.shards, draft.released, false);
  let hasGrown = false;
  for (const team of teamsFrom(pool, count, spec.replicas, masters)) {
    const misfit = mayWait ? misfitIn(team, team[0].id) : undefined;
    if (misfit && coming.some((node) => fitsBetter(node, misfit))) continue;
    if (misfit && tradeForNewShard(draft, survey, misfit)) continue;
    const id = draft.freeShardId();
    draft.put(newShard(group, id, [], team), `shard ${id} is formed from ${team.map(formatAddress).join(', ')}`);
    hasGrown = true;
  }
  return hasGrown;
}

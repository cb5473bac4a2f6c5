// Makes new shards from spares: all of a new group's, or those that a declaration adds. Pure.
import { formatAddress } from '../../protocol/address.ts';
import { SLOT_COUNT } from '../../protocol/slot.ts';
import type { SlotRange } from '../../protocol/slot-ranges.ts';
import type { NodeRecord } from '../../protocol/topology.ts';
import { newShard } from '../topology/shard-steps.ts';
import type { Draft } from './draft.ts';
import { Census, crowdingOf, type Pool } from './spread.ts';
import type { Survey } from './survey.ts';

export function evenRange(index: number, count: number): SlotRange {
  const boundary = (place: number): number => Math.round((place * SLOT_COUNT) / count);
  return [boundary(index), boundary(index + 1) - 1];
}

/** The last shard to choose gets what is left, which may be on its own host; a swap with another shard mends that. */
function separate(teams: NodeRecord[][]): void {
  for (const team of teams) {
    for (let place = 1; place < team.length; place++) {
      if (crowdingOf(team[place], team) === 0) continue;
      const gainOf = (own: NodeRecord[], other: NodeRecord[]): number =>
        crowdingOf(own[place], own) - crowdingOf(other[place], own.toSpliced(place, 1));
      const partner = teams.find((other) => gainOf(team, other) + gainOf(other, team) > 0);
      if (partner) [team[place], partner[place]] = [partner[place], team[place]];
    }
  }
}

/** Each team has its master first. */
function teamsFrom(pool: Pool, count: number, replicas: number, otherMasters: readonly NodeRecord[]): NodeRecord[][] {
  const masters = new Census(otherMasters);
  const teams = Array.from({ length: count }, () => {
    const master = pool.take(pool.apartFromMasters(masters));
    masters.add(master, 1);
    return [master];
  });
  for (let round = 0; round < replicas; round++) for (const team of teams) team.push(pool.take(pool.apartFrom(team)));
  separate(teams);
  return teams;
}

/** A group forms only when it has all its nodes, since forming it in parts would mean moving slots. */
export function form(draft: Draft, { group, spec }: Survey, pool: Pool): void {
  if (pool.size < spec.shards * (1 + spec.replicas)) return;
  for (const [id, team] of teamsFrom(pool, spec.shards, spec.replicas, []).entries())
    draft.put(newShard(group, id, [evenRange(id, spec.shards)], team));
  draft.explain('formed from spare nodes');
}

/** Adds as many of the missing shards as there are spares for. Returns whether it added any. */
export function grow(draft: Draft, survey: Survey, pool: Pool): boolean {
  const { group, spec } = survey;
  const kept = draft.shards.filter(({ fate }) => fate === 'kept');
  const count = Math.min(spec.shards - kept.length, Math.floor(pool.size / (1 + spec.replicas)));
  if (count <= 0) return false;
  const masters = kept.flatMap(({ master }) => (master === null ? [] : [survey.node(master)]));
  for (const team of teamsFrom(pool, count, spec.replicas, masters)) {
    const id = draft.freeShardId();
    draft.put(newShard(group, id, [], team), `shard ${id} is formed from ${team.map(formatAddress).join(', ')}`);
  }
  return true;
}

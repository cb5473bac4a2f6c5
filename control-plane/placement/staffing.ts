// Gives spares their places in shards: for a node that lost its disk, for one that is missing, or for a better spread. Pure.
import { formatAddress } from '../../protocol/address.ts';
import type { NodeRecord, Shard } from '../../protocol/topology.ts';
import { withNodes } from '../topology/shard-steps.ts';
import type { Draft } from './draft.ts';
import { crowdingOf, lowestBy, type Pool } from './spread.ts';
import type { Survey } from './survey.ts';

function enlist(draft: Draft, shard: Shard, node: NodeRecord, purpose = ''): Shard {
  const why = `shard ${shard.id} takes ${formatAddress(node)}${purpose}`;
  return draft.put(withNodes(shard, [...shard.nodes, node.id]), why);
}

/** A new identity at a dead node's address is that node with an emptied disk, so the old one is not coming back. */
export function seatHeirs(draft: Draft, survey: Survey, pool: Pool, remote: boolean): void {
  if (pool.size === 0) return;
  const spares = new Map(survey.supply[remote ? 'remote' : 'usable'].map((node) => [formatAddress(node), node]));
  for (let shard of draft.shards.filter(({ fate }) => fate !== 'abandoned')) {
    for (const old of survey.teamOf(shard, remote)) {
      const heir = survey.isUp(old) ? undefined : spares.get(formatAddress(old));
      if (!heir || shard.inSync.some(({ id }) => id === old.id)) continue;
      spares.delete(formatAddress(pool.take(heir)));
      draft.forgotten.push(old.id);
      const nodes = shard.nodes.map((id) => (id === old.id ? heir.id : id));
      shard = draft.put(withNodes(shard, nodes), `shard ${shard.id} takes the new node at ${formatAddress(heir)}`);
    }
  }
}

/** The shard with fewest copies chooses first. One with no master cannot make another copy, so it comes last. */
export function fillVacancies(draft: Draft, survey: Survey, pool: Pool, remote: boolean): void {
  if (pool.size === 0) return;
  const needOf = (shard: Shard): { shard: Shard; rank: number[] }[] => {
    const vacancies = survey.vacanciesIn(shard, remote);
    if (vacancies === 0) return [];
    return [{ shard, rank: [Number(shard.master === null), remote ? 0 : survey.copyCountOf(shard), -vacancies] }];
  };
  const needs = draft.shards.flatMap(needOf);
  while (pool.size > 0) {
    const need = lowestBy(needs, ({ rank }) => rank);
    if (!need) return;
    const node = pool.take(pool.apartFrom(survey.stayersOf(need.shard, remote)));
    needs.splice(needs.indexOf(need), 1, ...needOf(enlist(draft, need.shard, node)));
  }
}

/** Adds a spare that is better placed than one of the replicas. That one is then surplus, and goes once the spare is in sync. */
export function mendSpread(draft: Draft, survey: Survey, pool: Pool): void {
  for (const shard of draft.shards) {
    if (pool.size === 0) return;
    const team = survey.teamOf(shard, false);
    const replicas = team.filter((node) => node.id !== shard.master && crowdingOf(node, team) > 0);
    const crowded = lowestBy(replicas, (node) => [-crowdingOf(node, team)]);
    if (!crowded || shard.fate !== 'kept' || !survey.isSteady(shard) || shard.leaving.length > 0) continue;
    const isSettled = team.every((node) => survey.isReady(node, shard) && !survey.draining.has(node.id));
    if (!isSettled || team.length !== survey.placesFor(false)) continue;
    const rest = team.filter((node) => node !== crowded);
    const spare = pool.apartFrom(rest);
    if (crowdingOf(spare, rest) < crowdingOf(crowded, rest))
      enlist(draft, shard, pool.take(spare), ', to spread its copies');
  }
}

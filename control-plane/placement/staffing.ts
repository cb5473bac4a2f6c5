// Gives spares their places in shards: for a node that lost its disk, for one that is missing, or for a better spread. Pure.
import { formatAddress } from '../../protocol/address.ts';
import type { NodeRecord, Shard } from '../../protocol/topology.ts';
import { withNodes } from '../topology/shard-steps.ts';
import type { Draft } from './draft.ts';
import { lowestBy, type Pool } from './spread.ts';
import { canReuseNodes } from './supply.ts';
import type { Survey } from './survey.ts';
import { fitsBetter, gainFrom, misfitIn, offersFor, trade } from './trades.ts';

interface Need {
  readonly shard: Shard;
  readonly rank: number[];
}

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
  const needOf = (shard: Shard): Need[] => {
    const vacancies = survey.vacanciesIn(shard, remote);
    if (vacancies === 0) return [];
    return [{ shard, rank: [Number(shard.master === null), remote ? 0 : survey.copyCountOf(shard), -vacancies] }];
  };
  let needs = draft.shards.flatMap(needOf);
  while (pool.size > 0 && needs.length > 0) {
    const first = (lowestBy(needs, ({ rank }) => rank) as Need).rank;
    const equals = needs.filter(({ rank }) => rank.every((value, place) => value === first[place]));
    const dealt = pool.dealTo(equals.map(({ shard }) => survey.stayersOf(shard, remote)));
    needs = needs.flatMap((need) => {
      const node = dealt[equals.indexOf(need)];
      return node ? needOf(enlist(draft, need.shard, node)) : [need];
    });
  }
}

/**
 * Adds a spare that is better placed than one of the replicas. That one is then surplus, and goes once the spare is in sync.
 * If none is better, one is traded for a node that is. That node goes where it gains most, which is more than the trade
 * lost, so the group ends less crowded and nothing goes round in circles.
 */
export function mendSpread(draft: Draft, survey: Survey, pool: Pool): void {
  if (pool.size === 0) return;
  const mayTrade = canReuseNodes(draft.shards);
  if (mayTrade && survey.comingOf(draft.shards, draft.released, false).length > 0) return;
  const crowded = draft.shards.flatMap((shard) => {
    const misfit = misfitIn(survey.teamOf(shard, false), shard.master);
    if (!misfit || !survey.isSettled(shard)) return [];
    return [{ shard, misfit, gain: gainFrom(pool.apartFrom(misfit.rest), misfit) }];
  });
  for (const { shard, misfit } of crowded.sort((left, right) => right.gain - left.gain)) {
    if (pool.size === 0) return;
    const spare = pool.apartFrom(misfit.rest);
    if (fitsBetter(spare, misfit)) enlist(draft, shard, pool.take(spare), ', to spread its copies');
  }
  if (crowded.length === 0 || !draft.isEmpty || !mayTrade) return;
  const spare = pool.apartFrom([]);
  const offers = offersFor(spare, draft, survey);
  for (const { misfit } of crowded) if (trade(draft, spare, offers, misfit)) return;
}

// Gets a better placed spare where there is none: a shard takes a spare, and frees one of its replicas for it. Pure.
import { formatAddress } from '../../protocol/address.ts';
import type { NodeRecord, Shard } from '../../protocol/topology.ts';
import { withLeaving, withNodes } from '../topology/shard-steps.ts';
import { lendableOf } from './departures.ts';
import type { Draft } from './draft.ts';
import { groupedBy } from './grouping.ts';
import { crowdingOf, lowestBy, siteOf } from './spread.ts';
import type { Survey } from './survey.ts';

interface Offer {
  readonly shard: Shard;
  readonly replica: NodeRecord;
  /** How much more crowded the shard would be. */
  readonly loss: number;
}

/** The replica of a team that shares most with the others, and those others. */
export interface Misfit {
  readonly node: NodeRecord;
  readonly rest: readonly NodeRecord[];
}

export function misfitIn(team: readonly NodeRecord[], master: string | null): Misfit | undefined {
  const replicas = team.filter((node) => node.id !== master && crowdingOf(node, team) > 0);
  const node = lowestBy(replicas, (replica) => [-crowdingOf(replica, team)]);
  return node && { node, rest: team.filter((other) => other !== node) };
}

export function gainFrom(other: NodeRecord, { node, rest }: Misfit): number {
  return crowdingOf(node, rest) - crowdingOf(other, rest);
}

export function fitsBetter(other: NodeRecord, misfit: Misfit): boolean {
  return gainFrom(other, misfit) > 0;
}

function hasRoomFor(spare: NodeRecord, shard: Shard, survey: Survey): boolean {
  const usedBytes = survey.evidence.reportOf(survey.node(shard.master as string))?.usedBytes ?? 0;
  return usedBytes <= (survey.evidence.reportOf(spare)?.roomBytes ?? 0);
}

/** The best at each site. A master holds on to a leaving replica only while the shard would not be safe without it. */
export function offersFor(spare: NodeRecord, draft: Draft, survey: Survey): Offer[] {
  const offers = draft.shards.flatMap((shard) => {
    if (!survey.isSettled(shard) || !hasRoomFor(spare, shard, survey)) return [];
    const team = survey.teamOf(shard, false);
    const free = team.length > survey.safeCount ? lendableOf(shard, survey) : team;
    return free
      .filter((node) => node.id !== shard.master && siteOf(node) !== siteOf(spare))
      .map((replica): Offer => {
        const rest = team.filter((other) => other !== replica);
        return { shard, replica, loss: -gainFrom(spare, { node: replica, rest }) };
      });
  });
  return [...groupedBy(offers, ({ replica }) => siteOf(replica)).values()].map(
    (atSite) => lowestBy(atSite, ({ loss }) => [loss]) as Offer,
  );
}

/** Gives the spare for the best offer, if the misfit's team gains more than the other loses. Returns whether it did. */
export function trade(draft: Draft, spare: NodeRecord, offers: readonly Offer[], misfit: Misfit): boolean {
  const worthwhile = offers.filter(
    ({ shard, replica, loss }) =>
      !shard.nodes.includes(misfit.node.id) && gainFrom(replica, misfit) > Math.max(0, loss),
  );
  const offer = lowestBy(worthwhile, ({ replica, loss }) => [loss - gainFrom(replica, misfit)]);
  if (!offer) return false;
  const { shard, replica } = offer;
  const traded = withLeaving(withNodes(shard, [...shard.nodes, spare.id]), [replica.id]);
  const purpose = `to free ${formatAddress(replica)} for a shard that it spreads better`;
  draft.put(traded, `shard ${shard.id} takes ${formatAddress(spare)}, ${purpose}`);
  return true;
}

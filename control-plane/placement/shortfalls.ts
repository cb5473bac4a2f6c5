// Says which nodes a group lacks for its declaration and its drains. Pure.
import { formatAddress } from '../../protocol/address.ts';
import type { Group, Shard } from '../../protocol/topology.ts';
import type { Evidence } from '../health/evidence.ts';
import { REMOTE_OR_NOT, Survey } from './survey.ts';

/** The places that are empty, in the shards that there are and in those that are yet to be made. */
function demandOf(survey: Survey, remote: boolean): number {
  const { group, spec } = survey;
  const missingShards = Math.max(0, spec.shards - group.shards.filter(({ fate }) => fate !== 'abandoned').length);
  const vacancies = group.shards.reduce((sum, shard) => sum + survey.vacanciesIn(shard, remote), 0);
  return vacancies + missingShards * survey.placesFor(remote);
}

/** How many nodes the shard is going to release, that another can then use. */
function yieldOf(shard: Shard, survey: Survey, remote: boolean): number {
  if (shard.fate === 'abandoned') return 0;
  const team = survey.teamOf(shard, remote);
  const freed = shard.fate === 'retiring' ? team : survey.divide(team, shard, remote).surplus;
  return freed.filter((node) => survey.isUp(node) && !survey.draining.has(node.id)).length;
}

function shortageIn(survey: Survey, remote: boolean): number {
  const demand = demandOf(survey, remote);
  if (demand === 0) return 0;
  const { shards } = survey.group;
  const spareCount = survey.supply[remote ? 'remote' : 'usable'].length + survey.comingOf(shards, [], remote).length;
  return Math.max(0, shards.reduce((left, shard) => left - yieldOf(shard, survey, remote), demand) - spareCount);
}

/** What the declaration, or a drain, waits for. */
export function shortfallsOf(group: Group, evidence: Evidence): string[] {
  if (!group.spec) return [];
  const survey = new Survey(group, group.spec, evidence);
  const needs = REMOTE_OR_NOT.flatMap((remote) => {
    const count = shortageIn(survey, remote);
    const flags = `--group ${group.name}${remote ? ' --remote yes' : ''}`;
    return count === 0
      ? []
      : [`${count} more empty ${count === 1 ? 'node is' : 'nodes are'} needed, started with ${flags}.`];
  });
  if (needs.length === 0)
    return REMOTE_OR_NOT.some((remote) => demandOf(survey, remote) > 0)
      ? ['Spare nodes are being given their places.']
      : [];
  const drains = group.shards.flatMap((shard) =>
    shard.fate === 'kept'
      ? shard.nodes
          .filter((id) => survey.draining.has(id) && survey.vacanciesIn(shard, survey.node(id).remote) > 0)
          .map((id) => `${formatAddress(survey.node(id))} is drained once shard ${shard.id} has a node in its place.`)
      : [],
  );
  const refusals = survey.supply.refused.map(
    (node) => `${formatAddress(node)} is not used, because its data would be overwritten.`,
  );
  return [...needs, ...drains, ...refusals];
}

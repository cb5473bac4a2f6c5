// Plans lossless switchovers: away from masters that are to leave, and toward an even spread of masters. Pure.

import { formatAddress } from '../../protocol/address.ts';
import type { NodeRecord, Shard } from '../../protocol/topology.ts';
import { withSwitchover } from '../topology/shard-steps.ts';
import type { Draft } from './draft.ts';
import { groupedBy } from './grouping.ts';
import { Census, lowestBy, siteOf } from './spread.ts';
import type { Survey } from './survey.ts';

/** A switchover that fails holds commands for a moment, so the next attempt waits. */
const RETRY_MS = 1000;
/** How long a shard must have been as it is before its master is moved for the spread alone. */
export const SETTLED_MS = 5000;

interface Switchover {
  readonly shard: Shard;
  readonly to: NodeRecord;
}

function mastersOf(shards: readonly Shard[], survey: Survey): NodeRecord[] {
  return shards.flatMap(({ master, switchoverTo, fate }) =>
    master === null || fate !== 'kept' ? [] : [survey.node(switchoverTo ?? master)],
  );
}

/** The replicas that are ready to be master, and are going to stay. */
function heirsOf(shard: Shard, survey: Survey): NodeRecord[] {
  const { kept } = survey.divide(survey.teamOf(shard, false), shard, false);
  return kept.filter((node) => survey.claimOf(node, shard) === 'live' && survey.isReady(node, shard));
}

function begin(draft: Draft, { shard, to }: Switchover, purpose: string): void {
  draft.put(withSwitchover(shard, to.id), `shard ${shard.id} switches over to ${formatAddress(to)}, ${purpose}`);
}

/** A remote node is master only after an accepted loss, and is surplus if the declaration has no place for it. */
export function relieveMasters(draft: Draft, survey: Survey): void {
  let masters: Census | undefined;
  for (const shard of draft.shards) {
    if (shard.master === null) continue;
    const isDrained = survey.draining.has(shard.master);
    const isSurplus = survey.node(shard.master).remote && survey.placesFor(true) === 0;
    if (!(isDrained || isSurplus) || !survey.isSteady(shard)) continue;
    if (survey.evidence.unchangedForMs(survey.group, shard) < RETRY_MS) continue;
    masters ??= new Census(mastersOf(draft.shards, survey).filter(({ id }) => !survey.draining.has(id)));
    const census = masters;
    const to = lowestBy(heirsOf(shard, survey), (node) => [
      node.priority,
      census.inZoneOf(node),
      census.atSiteOf(node),
    ]);
    if (!to) continue;
    census.add(to, 1);
    begin(draft, { shard, to }, `as its master is ${isDrained ? 'drained' : 'remote'}`);
  }
}

/** Whether one master fewer at `from` and one more at `to` is strictly more even: by zones, or else by hosts. */
function evensOut(masters: Census, from: NodeRecord, to: NodeRecord): boolean {
  const zoneGain = from.zone === to.zone ? 0 : masters.inZoneOf(from) - masters.inZoneOf(to) - 1;
  return zoneGain > 0 || (zoneGain === 0 && masters.atSiteOf(from) - masters.atSiteOf(to) > 1);
}

/** The shortest chain of switchovers, each to the site that the next one leaves, whose ends even the masters out. */
function chainFrom(from: NodeRecord, exits: ReadonlyMap<string, Switchover[]>, masters: Census): Switchover[] {
  const chains = new Map<string, Switchover[]>([[siteOf(from), []]]);
  for (const [site, chain] of chains) {
    for (const exit of exits.get(site) ?? []) {
      if (chains.has(siteOf(exit.to))) continue;
      if (evensOut(masters, from, exit.to)) return [...chain, exit];
      chains.set(siteOf(exit.to), [...chain, exit]);
    }
  }
  return [];
}

/** One chain at a time. Each leaves the spread strictly better, so none undoes another, nor a choice that was as good. */
export function spreadMasters(draft: Draft, survey: Survey): void {
  const { shards } = draft;
  if (shards.length === 1 || !draft.isEmpty || draft.reassignment) return;
  if (shards.some(({ switchoverTo }) => switchoverTo !== null)) return;
  const masterOf = (shard: Shard): NodeRecord => survey.node(shard.master as string);
  const options = shards
    .filter((shard) => survey.isSteady(shard) && survey.evidence.unchangedForMs(survey.group, shard) >= SETTLED_MS)
    .flatMap((shard) =>
      heirsOf(shard, survey)
        .filter(({ priority }) => priority <= masterOf(shard).priority)
        .sort((left, right) => left.priority - right.priority)
        .map((to) => ({ shard, to })),
    );
  const masters = new Census(mastersOf(shards, survey));
  // Within a zone, the site with fewest masters is the best end that a chain can have.
  const ends = [...groupedBy(options, ({ to }) => to.zone).values()].map(
    (inZone) => (lowestBy(inZone, ({ to }) => [masters.atSiteOf(to)]) as Switchover).to,
  );
  const exits = groupedBy(options, ({ shard }) => siteOf(masterOf(shard)));
  for (const [{ shard }] of exits.values()) {
    const from = masterOf(shard);
    const chain = ends.some((to) => evensOut(masters, from, to)) ? chainFrom(from, exits, masters) : [];
    for (const switchover of chain) begin(draft, switchover, 'to spread the masters');
    if (chain.length > 0) return;
  }
}

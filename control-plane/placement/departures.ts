// Takes nodes out of shards: those that are surplus, and those that another shard needs more. Pure.
//
// A member of the in-sync set is only marked as leaving. Its master then asks for the set without it, and once that has
// committed the node goes like any other.
import { formatAddress } from '../../protocol/address.ts';
import type { NodeRecord, Shard } from '../../protocol/topology.ts';
import { withLeaving, withNodes } from '../topology/shard-steps.ts';
import type { Draft } from './draft.ts';
import { crowdingOf, lowestBy } from './spread.ts';
import { canReuseNodes } from './supply.ts';
import { type Claim, REMOTE_OR_NOT, type Survey } from './survey.ts';

const PURPOSES: Partial<Record<Claim, string>> = { draining: ', which is drained', gone: ', which stays down' };

const isMember = (shard: Shard, node: NodeRecord): boolean => shard.inSync.some(({ id }) => id === node.id);

function release(draft: Draft, shard: Shard, node: NodeRecord, purpose = ''): Shard {
  draft.released.push(node.id);
  const nodes = shard.nodes.filter((id) => id !== node.id);
  return draft.put(withNodes(shard, nodes), `shard ${shard.id} releases ${formatAddress(node)}${purpose}`);
}

function dismiss(draft: Draft, shard: Shard, node: NodeRecord, purpose = ''): Shard {
  if (!isMember(shard, node)) return release(draft, shard, node, purpose);
  const why = `shard ${shard.id} stops counting on ${formatAddress(node)}${purpose}`;
  return draft.put(withLeaving(shard, [...shard.leaving, node.id]), why);
}

function readyOf(shard: Shard, survey: Survey): NodeRecord[] {
  return survey.teamOf(shard, false).filter((node) => survey.isReady(node, shard));
}

function soundOf(shard: Shard, survey: Survey): NodeRecord[] {
  return survey.teamOf(shard, false).filter((node) => survey.isSound(node));
}

/** Releases the leaving nodes that are out of the in-sync set, unless a failure has made the shard need them again. */
export function finishDepartures(draft: Draft, survey: Survey): void {
  for (let shard of draft.shards) {
    if (shard.leaving.length === 0 || !survey.isSteady(shard)) continue;
    for (const node of shard.leaving.map((id) => survey.node(id))) {
      // The master holds on to a member until enough others are in sync, so for one of those it is enough that they are up.
      const others = isMember(shard, node) ? soundOf(shard, survey) : readyOf(shard, survey);
      if (survey.isUp(node) && !node.remote && others.length < survey.safeCount) {
        const leaving = shard.leaving.filter((id) => id !== node.id);
        shard = draft.put(withLeaving(shard, leaving), `shard ${shard.id} keeps ${formatAddress(node)} after all`);
      } else if (!isMember(shard, node)) {
        shard = release(draft, shard, node);
      }
    }
  }
}

/** A node that has a copy, or is drained, goes only when all that stay are ready. A master must be switched over first. */
export function dismissSurplus(draft: Draft, survey: Survey): void {
  for (let shard of draft.shards) {
    for (const remote of REMOTE_OR_NOT) {
      const team = survey.teamOf(shard, remote);
      if (team.length <= survey.placesFor(remote) || !survey.isSteady(shard)) continue;
      const { kept, surplus } = survey.divide(team, shard, remote);
      const unready = kept.filter((node) => !survey.isReady(node, shard));
      for (const node of surplus) {
        const claim = survey.claimOf(node, shard);
        const isOfUse = claim === 'draining' || isMember(shard, node) || survey.isReady(node, shard);
        // Until its replacement is in sync, a node that is gone may yet come back with the next best copy.
        const mustWait =
          claim === 'gone'
            ? unready.some((other) => survey.claimOf(other, shard) !== 'gone')
            : isOfUse && unready.length > 0;
        if (node.id !== shard.master && !mustWait) shard = dismiss(draft, shard, node, PURPOSES[claim]);
      }
    }
  }
}

/** The replicas that a shard can do without: it stays safe, and on two hosts and in two zones if it was. */
export function lendableOf(shard: Shard, survey: Survey): NodeRecord[] {
  if (!survey.isSteady(shard) || shard.leaving.length > 0) return [];
  const ready = readyOf(shard, survey).filter(({ id }) => !survey.draining.has(id));
  if (ready.length <= survey.safeCount) return [];
  const isSpread = (nodes: NodeRecord[], over: 'machine' | 'zone'): boolean =>
    nodes.some((node) => node[over] !== nodes[0][over]);
  return ready.filter((node) => {
    const rest = ready.filter((other) => other !== node);
    const keepsSpread = (over: 'machine' | 'zone'): boolean => isSpread(rest, over) === isSpread(ready, over);
    return node.id !== shard.master && keepsSpread('machine') && keepsSpread('zone');
  });
}

/**
 * Frees a replica for each copy that a shard lacks to be safe, and that no spare will give it. The freed node goes to the
 * shard with fewest copies, and the lender stays safe, so it never asks for the node back.
 */
export function lendReplicas(draft: Draft, survey: Survey): void {
  const { shards } = draft;
  if (!canReuseNodes(shards)) return;
  const borrowers = shards
    .flatMap((shard) => Array<Shard>(survey.dangerOf(shard)).fill(shard))
    .slice(survey.comingOf(shards, draft.released, false).length);
  if (borrowers.length === 0) return;
  let offers = shards.flatMap((lender) => {
    const copyCount = survey.copyCountOf(lender);
    return lendableOf(lender, survey).map((node) => ({ lender, node, copyCount }));
  });
  for (const borrower of borrowers) {
    const stayers = survey.stayersOf(borrower, false);
    const offer = lowestBy(offers, ({ node, copyCount }) => [crowdingOf(node, stayers), -copyCount]);
    if (!offer) return;
    dismiss(draft, offer.lender, offer.node, `, which shard ${borrower.id} needs more`);
    offers = offers.filter(({ lender }) => lender !== offer.lender);
  }
}

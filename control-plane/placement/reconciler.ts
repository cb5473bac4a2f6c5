// Moves a group's facts toward its declaration, by one change that holds every step that can be taken now. Pure.
import type { Group } from '../../protocol/topology.ts';
import type { Evidence } from '../health/evidence.ts';
import type { Change } from '../topology/changes.ts';
import { overdueAbandonment } from './abandon.ts';
import { dismissSurplus, finishDepartures, lendReplicas } from './departures.ts';
import { Draft } from './draft.ts';
import { form, grow } from './forming.ts';
import { relieveMasters, spreadMasters } from './masters.ts';
import { chooseShards, orderEvenly, ordersFit, removeAbandoned, removeDeserted, removeRetired } from './resizing.ts';
import { Pool } from './spread.ts';
import { fillVacancies, mendSpread, seatHeirs } from './staffing.ts';
import { REMOTE_OR_NOT, Survey } from './survey.ts';

/** Spares go first to the data that there is, then to new shards, and only then to a better spread. */
function converge(draft: Draft, survey: Survey): void {
  const pool = new Pool(survey.supply.usable);
  removeDeserted(draft, survey);
  const hasChosen = chooseShards(draft, survey.spec);
  removeRetired(draft, survey);
  removeAbandoned(draft);
  finishDepartures(draft, survey);
  for (const remote of REMOTE_OR_NOT) {
    const spares = remote ? new Pool(survey.supply.remote) : pool;
    seatHeirs(draft, survey, spares, remote);
    fillVacancies(draft, survey, spares, remote);
  }
  const hasGrown = grow(draft, survey, pool);
  if (hasChosen || hasGrown || !ordersFit(draft)) orderEvenly(draft);
  dismissSurplus(draft, survey);
  lendReplicas(draft, survey);
  mendSpread(draft, survey, pool);
  relieveMasters(draft, survey);
  spreadMasters(draft, survey);
}

export function reconcile(group: Group, evidence: Evidence): Change | undefined {
  const { spec } = group;
  if (!spec) return undefined;
  const draft = new Draft(group);
  if (group.isPaused) {
    // An operator may abandon a shard during a pause, and this finishes that.
    removeAbandoned(draft);
  } else {
    const abandonment = overdueAbandonment(group, spec, evidence);
    if (abandonment) return abandonment;
    const survey = new Survey(group, spec, evidence);
    if (group.shards.length === 0) form(draft, survey, new Pool(survey.supply.usable));
    else converge(draft, survey);
  }
  return draft.isEmpty ? undefined : draft.toChange();
}

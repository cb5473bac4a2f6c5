// How an operator's request, on any sentinel, learns what a group's slots hold and how busy they are.
import type { SlotLoad } from '../protocol/slot-loads.ts';
import type { Group } from '../protocol/topology.ts';
import { problems } from './problems.ts';
import type { Sentinel } from './sentinel.ts';
import { ANSWER_WAIT_MS } from './slots/surveys.ts';
import { until } from './waiting.ts';

export interface GroupLoads {
  /** In the order of their slots. */
  readonly loads: SlotLoad[];
  /** The ids of the shards whose slots are missing, since no master answered for them. */
  readonly unanswered: number[];
}

/** `group` gives the latest, since slots may move meanwhile. */
export async function surveySlots(sentinel: Sentinel, group: () => Group): Promise<GroupLoads> {
  const { surveys } = sentinel.supervisor;
  const since = performance.now();
  const isAnswered = (): boolean => {
    surveys.advance(performance.now());
    return group().shards.filter((shard) => shard.master !== null && !surveys.loadsOf(shard, since)).length === 0;
  };
  await until(sentinel, isAnswered, 2 * ANSWER_WAIT_MS);
  const answers = group().shards.map((shard) => ({ id: shard.id, loads: surveys.loadsOf(shard, since) }));
  return {
    loads: answers.flatMap(({ loads }) => loads ?? []).sort((left, right) => left.slot - right.slot),
    unanswered: answers.filter(({ loads }) => !loads).map(({ id }) => id),
  };
}

export function requireAll({ loads, unanswered }: GroupLoads): SlotLoad[] {
  if (unanswered.length === 0) return loads;
  throw problems.conflict(
    `The master of shard ${unanswered.join(', ')} did not give its slots' statistics; try again, or ask another sentinel.`,
  );
}

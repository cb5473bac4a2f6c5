import { expect, test } from 'vitest';
import { type Batch, runSeeds } from './batch.ts';
import { FAULTS } from './faults.ts';
import { PHASES } from './move-faults.ts';

async function outcomesOf(batch: Batch) {
  const outcomes = [];
  await runSeeds(batch, (outcome) => outcomes.push(outcome));
  return outcomes.sort((left, right) => left.seed - right.seed);
}

test('300 seeds break no invariant, and each replays exactly whatever ran before it', async () => {
  const outcomes = await outcomesOf({ first: 1, count: 300, jobs: 2 });
  expect(outcomes).toHaveLength(300);
  expect(outcomes.filter(({ failure }) => failure).map(({ seed, failure }) => `seed ${seed}: ${failure}`)).toEqual([]);
  expect(
    [...Object.keys(FAULTS), 'lose the quorum', 'handovers', ...PHASES.map((phase) => `aimed at ${phase}`)]
      .filter((kind) => kind !== 'power cut for many')
      .filter((kind) => !outcomes.some(({ counts }) => counts[kind])),
  ).toEqual([]);
  expect(await outcomesOf({ first: 281, count: 20, jobs: 1 })).toEqual(outcomes.slice(280));
}, 180_000);

// The first cases of one seed for every fuzz target, and the guards that they run under.
import { expect, test } from 'vitest';
import { type Outcome, runCase } from './target.ts';
import { TARGETS } from './targets.ts';

const CASE_COUNT = 80;

test.each(Object.keys(TARGETS))('%s: spoilt input is refused by name or does no harm', async (name) => {
  const outcomes = new Set<Outcome>();
  for (let number = 0; number < CASE_COUNT; number++) outcomes.add(await runCase(TARGETS[name], 'tests', number));
  expect([...outcomes].sort()).toEqual(['refused', 'taken']);
});

test('a case that never ends fails', async () => {
  const endless = (): Outcome => {
    for (;;);
  };
  await expect(runCase(endless, 'tests', 7, 20)).rejects.toThrow(/^--seed tests --case 7: .*timed out/);
});

test('a case that allocates without bound fails', async () => {
  const greedy = (): Outcome => (Buffer.allocUnsafeSlow(1 << 30).length > 0 ? 'taken' : 'refused');
  await expect(runCase(greedy, 'tests', 0)).rejects.toThrow(/MB were allocated/);
});

// `npm run sim`: many seeds and their totals, or one seed and its trace.
import { availableParallelism } from 'node:os';
import { Command } from 'commander';
import { runSeeds } from './batch.ts';

const { seed, first, count, jobs } = new Command('npm run sim --')
  .option('--seed <number>', 'replay this seed, and print every step', Number)
  .option('--first <number>', 'the first seed', Number, 1)
  .option('--count <number>', 'how many seeds', Number, 1000)
  .option('--jobs <number>', 'how many at once', Number, availableParallelism())
  .parse()
  .opts();

const totals: Record<string, number> = { seeds: 0, violations: 0 };
const batch = seed === undefined ? { first, count, jobs } : { first: seed, count: 1, jobs: 1, trace: true };
await runSeeds(batch, ({ seed, failure, counts }) => {
  for (const [name, amount] of Object.entries({ ...counts, seeds: 1, violations: Number(failure !== undefined) }))
    totals[name] = (totals[name] ?? 0) + amount;
  if (failure) console.log(`seed ${seed}: ${batch.trace ? failure : failure.split('\n')[0]}`);
  if (totals.seeds % 5000 === 0) console.log(`${totals.seeds} seeds, ${totals.violations} violations`);
});
console.log(
  Object.entries(totals)
    .map(([name, amount]) => `${name}: ${Math.round(amount)}`)
    .join(', '),
);
process.exitCode = totals.violations > 0 ? 1 : 0;

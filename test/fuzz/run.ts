// `npm run fuzz`: spoilt inputs for every parser, for as long as asked.
import { randomInt } from 'node:crypto';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { printHead, printRow } from '../../bench/report.ts';
import { runCase } from './target.ts';
import { TARGETS } from './targets.ts';

function parseNumber(text: string): number {
  if (!/^\d+(\.\d+)?$/.test(text)) throw new InvalidArgumentError('expected a number');
  return Number(text);
}

const program = new Command('npm run fuzz --')
  .addArgument(new Argument('[targets...]').choices(Object.keys(TARGETS)).default(Object.keys(TARGETS), 'all'))
  .option('--seconds <count>', 'the time in all, shared among the targets', parseNumber, 60)
  .option('--seed <text>', 'repeats the cases of an earlier run')
  .option('--case <number>', 'runs only this case of the seed', parseNumber)
  .parse();
const names: string[] = program.processedArgs[0];
const options = program.opts<{ seconds: number; seed?: string; case?: number }>();
const seed = options.seed ?? `${randomInt(1e9)}`;

console.log(`seed ${seed}`);
printHead('target', 'cases', 'taken', 'refused', 'failed');
for (const name of names) {
  const endsAt = performance.now() + (1000 * options.seconds) / names.length;
  const counts = { taken: 0, refused: 0, failed: 0 };
  let number = options.case ?? 0;
  do {
    try {
      counts[await runCase(TARGETS[name], seed, number++)]++;
    } catch (error) {
      counts.failed++;
      console.error(`npm run fuzz -- ${name} ${(error as Error).message}\n`, (error as Error).cause);
      process.exitCode = 1;
    }
  } while (counts.failed === 0 && options.case === undefined && performance.now() < endsAt);
  printRow(name, number - (options.case ?? 0), counts.taken, counts.refused, counts.failed);
}

// `npm run chaos`: random faults against real processes, with real clients whose history must be linearizable.
import { randomInt } from 'node:crypto';
import { Command, InvalidArgumentError, Option } from 'commander';
import { movePrivate } from '../../bench/machines.ts';
import { inLab, printHead, printRow } from '../../bench/report.ts';
import { installTools } from '../harness/tools.ts';
import { SUBJECTS } from './subjects.ts';
import { runTrial, type Verdict } from './trial.ts';

const ROLES = ['master', 'replica', 'leader', 'follower'] as const;

function parseCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('expected a whole number from 1');
  return Number(text);
}

function report(system: string, { faults, history, violations, failures, evidence }: Verdict): void {
  let faultCount = 0;
  printHead(system, ...ROLES, 'all');
  for (const [kind, byRole] of [...faults].sort()) {
    const counts = ROLES.map((role) => byRole[role] ?? 0);
    const sum = counts.reduce((total, count) => total + count);
    printRow(kind, ...counts, sum);
    faultCount += sum;
  }
  const unknownCount = history.filter(({ endedAt }) => endedAt === Number.POSITIVE_INFINITY).length;
  const operations = `${history.length} operations (${unknownCount} of unknown fate)`;
  const ending = failures.length === 0 ? 'ended healthy' : 'failed';
  console.log(`\n${system}: ${faultCount} faults, ${operations}, ${violations.length} violations, ${ending}`);
  for (const violation of violations) console.log(`violation: ${violation}`);
  for (const failure of failures) console.log(`failure: ${failure}`);
  if (evidence) console.log(`The faults, the history and the processes' output are in ${evidence}`);
}

const program = new Command('npm run chaos --')
  .option('--faults <count>', 'faults in all, shared among the systems', parseCount, 100)
  .option('--seed <text>', 'repeats the plan of an earlier run')
  .addOption(new Option('--systems <names...>').choices(Object.keys(SUBJECTS)).default(['sharded', 'replicated']))
  .option('--verbose', 'print each fault as it happens', false)
  .parse();
const {
  faults,
  seed = `${randomInt(1e9)}`,
  systems,
  verbose,
} = program.opts<{ faults: number; seed?: string; systems: string[]; verbose: boolean }>();

if (process.getuid?.() !== 0) program.error('error: partitions are made in network namespaces, which needs root');
installTools(['ip', 'nft', 'unshare', ...(systems.includes('valkey-sentinel') ? ['valkey-server'] : [])]);
movePrivate();

console.log(`seed ${seed}`);
for (const [index, system] of systems.entries()) {
  const share = Math.ceil((faults - index) / systems.length);
  const verdict = await inLab((lab) => runTrial(lab, system, seed, share, verbose));
  report(system, verdict);
  if (verdict.violations.length + verdict.failures.length > 0) process.exitCode = 1;
}
console.log(`\n${Math.round(performance.now() / 1000)} s`);

// One node beside one Valkey, taking turns. The figure is commands per second of the server's processor time, because
// on a small machine the load generator limits commands per second of the clock.
import { HOST, type Lab } from '../test/harness/lab.ts';
import { ask, type Flags, type Server } from '../test/harness/servers.ts';
import { inLab, median, printHead, printRow } from './report.ts';
import { NO_LOG, processorSeconds, residentBytes, startBoth } from './servers.ts';

interface Load {
  readonly title: string;
  readonly keys: number;
  readonly valueBytes: number;
  readonly flags: Flags;
  readonly cases: readonly (readonly [command: string, pipeline: number])[];
}

const each = (commands: string[], pipelines: number[]): Load['cases'] =>
  commands.flatMap((command) => pipelines.map((pipeline) => [command, pipeline] as const));
/** Rewrites are off, because Valkey's runs in a child process whose time would not be counted. */
const LOG = { appendonly: 'yes', 'auto-aof-rewrite-percentage': 0 };

const LOADS: Load[] = [
  { title: '1M keys of 32 B', keys: 1e6, valueBytes: 32, flags: NO_LOG, cases: each(['set', 'get'], [1, 16, 64]) },
  {
    title: '10k keys of 100 B',
    keys: 1e4,
    valueBytes: 100,
    flags: NO_LOG,
    cases: each(['set', 'get', 'incr', 'mset'], [16]),
  },
  { title: '100k keys of 4 KB', keys: 1e5, valueBytes: 4096, flags: NO_LOG, cases: each(['set', 'get'], [16]) },
  { title: '1M keys of 32 B, log on', keys: 1e6, valueBytes: 32, flags: LOG, cases: each(['set'], [1, 16]) },
];

/** Thousands of commands per processor-second. */
async function drive(
  lab: Lab,
  server: Server,
  load: Load,
  command: string,
  pipeline: number,
  count: number,
): Promise<number> {
  const before = processorSeconds(server);
  const shape = ['-t', command, '-P', pipeline, '-n', count, '-r', load.keys, '-d', load.valueBytes];
  const generator = lab.run(['taskset', '-c', 1, 'valkey-benchmark', '-h', HOST, '-p', server.port, '--csv', ...shape]);
  if ((await generator.exited) !== 0) throw new Error(generator.output);
  return count / (processorSeconds(server) - before) / 1000;
}

async function compare(lab: Lab, load: Load, runs: number): Promise<void> {
  const servers = await startBoth(lab, load.flags);
  const print = (what: string, [ours, theirs]: number[]): void =>
    printRow(load.title, what, Math.round(ours), Math.round(theirs), (ours / theirs).toFixed(2));
  const bytesPerKey: number[] = [];
  for (const server of servers) {
    const empty = residentBytes(server);
    await drive(lab, server, load, 'set', 64, 4 * load.keys);
    bytesPerKey.push((residentBytes(server) - empty) / Number(await ask(lab, server, 'DBSIZE')));
  }
  for (const [command, pipeline] of load.cases) {
    const count = Math.min(150_000 * pipeline, load.valueBytes > 1000 || command === 'mset' ? 400_000 : 3_000_000);
    const samples: number[][] = [[], []];
    for (let run = 0; run < runs; run++) {
      for (const [index, server] of servers.entries())
        samples[index].push(await drive(lab, server, load, command, pipeline, count));
    }
    print(`${command.toUpperCase()}, pipeline ${pipeline}`, samples.map(median));
  }
  // With few keys the figure would be the runtime's warming up, not the keys.
  if (load.keys >= 1e5) print('resident bytes per key (less is better)', bytesPerKey);
}

export async function benchThroughput(runs: number): Promise<void> {
  printHead('data', 'thousands per processor-second', 'Picket', 'Valkey', 'Picket / Valkey');
  for (const load of LOADS) await inLab((lab) => compare(lab, load, runs));
}

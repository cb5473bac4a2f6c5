// Writes that are on two nodes before the client hears of them: Picket's plain SET, beside Valkey's SETs with one
// `WAIT 1` behind each pipeline. Both log at both ends, and the master, the replica and the load share the machine.
import { Deployment } from '../test/harness/deployment.ts';
import { HOST, type Lab, until } from '../test/harness/lab.ts';
import { ask, type Server } from '../test/harness/servers.ts';
import { inLab, median, printHead, printRow, spread } from './report.ts';
import { LOG, startValkeyMember } from './servers.ts';

const KEYS = 1e6;
const VALUE_BYTES = 32;
const CLIENTS = 50;
/** Each pipeline, with the SETs of one run. */
const CASES = [
  [1, 150_000],
  [16, 1_000_000],
];

interface Contender {
  readonly master: Server;
  /** What follows the SETs of each pipeline. */
  readonly ending: readonly (string | number)[];
}

async function startValkeyPair(lab: Lab): Promise<Server> {
  const master = await startValkeyMember(lab);
  await ask(lab, await startValkeyMember(lab), 'REPLICAOF', HOST, master.port);
  await until('a linked replica', async () => (await ask(lab, master, 'WAIT', 1, 100)) === 1);
  return master;
}

/** Thousands of SETs per second. */
async function drive(lab: Lab, { master, ending }: Contender, pipeline: number, setCount: number): Promise<number> {
  // The generator counts a WAIT as a request too.
  const requestsPerSet = (pipeline + Math.sign(ending.length)) / pipeline;
  const shape = ['-c', CLIENTS, '-n', Math.round(setCount * requestsPerSet), '-r', KEYS, '-d', VALUE_BYTES];
  const commands = [pipeline, 'SET', 'key:__rand_int__', '__data__', ...ending];
  const generator = lab.run(['valkey-benchmark', '-h', HOST, '-p', master.port, '--csv', ...shape, '--', ...commands]);
  const status = await generator.exited;
  const [, requestsPerSecond] = /^"[^"]*SET[^"]*","([\d.]+)"/m.exec(generator.output) ?? [];
  if (status !== 0 || !requestsPerSecond) throw new Error(generator.output);
  return Number(requestsPerSecond) / requestsPerSet / 1000;
}

async function compare(lab: Lab, runs: number): Promise<void> {
  const deployment = await Deployment.start(lab, { kind: 'replicated', replicas: 1 }, { nodeFlags: LOG });
  const contenders: Contender[] = [
    { master: (await deployment.roles()).master, ending: [] },
    { master: await startValkeyPair(lab), ending: [';', 'WAIT', 1, 0] },
  ];
  const { version } = await deployment.topology();
  for (const contender of contenders) await drive(lab, contender, 64, 2 * KEYS);
  for (const [pipeline, setCount] of CASES) {
    const samples: number[][] = [[], []];
    for (let run = 0; run < runs; run++) {
      for (const [index, contender] of contenders.entries())
        samples[index].push(await drive(lab, contender, pipeline, setCount));
    }
    if ((await deployment.topology()).version !== version)
      throw new Error('the in-sync set changed, so some SETs may not have waited for the replica');
    printRow(pipeline, ...samples.map(spread), (median(samples[0]) / median(samples[1])).toFixed(2));
  }
}

export async function benchReplication(runs: number): Promise<void> {
  printHead('thousands of replicated SETs per second, at pipeline', 'Picket', 'Valkey with WAIT 1', 'Picket / Valkey');
  await inLab((lab) => compare(lab, runs));
}

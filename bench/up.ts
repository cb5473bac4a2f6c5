// `picket up` as a whole: how soon it is healthy, and whether sustained load alone makes it fail over.
import { availableParallelism, cpus } from 'node:os';
import type { GroupView } from '../protocol/rest.ts';
import { freePorts, HOST, type Lab, PICKET, type Program, sleep } from '../test/harness/lab.ts';
import { toArguments } from '../test/harness/servers.ts';
import { inLab, printHead, printRow, spread } from './report.ts';

interface Up {
  readonly program: Program;
  readonly port: number;
  readonly startMs: number;
  group(): Promise<GroupView>;
}

async function startUp(lab: Lab, dir: string, port: number): Promise<Up> {
  const startedAt = performance.now();
  const program = lab.run([...PICKET, 'up', ...toArguments({ dir, port, 'http-port': port + 99 })]);
  lab.defer(() => program.end('SIGINT'));
  await program.says(/Picket is up/);
  const group = async (): Promise<GroupView> =>
    (await fetch(`http://${HOST}:${port + 99}/v1/groups/main`)).json() as Promise<GroupView>;
  return { program, port, startMs: performance.now() - startedAt, group };
}

export async function benchStartup(runs: number): Promise<void> {
  const times: Record<string, number[]> = { 'first start': [], 'later start': [] };
  for (let run = 0; run < runs; run++) {
    await inLab(async (lab) => {
      const [dir, port] = [lab.folder(), await freePorts(100)];
      for (const samples of Object.values(times)) {
        const { program, startMs } = await startUp(lab, dir, port);
        samples.push(startMs);
        await program.end('SIGINT');
      }
    });
  }
  printHead('picket up', 'ms until healthy: median (range)');
  for (const [name, samples] of Object.entries(times)) printRow(name, spread(samples));
}

function idleAndTotalTicks(): [number, number] {
  const times = cpus().map((cpu) => cpu.times);
  const total = times.reduce((sum, parts) => sum + Object.values(parts).reduce((one, other) => one + other), 0);
  return [times.reduce((sum, { idle }) => sum + idle, 0), total];
}

export function benchSoak(minutes: number): Promise<void> {
  return inLab(async (lab) => {
    const { program, port, group } = await startUp(lab, lab.folder(), await freePorts(100));
    const epochs = async (): Promise<number> => (await group()).shards.reduce((sum, { epoch }) => sum + epoch, 0);
    const [epochsBefore, [idleBefore, totalBefore]] = [await epochs(), idleAndTotalTicks()];
    const load = ['valkey-benchmark', '--cluster', '-h', HOST, '-p', port, '-r', 1e6, '-d', 32, '-n', 2e9, '--csv'];
    const workers = [
      lab.run([...load, '-t', 'set', '-P', 16]),
      lab.run([...load, '-t', 'get', '-P', 1]),
      // The load generators sometimes wait for replies; these never leave a core idle.
      ...Array.from({ length: availableParallelism() }, () => lab.run([process.execPath, '-e', 'for (;;);'])),
    ];
    await sleep(minutes * 60_000);
    const [idle, total] = idleAndTotalTicks();
    const stopped = workers.find(({ isRunning }) => !isRunning);
    if (stopped) throw new Error(`the load stopped early: ${stopped.output}`);
    await Promise.all(workers.map((worker) => worker.end()));
    const epochChanges = (await epochs()) - epochsBefore;
    const logBytes = (await group()).shards.reduce((sum, { master }) => sum + (master?.offset ?? 0), 0);
    const busy = 100 * (1 - (idle - idleBefore) / (total - totalBefore));
    printHead('minutes of load', 'processors busy', 'GB written', 'changes of epoch', 'changes of an in-sync set');
    printRow(
      minutes,
      `${busy.toFixed(0)}%`,
      (logBytes / 1e9).toFixed(1),
      epochChanges,
      program.output.split('in sync: ').length - 1,
    );
    if (epochChanges > 0) process.exitCode = 1;
  });
}

// Snapshots, restarts and a full sync, beside Valkey. Neither is pinned to a core, so Valkey's child process has its own.
import { readFileSync } from 'node:fs';
import { formatAddress } from '../protocol/address.ts';
import { Deployment, GROUP } from '../test/harness/deployment.ts';
import { freePorts, HOST, type Lab, PICKET, type Program, sleep, until } from '../test/harness/lab.ts';
import { answering, ask, connect, type Flags, info, type Server, toArguments } from '../test/harness/servers.ts';
import { inLab, median, printHead, printRow, spread } from './report.ts';

const VALUE_BYTES = 32;
const PATIENCE_MS = 300_000;
const LOG = { appendonly: 'yes', 'auto-aof-rewrite-percentage': 0 };
const NO_LOG = { appendonly: 'no' };

type Figures = Record<string, number>;

interface Contender {
  readonly command: string[];
  /** The flags that suit it best. */
  readonly tuning: Flags;
  /** Milliseconds from asking an idle, running node to copy the master until it is a replica with all the data. */
  timeFullSync(lab: Lab, master: Server): Promise<number>;
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

async function launch(lab: Lab, { command, tuning }: Contender, flags: Flags, dir = lab.folder()): Promise<Server> {
  const port = await freePorts();
  const program = lab.run([...command, ...toArguments({ dir, bind: HOST, port, save: '', ...tuning, ...flags })]);
  return { host: HOST, port, dir, program };
}

const PICKET_NODE: Contender = {
  command: [...PICKET, 'node'],
  tuning: {},
  async timeFullSync(lab, standalone) {
    await standalone.program.end('SIGTERM');
    const deployment = await Deployment.empty(lab, { sentinels: 1, nodeFlags: { ...NO_LOG, save: '' } });
    const declare = (replicas: number) => deployment.rest('PUT', `/groups/${GROUP}`, { kind: 'replicated', replicas });
    await deployment.addNode({ dir: standalone.dir });
    await declare(0);
    await deployment.healthy();
    const replica = await deployment.addNode();
    await replica.program.says(/spare, waiting/);
    return timed(async () => {
      await declare(1);
      await deployment.groupWhere('the replica', ({ shards }) => shards[0].replicas[0]?.inSync);
    });
  },
};

const VALKEY: Contender = {
  command: ['valkey-server'],
  tuning: { rdbcompression: 'no', 'repl-diskless-sync-delay': 0, 'repl-diskless-load': 'swapdb' },
  async timeFullSync(lab, master) {
    const replica = await launch(lab, VALKEY, NO_LOG);
    await answering(lab, replica);
    return timed(async () => {
      await ask(lab, replica, 'REPLICAOF', master.host, master.port);
      await until('the replica', async () => (await info(lab, replica)).master_link_status === 'up', PATIENCE_MS);
    });
  },
};

function residentBytes({ program: { pid } }: Server): number {
  return 1024 * Number(/^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);
}

function generateSets(lab: Lab, { host, port }: Server, keys: number, shape: (string | number)[]): Program {
  const data = ['-t', 'set', '-r', keys, '-d', VALUE_BYTES];
  return lab.run(['valkey-benchmark', '-h', host, '-p', port, '--csv', ...data, ...shape]);
}

const SNAPSHOTS = {
  BGSAVE: { busy: 'rdb_bgsave_in_progress', status: 'rdb_last_bgsave_status', copied: 'rdb_last_cow_size' },
  BGREWRITEAOF: { busy: 'aof_rewrite_in_progress', status: 'aof_last_bgrewrite_status', copied: 'aof_last_cow_size' },
};

/** One client writes a key every millisecond, and notes its longest wait. Extra memory includes a child's copied pages. */
async function snapshot(lab: Lab, server: Server, command: keyof typeof SNAPSHOTS) {
  const { busy, status, copied } = SNAPSHOTS[command];
  const [probe, control] = [connect(lab, server), connect(lab, server)];
  await Promise.all([probe.ping(), control.ping()]);
  const commandCount = async () => Number(/total_commands_processed:(\d+)/.exec(await control.info('stats'))?.[1]);
  const [before, commandsBefore] = [residentBytes(server), await commandCount()];
  let [peak, worstWaitMs, isRunning] = [before, 0, true];
  const probing = (async () => {
    for (; isRunning; await sleep(1)) {
      const waitMs = await timed(() => probe.set('key:000000000000', 'x'.repeat(VALUE_BYTES)));
      worstWaitMs = Math.max(worstWaitMs, waitMs);
    }
  })();
  const hasEnded = async (): Promise<boolean> => {
    peak = Math.max(peak, residentBytes(server));
    return (await control.info('persistence')).includes(`${busy}:0`);
  };
  const tookMs = await timed(() => control.call(command).then(() => until('the snapshot', hasEnded, PATIENCE_MS)));
  const commandsPerMs = ((await commandCount()) - commandsBefore) / tookMs;
  // The replaced files are removed afterwards, which can make a client wait too.
  await sleep(300);
  isRunning = false;
  await probing;
  const fields = await info(lab, server);
  if (fields[status] !== 'ok') throw new Error(`${command} failed on ${formatAddress(server)}`);
  return {
    tookMs,
    worstWaitMs,
    commandsPerMs,
    extraPercent: (100 * (peak - before + Number(fields[copied]))) / before,
  };
}

async function underLoad(lab: Lab, server: Server, keys: number, command: keyof typeof SNAPSHOTS): Promise<Figures> {
  const load = generateSets(lab, server, keys, ['-c', 10, '-P', 16, '-n', 2e9]);
  await sleep(500);
  const { tookMs, worstWaitMs, extraPercent, commandsPerMs } = await snapshot(lab, server, command);
  if (!load.isRunning) throw new Error(load.output);
  await load.end();
  return {
    [`${command} under load, ms`]: tookMs,
    [`${command} under load, worst wait, ms`]: worstWaitMs,
    [`${command} under load, extra memory, %`]: extraPercent,
    [`${command} under load, thousand SETs a second (more is better)`]: commandsPerMs,
  };
}

async function measure(lab: Lab, contender: Contender, keys: number): Promise<Figures> {
  let server = await launch(lab, contender, LOG);
  await answering(lab, server);
  await generateSets(lab, server, keys, ['--sequential', '-P', 64, '-n', keys]).exited;
  const restart = async (flags: Flags): Promise<number> => {
    await server.program.end('SIGTERM');
    return timed(async () => {
      server = await launch(lab, contender, flags, server.dir);
      await until('every key', async () => (await ask(lab, server, 'DBSIZE')) === keys, PATIENCE_MS);
    });
  };
  const figures: Figures = { 'restart from a log, ms': await restart(LOG) };
  Object.assign(figures, await underLoad(lab, server, keys, 'BGREWRITEAOF'));
  await ask(lab, server, 'SAVE');
  figures['restart from a snapshot, ms'] = await restart(NO_LOG);
  figures['BGSAVE, ms'] = (await snapshot(lab, server, 'BGSAVE')).tookMs;
  Object.assign(figures, await underLoad(lab, server, keys, 'BGSAVE'));
  figures['full sync, ms'] = await contender.timeFullSync(lab, server);
  return figures;
}

export async function benchPersistence(keys: number, runs: number): Promise<void> {
  const samples: Figures[][] = [[], []];
  for (let run = 0; run < runs; run++) {
    for (const [index, contender] of [PICKET_NODE, VALKEY].entries())
      samples[index].push(await inLab((lab) => measure(lab, contender, keys)));
  }
  printHead(`${keys} keys`, 'Picket', 'Valkey', 'Picket / Valkey');
  for (const title of Object.keys(samples[0][0])) {
    const [ours, theirs] = samples.map((all) => all.map((figures) => figures[title]));
    printRow(title, spread(ours), spread(theirs), (median(ours) / median(theirs)).toFixed(2));
  }
}

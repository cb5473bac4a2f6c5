// Large jobs, and the longest that another client waits during each: filling a node, growing one collection, and
// reclaiming a million keys that expire in the same second.
import { type Lab, sleep, until } from '../test/harness/lab.ts';
import { ask, info, type Server } from '../test/harness/servers.ts';
import type { Words } from '../test/node/raw-connection.ts';
import { batchOf, inBatches, Pipeline, runBatches } from './pipelines.ts';
import { inLab, printHead, printRow } from './report.ts';
import { NO_LOG, residentBytes, startPicket, startValkey } from './servers.ts';

const VALUE = 'v'.repeat(32);
const PING = batchOf([['PING']]);
const BATCH_COMMANDS = 200;
/** Longer than it takes to store the keys that will expire. */
const LEAD_MS = 8000;

const fill = (server: Server, count: number, commandAt: (index: number) => Words): Promise<void> =>
  runBatches(server, inBatches(count, BATCH_COMMANDS, commandAt), 2);

/** Each does what must come first, and returns the work that is watched. */
const JOBS: Record<string, (lab: Lab, server: Server) => Promise<() => Promise<unknown>>> = {
  '30M keys of 32 B': async (lab, server) => async () => {
    await fill(server, 30e6, (index) => ['SET', `key:${index}`, VALUE]);
    if ((await ask(lab, server, 'DBSIZE')) !== 30e6) throw new Error('keys are missing');
  },
  'a hash of 10M fields': async (_, server) => () =>
    fill(server, 10e6, (index) => ['HSET', 'key', `field:${index}`, index]),
  'a sorted set of 10M members': async (_, server) => () =>
    fill(server, 10e6, (index) => ['ZADD', 'key', Math.imul(index, 0x9e3779b1), `member:${index}`]),
  async '1M keys expire in one second'(lab, server) {
    const startsAt = Date.now() + LEAD_MS;
    await fill(server, 1e6, (index) => ['SET', `key:${index}`, VALUE, 'PXAT', startsAt + (index % 1000)]);
    await sleep(startsAt - Date.now());
    return () => until('the keys to go', async () => (await info(lab, server)).expired_keys === '1000000');
  },
};

async function measure(lab: Lab, server: Server, job: string): Promise<(string | number)[]> {
  const work = await JOBS[job](lab, server);
  const pipeline = await Pipeline.open(server);
  const startedAt = performance.now();
  let isDone = false;
  let longestMs = 0;
  const working = work().finally(() => {
    isDone = true;
  });
  for (; !isDone; await sleep(1)) {
    const sentAt = performance.now();
    await pipeline.run(PING);
    longestMs = Math.max(longestMs, performance.now() - sentAt);
  }
  await working;
  pipeline.close();
  const seconds = (performance.now() - startedAt) / 1000;
  return [seconds.toFixed(1), Math.round(longestMs), Math.round(residentBytes(server) / 2 ** 20)];
}

export async function benchCapacity(): Promise<void> {
  printHead('job', 'server', 'seconds', 'longest wait, ms', 'resident MB after');
  for (const job of Object.keys(JOBS)) {
    for (const [name, start] of Object.entries({ Picket: startPicket, Valkey: startValkey }))
      printRow(job, name, ...(await inLab(async (lab) => measure(lab, await start(lab, NO_LOG), job))));
  }
}

// Kills many masters at once, and measures how long it takes until every shard accepts a write again.
import { randomInt } from 'node:crypto';
import { Deployment } from '../test/harness/deployment.ts';
import { HOST, type Lab, sleep, until } from '../test/harness/lab.ts';
import { connect, type Server } from '../test/harness/servers.ts';
import { slotOwners, tagOf } from '../test/harness/slots.ts';
import { inLab, median, printHead, printRow, spread } from './report.ts';
import { LOG } from './servers.ts';
import { formCluster, startClusterNodes } from './valkey-cluster.ts';

const DOWN_AFTER_MS = 500;
const ASK_EVERY_MS = 5;
/** Valkey's masters elect by a majority of their own, so without one the wait would never end. */
const PATIENCE_MS = 15_000;

type Start = (lab: Lab, shards: number) => Promise<Server[]>;

const startPicket: Start = async (lab, shards) => {
  const declaration = { kind: 'sharded', shards, replicas: 1, downAfterMs: DOWN_AFTER_MS } as const;
  return (await Deployment.start(lab, declaration, { nodeFlags: LOG })).nodes;
};

const startValkey: Start = async (lab, shards) => {
  const nodes = await startClusterNodes(lab, 2 * shards, DOWN_AFTER_MS);
  await formCluster(lab, nodes, 1);
  return nodes;
};

/** Gives a function that tries one write, on a connection that is open beforehand. */
function writerTo(lab: Lab, port: number, key: string): () => Promise<boolean> {
  let client = connect(lab, { host: HOST, port });
  return async () => {
    if (client.status === 'end') client = connect(lab, { host: HOST, port });
    return (await client.set(key, 'after').catch(() => undefined)) === 'OK';
  };
}

/** Infinity if some shard is still down when the patience ends. */
async function outageMsOf(lab: Lab, nodes: Server[], killedCount: number): Promise<number> {
  const seed = connect(lab, nodes[0]);
  const masters = await slotOwners(seed);
  const keys = masters.map(({ slots }) => tagOf(slots[0][0]));
  for (const [index, { port }] of masters.entries())
    await connect(lab, { host: HOST, port }).set(keys[index], 'before');
  // Valkey lists a replica only once it has heard that the replica has some of the log.
  const owners = await until('every replica to be listed', async () => {
    const listed = await slotOwners(seed);
    return listed.every(({ replicaPorts }) => replicaPorts.length > 0) && listed;
  });
  const writers = owners.map(({ port, replicaPorts }, index) =>
    writerTo(lab, index < killedCount ? replicaPorts[0] : port, keys[index]),
  );
  const victims = nodes.filter((node) => owners.slice(0, killedCount).some(({ port }) => port === node.port));
  // At a random moment, so that no system's heartbeat is always just before or after it.
  await sleep(randomInt(1500, 2500));
  const killedAt = performance.now();
  for (const { program } of victims) program.signal('SIGKILL');
  const timeIsUp = sleep(PATIENCE_MS, undefined, { ref: false });
  // All in one round, because a shard of Valkey's that lost nothing refuses writes too while another is down.
  for (; performance.now() - killedAt < PATIENCE_MS; await sleep(ASK_EVERY_MS)) {
    const round = await Promise.race([Promise.all(writers.map((write) => write())), timeIsUp]);
    if (round?.every(Boolean)) return performance.now() - killedAt;
  }
  return Number.POSITIVE_INFINITY;
}

const downCountOf = (outages: number[]): number => outages.filter((outage) => !Number.isFinite(outage)).length;

function describe(outages: number[]): string {
  const served = outages.filter(Number.isFinite);
  const down = `${downCountOf(outages)} of ${outages.length} runs still down after ${PATIENCE_MS}`;
  return [served.length > 0 && spread(served), served.length < outages.length && down].filter(Boolean).join('; ');
}

/** Ends once most runs have stayed down, which settles the median. */
async function sample(start: Start, shards: number, killedCount: number, runs: number): Promise<number[]> {
  const outages: number[] = [];
  while (outages.length < runs && 2 * downCountOf(outages) <= runs)
    outages.push(await inLab(async (lab) => outageMsOf(lab, await start(lab, shards), killedCount)));
  return outages;
}

export async function benchMassFailover(shards: number, runs: number): Promise<void> {
  printHead('ms until every slot is served again: median (range)', 'Picket', 'Valkey Cluster', 'Picket / Valkey');
  for (const killedCount of [Math.floor((shards - 1) / 2), shards]) {
    const picket = await sample(startPicket, shards, killedCount, runs);
    const valkey = await sample(startValkey, shards, killedCount, runs);
    const ratio = median(picket) / median(valkey);
    const shown = ratio > 0 && Number.isFinite(ratio) ? ratio.toFixed(2) : '';
    printRow(`${killedCount} of ${shards} masters killed`, describe(picket), describe(valkey), shown);
    if (!picket.every(Number.isFinite)) process.exitCode = 1;
  }
}

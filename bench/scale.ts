// What thousands of nodes cost a quorum of three, and how fast it fails over half of their shards at once.
import { sleep } from '../test/harness/lab.ts';
import type { Server } from '../test/harness/servers.ts';
import { Fleet } from './fleet.ts';
import { inLab, median, printHead, printRow, spread } from './report.ts';
import { processorSeconds, residentBytes } from './servers.ts';

const SHARDS_PER_GROUP = [250, 1];
const DOWN_AFTER_MS = 500;
const SETTLE_MS = 2000;
const MEASURE_MS = 4000;

interface Figures {
  /** These three are of the sentinel that uses most. */
  readonly idleCores: number;
  readonly writingCores: number;
  readonly megabytes: number;
  readonly failoverMs: number;
  readonly toldMs: number;
}

async function coresUsed(sentinels: readonly Server[]): Promise<number> {
  await sleep(SETTLE_MS);
  const [before, startedAt] = [sentinels.map(processorSeconds), performance.now()];
  await sleep(MEASURE_MS);
  const seconds = sentinels.map((sentinel, index) => processorSeconds(sentinel) - before[index]);
  return (1000 * Math.max(...seconds)) / (performance.now() - startedAt);
}

function runOnce(shardCount: number, shardsPerGroup: number): Promise<Figures> {
  return inLab(async (lab) => {
    const fleet = await Fleet.start(lab, shardCount, shardsPerGroup, DOWN_AFTER_MS);
    const { sentinels } = fleet.deployment;
    const idleCores = await coresUsed(sentinels);
    fleet.startWrites();
    const writingCores = await coresUsed(sentinels);
    const megabytes = Math.max(...sentinels.map(residentBytes)) / 2 ** 20;
    const { killedAt, failoverMs } = await fleet.killMasters();
    await sleep(SETTLE_MS);
    const { promotions, updatedAt } = fleet.news;
    if (promotions !== fleet.doomedCount) throw new Error('a shard whose master lives failed over');
    return { idleCores, writingCores, megabytes, failoverMs, toldMs: updatedAt - killedAt };
  });
}

export async function benchScale(nodeCount: number, runs: number): Promise<void> {
  const shardCount = Math.ceil(nodeCount / 2);
  printHead(
    `${2 * shardCount} stand-in nodes in`,
    'cores per sentinel: idle',
    'with writes',
    'µs per node and second',
    'MB per sentinel',
    `${Math.ceil(shardCount / 2)} failovers in ms: median (range)`,
    'until every node knows',
  );
  for (const shardsPerGroup of SHARDS_PER_GROUP) {
    const all: Figures[] = [];
    while (all.length < runs) all.push(await runOnce(shardCount, shardsPerGroup));
    const column = (name: keyof Figures): number[] => all.map((figures) => figures[name]);
    const writingCores = median(column('writingCores'));
    printRow(
      `${Math.ceil(shardCount / shardsPerGroup)} groups`,
      median(column('idleCores')).toFixed(2),
      writingCores.toFixed(2),
      Math.round((1e6 * writingCores) / (2 * shardCount)),
      Math.round(median(column('megabytes'))),
      spread(column('failoverMs')),
      spread(column('toldMs')),
    );
  }
}

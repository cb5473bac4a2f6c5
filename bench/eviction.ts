// Hit rates at one `maxmemory`. An application reads keys by Zipf's law and stores those that it misses, and now and
// then an export runs through many keys that nobody else wants, in the same way.
import { Dice } from '../test/engine/dice.ts';
import type { Lab } from '../test/harness/lab.ts';
import { ask, connect, type Server } from '../test/harness/servers.ts';
import { inLab, printHead, printRow } from './report.ts';
import { NO_LOG, startPicket, startValkey } from './servers.ts';

const KEY_COUNT = 1_000_000;
const SKEW = 0.9;
const VALUE = 'v'.repeat(200);
const MAXMEMORY = '32mb';
const ROUNDS = 8;
const WARM_ROUNDS = 2;
const ROUND_READS = 300_000;
const EXPORT_KEYS = 150_000;
const BATCH_KEYS = 200;

function zipfDrawer(): () => number {
  const dice = new Dice('zipf');
  const bounds = new Float64Array(KEY_COUNT);
  for (let rank = 0, sum = 0; rank < KEY_COUNT; rank++) bounds[rank] = sum += (rank + 1) ** -SKEW;
  return () => {
    const point = (dice.below(2 ** 32) / 2 ** 32) * bounds[KEY_COUNT - 1];
    let rank = 0;
    for (let step = 2 ** 19; step >= 1; step /= 2) if (bounds[rank + step - 1] < point) rank += step;
    return rank;
  };
}

async function measure(lab: Lab, server: Server): Promise<[hitRate: string, keysHeld: number]> {
  const client = connect(lab, server);
  async function readThrough(count: number, keyAt: (index: number) => string): Promise<number> {
    let hitCount = 0;
    for (let first = 0; first < count; first += BATCH_KEYS) {
      const keys = Array.from({ length: BATCH_KEYS }, (_, offset) => keyAt(first + offset));
      const values = await client.mget(keys);
      const missed = keys.filter((_, index) => values[index] === null);
      if (missed.length > 0) await client.mset(missed.flatMap((key) => [key, VALUE]));
      hitCount += keys.length - missed.length;
    }
    return hitCount;
  }
  const drawRank = zipfDrawer();
  let hitCount = 0;
  for (let round = 0; round < ROUNDS; round++) {
    const hits = await readThrough(ROUND_READS, () => `item:${drawRank()}`);
    if (round >= WARM_ROUNDS) hitCount += hits;
    await readThrough(EXPORT_KEYS, (index) => `row:${round}:${index}`);
  }
  const percent = (100 * hitCount) / ((ROUNDS - WARM_ROUNDS) * ROUND_READS);
  return [`${percent.toFixed(1)}%`, Number(await ask(lab, server, 'DBSIZE'))];
}

export async function benchEviction(): Promise<void> {
  printHead('policy', 'Picket hits', 'keys held', 'Valkey hits', 'keys held');
  for (const policy of ['allkeys-random', 'allkeys-lru', 'allkeys-lfu', 'allkeys-lru2']) {
    const flags = { ...NO_LOG, maxmemory: MAXMEMORY, 'maxmemory-policy': policy };
    const ours = await inLab(async (lab) => measure(lab, await startPicket(lab, flags)));
    const theirs =
      policy === 'allkeys-lru2' ? ['', ''] : await inLab(async (lab) => measure(lab, await startValkey(lab, flags)));
    printRow(policy, ...ours, ...theirs);
  }
}

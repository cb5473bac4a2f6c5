// Libraries that applications use, unchanged, while their master is killed.
import { Queue, Worker } from 'bullmq';
import type { Cluster } from 'ioredis';
// @ts-expect-error It ships no types.
import Redlock from 'redlock';
import { beforeAll, describe, expect, test } from 'vitest';
import type { Deployment } from '../harness/deployment.ts';
import { sleep, until } from '../harness/lab.ts';
import { sharedLab, testLab } from '../harness/test-lab.ts';
import { connectIoredis, KINDS, LIBRARIES, withApplication } from './clients.ts';
import { healthyAtEpoch, startGroup } from './incidents.ts';

const BACK_OFF_MS = 10;
const ignore = (): void => {};

/** Runs `step` over and over in several loops, and goes on after errors, as applications do. */
function keepDoing(loopCount: number, step: () => Promise<unknown>) {
  let doneCount = 0;
  let lastError: unknown;
  let isStopped = false;
  const loops = Array.from({ length: loopCount }, async () => {
    while (!isStopped) {
      try {
        await step();
        doneCount++;
      } catch (error) {
        lastError = error;
        await sleep(BACK_OFF_MS);
      }
    }
  });
  return {
    async progress(): Promise<void> {
      const goal = doneCount + 50;
      await until('the work to go on', () => doneCount >= goal || Promise.reject(lastError));
    },
    stop(): Promise<unknown> {
      isStopped = true;
      return Promise.all(loops);
    },
  };
}

describe.each(KINDS)('in a %s group', (kind) => {
  const lab = sharedLab();
  let deployment: Deployment;
  beforeAll(async () => {
    deployment = await startGroup(lab, kind, { shards: 1 });
  });

  async function throughFailover(work: ReturnType<typeof keepDoing>): Promise<void> {
    try {
      await work.progress();
      const [{ epoch }] = (await deployment.healthy()).shards;
      const { master } = await deployment.roles();
      await master.program.end();
      const { shards } = await deployment.groupWhere(
        'a successor',
        (group) => group.shards[0].epoch > epoch && group.shards[0].master,
      );
      master.program.start();
      await healthyAtEpoch(deployment, shards[0].epoch);
      await work.progress();
    } finally {
      await work.stop();
    }
  }

  test.each(LIBRARIES)('the transactions and scripts of %s are whole, and none that was answered is lost', (library) =>
    withApplication(deployment, library, async (application) => {
      const [list, set, sorted] = ['list', 'set', 'sorted'].map((name) => `{${library}}${name}`);
      const script =
        "redis.call('rpush', KEYS[1], ARGV[1]) redis.call('sadd', KEYS[2], ARGV[1]) return redis.call('zadd', KEYS[3], 1, ARGV[1])";
      const answered: string[] = [];
      let count = 0;
      await throughFailover(
        keepDoing(4, async () => {
          const id = `${++count}`;
          if (count % 2 === 0) await application.addToAll([list, set, sorted], id);
          else await application.evaluate(script, [list, set, sorted], [id]);
          answered.push(id);
        }),
      );
      const read =
        "return {redis.call('lrange', KEYS[1], 0, -1), redis.call('smembers', KEYS[2]), redis.call('zrange', KEYS[3], 0, -1)}";
      const [inList, inSet, inSorted] = ((await application.evaluate(read, [list, set, sorted], [])) as string[][]).map(
        (ids) => new Set(ids),
      );
      expect([inSet, inSorted]).toEqual([inList, inList]);
      expect(answered.filter((id) => !inList.has(id))).toEqual([]);
    }),
  );

  test('BullMQ runs every job that it took: plain, delayed, prioritized and retried', async () => {
    const own = testLab();
    const open = () => {
      const connection = connectIoredis(deployment, kind, { maxRetriesPerRequest: null });
      own.defer(() => connection.disconnect());
      return { connection: connection as Cluster, prefix: '{bull}' };
    };
    const [accepted, finished] = [new Set<string>(), new Set<string>()];
    const queue = new Queue('jobs', open()).on('error', ignore);
    const run = async ({ name, attemptsMade }: { name: string; attemptsMade: number }) => {
      if (name.endsWith('7') && attemptsMade === 0) throw new Error('once more');
      finished.add(name);
    };
    // A job whose worker never heard that it was given it comes back only as stalled.
    const timing = { lockDuration: 1000, stalledInterval: 300, maxStalledCount: 10, runRetryDelay: 50, drainDelay: 1 };
    const worker = new Worker('jobs', run, { ...open(), concurrency: 8, ...timing }).on('error', ignore);
    own.defer(() => Promise.all([worker.close(true), queue.close()]));
    let count = 0;
    await throughFailover(
      keepDoing(2, async () => {
        const name = `${++count}`;
        await queue.add(
          name,
          { name },
          { attempts: 3, ...[{}, { delay: 20 }, { priority: 1 + (count % 5) }][count % 3] },
        );
        accepted.add(name);
        await sleep(2);
      }),
    );
    await until('every job to run', () => [...accepted].every((name) => finished.has(name)));
    await until(
      'the queue to empty',
      async () => (await queue.getJobCountByTypes('waiting', 'active', 'delayed', 'prioritized')) === 0,
    );
    expect(await queue.getFailedCount()).toBe(0);
    expect(await queue.getCompletedCount()).toBeGreaterThanOrEqual(accepted.size);
  });

  test("redlock's lock stays with its holder", async () => {
    const client = connectIoredis(deployment, kind);
    testLab().defer(() => client.disconnect());
    const redlock = new Redlock([client], { retryCount: 0 }).on('clientError', ignore);
    const lock = await redlock.lock('resource', 600_000);
    let stolenCount = 0;
    await throughFailover(
      keepDoing(2, async () => {
        await redlock.lock('resource', 600_000).then(() => stolenCount++, ignore);
        await client.ping();
      }),
    );
    expect(stolenCount).toBe(0);
    await (await lock.extend(600_000)).unlock();
    await expect(redlock.lock('resource', 1000)).resolves.toMatchObject({ resource: ['resource'] });
  });
});

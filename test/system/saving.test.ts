// The expectations of `test/node/saving.test.ts` are what Redis does.
import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { freePorts, HOST, type Lab, until } from '../harness/lab.ts';
import { answering, ask, type Flags, info, startNode, toArguments } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { OVERLAPS, observeOverlap, persistenceOf } from '../node/overlaps.ts';
import { RawConnection } from '../node/raw-connection.ts';

async function startRedis(lab: Lab, flags: Flags) {
  const redis = { host: HOST, port: await freePorts(), dir: lab.folder() };
  lab.run(['redis-server', ...toArguments({ bind: HOST, port: redis.port, dir: redis.dir, ...flags })]);
  await answering(lab, redis);
  return redis;
}

test.each(['yes', 'no'])('with appendonly %s, Redis has the same overlaps and INFO fields', async (appendonly) => {
  const lab = testLab();
  const redis = await RawConnection.open(lab, await startRedis(lab, { appendonly }));
  const picket = await RawConnection.open(lab, await startNode(lab, { appendonly }));
  expect(Object.keys(await persistenceOf(picket))).toEqual(Object.keys(await persistenceOf(redis)));
  for (const overlap of OVERLAPS) expect(await observeOverlap(redis, overlap)).toEqual(overlap);
});

test("after a failed BGSAVE, writes are refused in Redis's words", async () => {
  const lab = testLab();
  const flags = { appendonly: 'no', save: '3600 1' };
  const refusals: string[] = [];
  for (const server of [await startRedis(lab, flags), await startNode(lab, flags)]) {
    rmSync(server.dir, { recursive: true });
    await ask(lab, server, 'BGSAVE').catch(() => {});
    await until('the failure', async () => (await info(lab, server)).rdb_last_bgsave_status === 'err');
    refusals.push(await (await RawConnection.open(lab, server)).call('SET', 'key', 1));
  }
  const [theirs, ours] = refusals;
  expect([theirs, ours]).toEqual([expect.stringMatching(/^-MISCONF /), expect.stringMatching(/^-MISCONF /)]);
  expect(ours).toBe(theirs);
});

// SAVE, BGSAVE, BGREWRITEAOF and LASTSAVE. `test/system/saving.test.ts` puts the same overlaps to Redis.
import { expect, test } from 'vitest';
import { until } from '../harness/lab.ts';
import { ask, info, startNode } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { OVERLAPS, observeOverlap } from './overlaps.ts';
import { RawConnection } from './raw-connection.ts';
import { filesOf, restart } from './standalone.ts';

test.each(['yes', 'no'])('with appendonly %s, snapshots overlap as in Redis and lose nothing', async (appendonly) => {
  const lab = testLab();
  const node = await startNode(lab, { appendonly });
  const connection = await RawConnection.open(lab, node);
  for (const overlap of OVERLAPS) {
    expect(await observeOverlap(connection, overlap)).toEqual(overlap);
    await until('replaced files to go', () => filesOf(node, 'snapshot').length === 1);
  }
  await restart(lab, node, 'SIGKILL');
  expect(await ask(lab, node, 'GET', 'count')).toBe(`${OVERLAPS.length}`);
});

test('a save moves LASTSAVE and clears the count of changes, and a rewrite does neither', async () => {
  const lab = testLab();
  const node = await startNode(lab);
  const started = Number(await ask(lab, node, 'LASTSAVE'));
  await ask(lab, node, 'MSET', 'a', 1, 'b', 2);
  await until('the next second', () => Date.now() >= 1000 * (started + 1));
  await ask(lab, node, 'BGREWRITEAOF');
  await until('the rewrite', async () => (await info(lab, node)).aof_rewrite_in_progress === '0');
  expect(await info(lab, node)).toMatchObject({ rdb_changes_since_last_save: '2', rdb_last_save_time: `${started}` });
  await ask(lab, node, 'SAVE');
  expect(await ask(lab, node, 'LASTSAVE')).toBeGreaterThan(started);
  expect(await info(lab, node)).toMatchObject({ rdb_changes_since_last_save: '0' });
});

test('the log is rewritten unasked only once it has outgrown its snapshot', async () => {
  const lab = testLab();
  const flags = { 'auto-aof-rewrite-min-size': '1kb' };
  const [small, large] = [await startNode(lab, flags), await startNode(lab, flags)];
  await (await RawConnection.open(lab, large)).pipeline([['SET', 'ballast', 'v'.repeat(50_000)], ['SAVE']]);
  for (const round of ['1', '2']) {
    for (const node of [large, small]) await ask(lab, node, 'SET', 'key', round.repeat(3000 * Number(round)));
    await until('a rewrite', async () => (await info(lab, small)).aof_rewrites === round);
  }
  expect(await info(lab, large)).toMatchObject({ aof_rewrites: '0' });
});

test('a save rule waits for its number of changes', async () => {
  const lab = testLab();
  const flags = { appendonly: 'no', save: '1 2' };
  const [quiet, busy] = [await startNode(lab, flags), await startNode(lab, flags)];
  await ask(lab, quiet, 'SET', 'a', 1);
  for (const round of ['1', '2']) {
    await ask(lab, busy, 'MSET', 'a', round, 'b', round);
    await until('a save', async () => (await info(lab, busy)).rdb_saves === round);
  }
  expect(await info(lab, quiet)).toMatchObject({ rdb_saves: '0', rdb_changes_since_last_save: '1' });
});

test('writes to a big collection wait their turn in a snapshot, which holds it as it was', async () => {
  const lab = testLab();
  const node = await startNode(lab, { appendonly: 'no', save: '' });
  const connection = await RawConnection.open(lab, node);
  await connection.pipeline(Array(50).fill(['RPUSH', 'big', ...Array(1000).fill('x'.repeat(100))]));
  const changes = [['RPUSH', 'big', 'y'], ['MULTI'], ['LPOP', 'big'], ['EXEC'], ['RPUSH', 'big', 'z']];
  expect((await connection.pipeline([['BGSAVE'], ...changes])).at(-1)).toBe(':50001\r\n');
  await until('the snapshot', async () => (await info(lab, node)).rdb_bgsave_in_progress === '0');
  await restart(lab, node, 'SIGKILL');
  expect(await ask(lab, node, 'LLEN', 'big')).toBe(50_000);
});

// A node comes back with exactly the data that it had, whichever files hold it and however it ended.
import { existsSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { until } from '../harness/lab.ts';
import { ask, connect, startNode } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { dumpData } from './dump-data.ts';
import { RawConnection } from './raw-connection.ts';
import { filesOf, restart, startAgain, writeVariedData } from './standalone.ts';

describe.each(['SIGTERM', 'SIGKILL'] as const)('after %s', (signal) => {
  test.each([
    ['the log', {}, ['write', 'write'], [0, 1]],
    ['a log synced at every write', { appendfsync: 'always' }, ['write'], [0, 1]],
    ['a snapshot', { appendonly: 'no' }, ['write', 'save'], [1, 0]],
    ['a snapshot and the log after it', {}, ['write', 'save', 'write'], [1, 1]],
  ])('the data comes back from %s', async (_, flags, steps, fileCounts) => {
    const lab = testLab();
    const node = await startNode(lab, flags);
    for (const [index, step] of steps.entries()) {
      await (step === 'save' ? ask(lab, node, 'SAVE') : writeVariedData(lab, node, `round${index}`));
    }
    const before = await dumpData(lab, node);
    expect(before['15:round0:4'] ?? before['5:round0:4']).toBeDefined();
    const counted = () => [filesOf(node, 'snapshot').length, filesOf(node, 'log').length];
    await until('replaced files to go', () => counted().join() === fileCounts.join());
    await restart(lab, node, signal);
    expect(await dumpData(lab, node)).toEqual(before);
  });
});

test('kill -9 amid writes and rewrites of the log loses nothing acknowledged, and splits no command', async () => {
  const lab = testLab();
  const node = await startNode(lab);
  await writeVariedData(lab, node, 'ballast');
  let acknowledged = 0;
  for (const target of [200, 400, 600]) {
    const [writer, saver] = [connect(lab, node), connect(lab, node)];
    const keepWriting = async (): Promise<void> => {
      for (let count = acknowledged + 1; ; acknowledged = count++) {
        // Refused while the last one runs, which is as good.
        saver.bgrewriteaof().catch(() => {});
        await writer.mset('left', count, 'right', count);
      }
    };
    const ended = keepWriting().catch(() => {});
    await until('enough writes', () => acknowledged >= target);
    await node.program.end();
    await ended;
    await startAgain(lab, node);
    const [left, right] = await connect(lab, node).mget('left', 'right');
    expect([acknowledged, acknowledged + 1]).toContain(Number(left));
    expect(right).toBe(left);
  }
});

test('BGSAVE keeps the data of its own instant, whatever is written during it', async () => {
  const lab = testLab();
  const node = await startNode(lab, { appendonly: 'no' });
  const connection = await RawConnection.open(lab, node);
  await writeVariedData(lab, node, 'kept');
  const before = await dumpData(lab, node);
  const changes = [['APPEND', 'big', '!'], ['DEL', 'kept:7'], ['SET', 'late', 1], ['SWAPDB', 0, 15], ['FLUSHALL']];
  const [started] = await connection.pipeline([['BGSAVE'], ...changes]);
  expect(started).toBe('+Background saving started\r\n');
  await until('the snapshot', () => filesOf(node, 'snapshot').length > 0);
  await restart(lab, node, 'SIGKILL');
  expect(await dumpData(lab, node)).toEqual(before);
});

test('a snapshot of many megabytes, synced as it grows, comes back whole', async () => {
  const lab = testLab();
  const node = await startNode(lab, { appendonly: 'no' });
  const client = connect(lab, node);
  const keys = Array.from({ length: 1000 }, (_, index) => `key:${index}`);
  const values = keys.map((key) => key.repeat(3000));
  await Promise.all(keys.map((key, index) => client.set(key, values[index])));
  await client.pipeline().bgsave().del(keys.slice(500)).exec();
  await until('the snapshot', () => filesOf(node, 'snapshot').length > 0);
  await restart(lab, node, 'SIGKILL');
  expect((await connect(lab, node).mget(keys)).filter((value, index) => value === values[index])).toHaveLength(1000);
});

test.each([
  ['a log that has grown', { 'auto-aof-rewrite-min-size': '1kb' }],
  ['a save rule', { appendonly: 'no', save: '1 1' }],
])('%s leads to a snapshot unasked', async (_, flags) => {
  const lab = testLab();
  const node = await startNode(lab, flags);
  await ask(lab, node, 'SET', 'k', 'v'.repeat(2000));
  await until('the snapshot', () => filesOf(node, 'snapshot').length === 1);
  await restart(lab, node, 'SIGKILL');
  expect(await ask(lab, node, 'STRLEN', 'k')).toBe(2000);
});

test('without a log, each clean stop saves, and leaves only its own snapshot', async () => {
  const lab = testLab();
  const node = await startNode(lab, { appendonly: 'no' });
  for (const count of [1, 2, 3]) {
    expect(await ask(lab, node, 'INCR', 'runs')).toBe(count);
    await restart(lab, node, 'SIGTERM');
  }
  expect(filesOf(node, 'snapshot')).toHaveLength(1);
});

test('the log can be turned off and on between runs', async () => {
  const lab = testLab();
  const dir = lab.folder();
  for (const [index, appendonly] of ['yes', 'no', 'yes', 'yes'].entries()) {
    const node = await startNode(lab, { dir, appendonly });
    expect(await ask(lab, node, 'INCR', 'runs')).toBe(index + 1);
    await node.program.end('SIGTERM');
  }
});

test('a snapshot that a crash left unfinished is ignored and removed', async () => {
  const lab = testLab();
  const node = await startNode(lab);
  await ask(lab, node, 'SET', 'k', 'v');
  const unfinished = `${node.dir}/00000002.snapshot.tmp`;
  writeFileSync(unfinished, 'half');
  await restart(lab, node, 'SIGKILL');
  expect([await ask(lab, node, 'GET', 'k'), existsSync(unfinished)]).toEqual(['v', false]);
});

// When each `appendfsync` policy syncs the log, and whether a reply waits for it.
import { rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { type Lab, until } from '../harness/lab.ts';
import { ask, connect, startNode } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { filesOf } from './standalone.ts';

const TRACER = new URL('./sync-tracer.mjs', import.meta.url);

async function startTraced(lab: Lab, appendfsync: string) {
  const hold = join(lab.folder(), 'hold');
  const node = await startNode(lab, { appendfsync }, { NODE_OPTIONS: `--import=${TRACER}`, HOLD_SYNCS: hold });
  const logBytes = (): number => statSync(filesOf(node, 'log')[0]).size;
  const sizes = (step: 'syncing' | 'synced'): number[] =>
    Array.from(node.program.output.matchAll(new RegExp(`^${step} (\\d+)$`, 'gm')), ([, size]) => Number(size));
  return {
    node,
    logBytes,
    sizes,
    holdSyncs: () => writeFileSync(hold, ''),
    releaseSyncs: () => rmSync(hold),
    reaches: (step: 'syncing' | 'synced', bytes: number) =>
      until(`${step} ${bytes} bytes`, () => sizes(step).some((size) => size >= bytes)),
  };
}

test('always: no reply, and no sight of a write, until its sync is over; writes that wait share the next', async () => {
  const lab = testLab();
  const { node, logBytes, sizes, holdSyncs, releaseSyncs, reaches } = await startTraced(lab, 'always');
  await ask(lab, node, 'SET', 'early', 1);
  holdSyncs();
  const answered: unknown[] = [];
  const send = (name: string, ...args: string[]) => ask(lab, node, name, ...args).then((reply) => answered.push(reply));
  const replies = [send('SET', 'key', 'value')];
  await reaches('syncing', logBytes() + 1);
  const syncCount = sizes('syncing').length;
  const bytes = logBytes();
  replies.push(send('GET', 'key'), ...['a', 'b', 'c'].map((key) => send('SET', key, 'x'.repeat(100))));
  await until('the later writes', () => logBytes() > bytes + 300);
  expect(await connect(lab, node).ping()).toBe('PONG');
  expect(answered).toEqual([]);

  releaseSyncs();
  await Promise.all(replies);
  expect(answered.toSorted()).toEqual(['OK', 'OK', 'OK', 'OK', 'value']);
  await reaches('synced', bytes + 300);
  expect(sizes('syncing')).toHaveLength(syncCount + 1);
});

test('everysec: replies do not wait, and a sync follows unasked', async () => {
  const lab = testLab();
  const { node, logBytes, sizes, holdSyncs, releaseSyncs, reaches } = await startTraced(lab, 'everysec');
  holdSyncs();
  await ask(lab, node, 'SET', 'first', 1);
  await reaches('syncing', 0);
  expect(await ask(lab, node, 'SET', 'second', 2)).toBe('OK');
  const bytes = logBytes();
  expect(sizes('synced').filter((size) => size >= bytes)).toEqual([]);
  releaseSyncs();
  await reaches('synced', bytes);
});

test('no: nothing is synced while a neighbour with everysec syncs twice, and a clean stop syncs it all', async () => {
  const lab = testLab();
  const [lazy, neighbour] = [await startTraced(lab, 'no'), await startTraced(lab, 'everysec')];
  for (const round of [1, 2]) {
    for (const { node } of [lazy, neighbour]) await ask(lab, node, 'SET', 'round', round);
    await neighbour.reaches('synced', neighbour.logBytes());
  }
  expect(lazy.sizes('syncing')).toEqual([]);
  await lazy.node.program.end('SIGTERM');
  expect(lazy.sizes('synced')).toEqual([lazy.logBytes()]);
});

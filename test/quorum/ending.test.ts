// How a quorum member ends: leaving nothing behind when it is stopped, and loudly when its disk fails.
import { fdatasync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { commit, found, newAddresses, Sentinel, until } from './sentinels.ts';

vi.mock('node:fs', async (importOriginal) => {
  const original = await importOriginal<typeof import('node:fs')>();
  return { ...original, fdatasync: vi.fn(original.fdatasync) };
});

test('stopping leaves no socket or timer behind', async () => {
  const sockets = () => process.getActiveResourcesInfo().filter((name) => name.startsWith('TCP'));
  const timers = [vi.spyOn(globalThis, 'setTimeout'), vi.spyOn(globalThis, 'setInterval')];
  onTestFinished(() => void vi.restoreAllMocks());
  const sentinels = await found(newAddresses(3));
  expect(sockets()).not.toEqual([]);
  await Promise.all(sentinels.map(({ quorum }) => quorum.stop()));
  // Timers of a millisecond or so run out by themselves; the longer ones are those that would delay an exit.
  const pendingDelaysMs = timers.flatMap(({ mock }) =>
    mock.results.flatMap(({ value }, at) => (value.hasRef() && !value._destroyed ? [mock.calls[at][1] ?? 0] : [])),
  );
  expect(pendingDelaysMs.filter((delayMs) => delayMs > 1)).toEqual([]);
  await until(() => sockets().length === 0);
});

test('stopping during the start frees the port', async () => {
  const peers = newAddresses(1);
  const hasty = new Sentinel(peers[0], peers);
  await Promise.all([hasty.start(), hasty.quorum.stop()]);
  const next = await hasty.restart();
  await commit([next], 'works');
  expect(hasty.applied).toEqual([]);
});

test('a failed sync commits nothing and ends the member, naming the file', async () => {
  const [sentinel] = await found(newAddresses(1));
  vi.mocked(fdatasync).mockImplementationOnce((_, done) => done(new Error('EIO: i/o error')));
  expect(sentinel.quorum.propose('doomed')).toBe(true);
  expect(await until(() => sentinel.endedWith)).toContain('raft.log cannot be written (EIO');
  expect([sentinel.applied, sentinel.quorum.isLeading, sentinel.quorum.propose('more')]).toEqual([[], false, false]);
});

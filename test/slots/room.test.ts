// The room that a node reports.
import { freemem } from 'node:os';
import { afterEach, expect, test, vi } from 'vitest';
import { Keyspace } from '../../node/engine/keyspace.ts';
import { roomOf } from '../../node/memory/room.ts';
import { defaultsOf } from '../../protocol/options.ts';
import { MB } from './layouts.ts';

vi.mock('node:os', async (original) => {
  const free = vi.fn();
  return { ...(await original<object>()), freemem: free, totalmem: () => free() + 100 * (1 << 20) };
});
afterEach(() => vi.restoreAllMocks());

function machine(freeBytes: number, limit: number, now: number) {
  vi.mocked(freemem).mockReturnValue(freeBytes);
  vi.spyOn(process, 'constrainedMemory').mockReturnValue(limit);
  vi.spyOn(process.memoryUsage, 'rss').mockReturnValue(100 * MB);
  vi.spyOn(performance, 'now').mockReturnValue(now);
}

test("without maxmemory it is the machine's or the container's, sampled once a second and steady", () => {
  const keyspace = new Keyspace(true);
  const roomWith = (...state: Parameters<typeof machine>) => {
    machine(...state);
    return roomOf(keyspace) / MB;
  };
  expect(roomWith(1000 * MB, 0, 0)).toBe(1000);
  expect(roomWith(500 * MB, 0, 900)).toBe(1000);
  expect(roomWith(990 * MB, 0, 1000)).toBe(1000);
  expect(roomWith(500 * MB, 2 ** 64, 2000)).toBe(500);
  expect(roomWith(500 * MB, 300 * MB, 3000)).toBe(200);
  expect(roomWith(500 * MB, 50 * MB, 4000)).toBe(0);
});

test('with maxmemory it is what is left, and half of it in a full cache', () => {
  const { usedBytes } = new Keyspace(true);
  const roomWith = (settings: object) => roomOf(new Keyspace(true, { ...defaultsOf('node'), ...settings }));
  expect(roomWith({ maxmemory: usedBytes + MB, maxmemoryPolicy: 'noeviction' })).toBe(MB);
  expect(roomWith({ maxmemory: usedBytes, maxmemoryPolicy: 'noeviction' })).toBe(0);
  expect(roomWith({ maxmemory: usedBytes, maxmemoryPolicy: 'allkeys-lru' })).toBe(usedBytes / 2);
});

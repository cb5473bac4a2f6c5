// How long a master waits for a replica that has a huge value to deal with, and for one whose streams keep being cut.
import { expect, test } from 'vitest';
import { Follower } from '../../node/replication/follower.ts';
import { SyncBackoff } from '../../node/replication/sync-backoff.ts';

const MB = 1 << 20;
const spec = { downAfterMs: 500, busyAfterMs: 10_000 };

function owing(offset: number) {
  const follower = new Follower({ id: 'replica', incarnation: 'replica' }, 0);
  follower.startStream(0);
  follower.charge(offset, 0);
  const says = (now: number, offset: number, busyBytes: number): void =>
    follower.acknowledge({ offset, answeredAt: now, grantedAt: now, busyBytes }, spec.downAfterMs, now);
  return { follower, says };
}

test('progress with a huge frame moves the deadline, and mere answers do not', () => {
  const { follower, says } = owing(512 * MB);
  says(400, 0, 0);
  expect(follower.overdueAt(spec)).toBe(500);
  says(450, 0, MB);
  expect(follower.overdueAt(spec)).toBeCloseTo(450 + 500 + 21, 0);
});

test('announced work is waited for by its size, never beyond busyAfterMs, and only until the next answer', () => {
  const { follower, says } = owing(1024 * MB);
  says(100, 0, 100_000_000);
  expect(follower.overdueAt(spec)).toBe(100 + 500 + 2000);
  says(200, 0, 1024 * MB);
  expect(follower.overdueAt(spec)).toBe(200 + 500 + 10_000);
  says(9000, 1024 * MB, 0);
  expect([follower.prompt, follower.failing]).toEqual([true, false]);
  follower.charge(1024 * MB + 1, 9100);
  expect(follower.overdueAt(spec)).toBe(9600);
});

test('each cut doubles the wait for a full sync, up to a minute, until the replica catches up', () => {
  const backoff = new SyncBackoff();
  function waitAfterCut(): number {
    backoff.noteCut('replica', 'it was slow', 0);
    let seconds = 0;
    while (backoff.obstacleFor('replica', 1000 * seconds) !== undefined) seconds++;
    return seconds;
  }
  expect(Array.from({ length: 8 }, waitAfterCut)).toEqual([1, 2, 4, 8, 16, 32, 60, 60]);
  expect(backoff.obstacleFor('another', 0)).toBeUndefined();
  backoff.noteCaughtUp('replica');
  expect(waitAfterCut()).toBe(1);
});

// Who leads, and who must not be able to unseat a leader. Durations are on the pretend clock.
import { describe, expect, test } from 'vitest';
import { DEFAULT_SETTINGS } from '../../control-plane/raft/settings.ts';
import { Cluster } from './cluster.ts';

const { electionMinMs, electionMaxMs, heartbeatMs } = DEFAULT_SETTINGS;
const SEEDS = Array.from({ length: 50 }, (_, seed) => seed + 1);

function withJitter(size: number, seed: number): Cluster {
  const cluster = new Cluster(size, seed);
  // Each link has a delay of its own, and keeps its order as TCP does.
  const delaysMs = new Map<string, number>();
  cluster.route = ({ from, to }) => {
    if (!delaysMs.has(from + to)) delaysMs.set(from + to, 1 + Math.floor(cluster.random() * 5));
    return [delaysMs.get(from + to) ?? 1];
  };
  return cluster;
}

describe.each([3, 5])('a quorum of %i', (size) => {
  test('elects as soon as its members connect', () => {
    for (const seed of SEEDS) {
      const cluster = withJitter(size, seed);
      cluster.connect();
      expect(cluster.until(() => cluster.leader)).toBeLessThan(heartbeatMs);
    }
  });

  test('replaces a leader whose connections closed without waiting for a timeout', () => {
    for (const seed of SEEDS) {
      const cluster = withJitter(size, seed);
      const [leader, ...followers] = cluster.elect();
      cluster.cut(leader, followers[seed % 2]);
      leader.raft.propose('missed by one follower');
      cluster.run(20);
      cluster.crash(leader);
      for (const { raft } of followers) {
        raft.disconnected(leader.id, cluster.nowMs);
        cluster.run(Math.floor(cluster.random() * 10));
      }
      expect(
        cluster.until(() => cluster.leader),
        `seed ${seed}`,
      ).toBeLessThan(electionMinMs / 2);
    }
  });

  test('replaces a leader that went silent', () => {
    const cluster = new Cluster(size);
    const [leader] = cluster.elect();
    cluster.crash(leader);
    expect(cluster.until(() => cluster.leader)).toBeLessThan(electionMaxMs + heartbeatMs);
  });
});

test('a quorum of one leads once its own vote is on its disk, and no sooner', () => {
  const cluster = new Cluster(1);
  const [only] = cluster.servers;
  only.syncMs = Number.POSITIVE_INFINITY;
  cluster.run(2000);
  expect(only.raft.leader).toBeUndefined();
  only.syncMs = 1;
  cluster.run(5);
  expect(only.raft.isLeading).toBe(true);
});

test('a restarted member with the best log but an old term is elected at once', () => {
  const cluster = new Cluster(3);
  const [leader, behind, absent] = cluster.elect();
  cluster.isolate(leader);
  leader.raft.propose('only on the old leader');
  cluster.run(5);
  for (const server of cluster.servers) cluster.crash(server);
  behind.disk.push({ ballot: { term: 9 }, commitIndex: 1, entries: [] });
  cluster.heal();
  cluster.restart(leader);
  cluster.restart(behind);
  cluster.connect();
  expect(cluster.until(() => cluster.leader)).toBeLessThan(heartbeatMs);
  expect([cluster.leader?.id, absent.state]).toEqual([leader.id, 'down']);
});

test('a member back from isolation does not disturb the leader', () => {
  const cluster = new Cluster(3);
  const [leader, follower] = cluster.elect();
  const { term } = leader.raft;
  cluster.isolate(follower);
  cluster.run(5000);
  expect(follower.raft.leader).toBeUndefined();
  cluster.heal();
  cluster.run(1000);
  expect(cluster.servers.map(({ raft }) => [raft.leader, raft.term])).toEqual(Array(3).fill([leader.id, term]));
});

test('a follower that lost only its link to the leader wins nobody over', () => {
  const cluster = new Cluster(3);
  const [leader, follower] = cluster.elect();
  const { term } = leader.raft;
  cluster.cut(leader, follower);
  follower.raft.disconnected(leader.id, cluster.nowMs);
  cluster.run(5000);
  expect([cluster.leader?.id, leader.raft.term, follower.raft.term]).toEqual([leader.id, term, term]);
});

test('a leader that reaches no majority steps down, and frees the follower it still reaches', () => {
  const cluster = new Cluster(5);
  const [leader, hub, left, right, gone] = cluster.elect();
  cluster.crash(gone);
  cluster.cut(leader, left);
  cluster.cut(leader, right);
  expect(cluster.until(() => leader.raft.leader === undefined)).toBeLessThanOrEqual(electionMaxMs + 2 * heartbeatMs);
  cluster.until(() => cluster.leader);
  expect([hub, left, right]).toContain(cluster.leader);
});

test('a leader that was stalled does not blame its followers for the silence', () => {
  const cluster = new Cluster(3);
  const [leader] = cluster.elect();
  const { term } = leader.raft;
  cluster.nowMs += 10_000;
  leader.raft.tick(cluster.nowMs);
  expect([leader.raft.isLeading, leader.raft.term]).toEqual([true, term]);
});

test('a thawed leader follows the one that replaced it', () => {
  const cluster = new Cluster(3);
  const [leader] = cluster.elect();
  leader.state = 'frozen';
  cluster.until(() => cluster.leader);
  leader.state = 'running';
  leader.raft.propose('stale');
  cluster.run(200);
  expect(leader.raft.leader).toBe(cluster.leader?.id);
  expect(cluster.leader).not.toBe(leader);
  expect(cluster.servers.flatMap(({ applied }) => applied)).toEqual([]);
});

test('a vote is cast only once it is durable, and binds its member across a restart', () => {
  const cluster = new Cluster(3);
  const [a, b, voter] = cluster.servers;
  const request = { type: 'vote', term: 1, last: { index: 1, term: 0 } } as const;
  const replies = () => cluster.sent.map(({ to, message }) => [to, message.type === 'vote-reply' && message.granted]);
  voter.syncMs = 20;
  voter.raft.receive(a.id, request, cluster.nowMs);
  cluster.run(15);
  expect(replies()).toEqual([]);
  cluster.run(15);
  cluster.restart(voter);
  voter.raft.receive(b.id, request, cluster.nowMs);
  cluster.run(5);
  expect(replies()).toEqual([
    [a.id, true],
    [b.id, false],
  ]);
});

test('slow disks delay an election but do not prevent it, nor cost the leader its quorum', () => {
  const cluster = new Cluster(3);
  for (const server of cluster.servers) server.syncMs = 400;
  const [leader] = cluster.elect();
  const { term } = leader.raft;
  for (const server of cluster.servers) server.syncMs = 2000;
  leader.raft.propose('slow');
  cluster.until(() => leader.applied.length > 0);
  expect([leader.raft.isLeading, leader.raft.term]).toEqual([true, term]);
});

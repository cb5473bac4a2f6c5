// Compaction, and bringing a member up to date from a snapshot.
import { expect, test } from 'vitest';
import { Cluster, logOnDisk, type Server } from './cluster.ts';

const SMALL = { snapshotEntries: 10, batchLength: 64 };

function commitMany(cluster: Cluster, leader: Server, count: number): void {
  for (let at = 0; at < count; at++) {
    leader.raft.propose(`command ${cluster.nowMs}`);
    cluster.run(6);
  }
}

test.each([{ snapshotEntries: 10 }, { snapshotLength: 100 }])(
  '%j bounds the log, and a restart loses nothing',
  (limit) => {
    const cluster = new Cluster(3, 1, limit);
    commitMany(cluster, cluster.elect()[0], 200);
    for (const log of cluster.servers.map(logOnDisk)) expect(log.lastIndex - log.baseIndex).toBeLessThanOrEqual(10);
    for (const server of cluster.servers) cluster.restart(server);
    cluster.elect();
    for (const { applied } of cluster.servers) expect([applied.length, applied]).toEqual([200, cluster.history]);
  },
);

test('a lagging member gets a snapshot in bounded pieces, through losses, while the leader keeps compacting', () => {
  const cluster = new Cluster(3, 1, SMALL);
  const [leader, lagging] = cluster.elect();
  cluster.crash(lagging);
  commitMany(cluster, leader, 100);
  cluster.route = ({ message }) => (message.type === 'piece' && cluster.random() < 0.1 ? [] : [1]);
  cluster.restart(lagging);
  commitMany(cluster, leader, 400);
  expect(lagging.applied.length).toBeGreaterThanOrEqual(100);
  cluster.until(() => lagging.applied.length === 500);
  const lengths = cluster.sent.flatMap(({ message }) => (message.type === 'piece' ? [message.text.length] : []));
  expect(Math.max(...lengths)).toBe(SMALL.batchLength);
});

test('a snapshot is acknowledged only once it is on disk, and a dead member is sent none of it', () => {
  const cluster = new Cluster(3, 1, SMALL);
  const [leader, lagging, other] = cluster.elect();
  cluster.crash(lagging);
  commitMany(cluster, leader, 100);
  expect(cluster.sent.filter(({ message }) => message.type === 'piece' && message.text !== '')).toEqual([]);
  cluster.crash(other);
  cluster.restart(lagging);
  lagging.syncMs = Number.POSITIVE_INFINITY;
  leader.raft.propose('needs two disks');
  cluster.run(1000);
  expect([lagging.applied.length > 90, leader.applied.length]).toEqual([true, 100]);
  lagging.syncMs = 1;
  cluster.until(() => leader.applied.length === 101);
});

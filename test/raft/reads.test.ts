// ReadIndex. The cluster itself checks that no ready read misses a commit.
import { expect, test } from 'vitest';
import { Cluster } from './cluster.ts';

test('reads on any member write nothing, and those that begin together share one round', () => {
  const cluster = new Cluster(3);
  const [leader, follower] = cluster.elect();
  cluster.run(1000);
  const writes = cluster.servers.map(({ disk }) => disk.length);
  for (const server of [leader, follower]) {
    for (let count = 0; count < 50; count++) cluster.read(server);
    cluster.until(() => server.reads.length === 0);
  }
  expect(cluster.sent.filter(({ message }) => message.type === 'confirm')).toHaveLength(4);
  expect(cluster.servers.map(({ disk }) => disk.length)).toEqual(writes);
});

test('a deposed leader that does not know it yet answers no read until it has caught up', () => {
  const cluster = new Cluster(3);
  const [old] = cluster.elect();
  old.state = 'frozen';
  cluster.isolate(old);
  cluster.until(() => cluster.leader);
  cluster.leader?.raft.propose('news');
  cluster.until(() => cluster.history.length === 1);
  old.state = 'running';
  cluster.read(old);
  cluster.run(100);
  expect([old.raft.isLeading, old.reads.length]).toEqual([true, 1]);
  cluster.heal();
  cluster.until(() => old.reads.length === 0);
  expect(old.applied).toEqual(['news']);
});

test('a quorum of one answers its own reads', () => {
  const cluster = new Cluster(1);
  const [leader] = cluster.elect();
  cluster.read(leader);
  cluster.run(1);
  expect(cluster.readyReadCount).toBe(1);
});

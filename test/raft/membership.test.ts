// Learners, changes of membership, and handing the leadership over.
import { expect, test } from 'vitest';
import { type Configuration, withLearner, without, withVoter } from '../../control-plane/raft/configuration.ts';
import { Cluster, memberOf, type Server } from './cluster.ts';

const votersOf = ({ raft }: Server): string =>
  raft.configuration.voters
    .map(({ id }) => id)
    .sort()
    .join('');

function change({ raft }: Server, step: (now: Configuration) => Configuration): void {
  raft.reconfigure(raft.configuration.index, step(raft.configuration));
}

test('a learner gets the log, but neither commits nor stands', () => {
  const cluster = new Cluster(3);
  const [leader, ...followers] = cluster.elect();
  const learner = cluster.addServer();
  leader.raft.propose('before');
  change(followers[0], (now) => withLearner(now, memberOf(learner)));
  cluster.until(() => learner.applied.includes('before'));
  for (const follower of followers) cluster.crash(follower);
  leader.raft.propose('with a learner only');
  cluster.run(3000);
  expect([cluster.history, cluster.leader]).toEqual([['before'], undefined]);
  expect(cluster.sent.filter(({ from, message }) => from === learner.id && message.type === 'pre-vote')).toEqual([]);
});

test('the leader refuses a voter that has not caught up, two changes at once, and a majority that is dead', () => {
  const cluster = new Cluster(3);
  const [leader, live, dead] = cluster.elect();
  const learner = cluster.addServer();
  cluster.crash(learner);
  change(leader, (now) => withLearner(now, memberOf(learner)));
  cluster.run(20);
  change(leader, (now) => withVoter(now, memberOf(learner)));
  change(leader, (now) => without(without(now, live.id), dead.id));
  cluster.crash(dead);
  cluster.run(1000);
  change(leader, (now) => without(now, live.id));
  expect(votersOf(leader)).toBe('abc');

  change(leader, (now) => without(now, dead.id));
  change(leader, (now) => without(now, live.id));
  expect(votersOf(leader)).toBe([leader.id, live.id].sort().join(''));
});

test('a new leader changes nothing before an entry of its own term has committed', () => {
  const cluster = new Cluster(3);
  cluster.connect();
  cluster.until(() => cluster.servers.some(({ id, raft }) => raft.leader === id));
  const [leader] = cluster.servers.filter(({ id, raft }) => raft.leader === id);
  change(leader, (now) => without(now, leader.id));
  expect(votersOf(leader)).toBe('abc');
});

test('an isolated leader cannot remove its way to a majority', () => {
  const cluster = new Cluster(3);
  const [leader, ...others] = cluster.elect();
  cluster.isolate(leader);
  for (const other of others) {
    change(leader, (now) => without(now, other.id));
    leader.raft.propose('in the minority');
    cluster.run(20);
  }
  cluster.run(2000);
  cluster.heal();
  cluster.run(1000);
  expect([cluster.history, cluster.servers.map(votersOf)]).toEqual([[], ['abc', 'abc', 'abc']]);
});

test('a leader that removes itself invites a successor', () => {
  const cluster = new Cluster(3);
  const [leader] = cluster.elect();
  change(leader, (now) => without(now, leader.id));
  cluster.until(() => cluster.leader && cluster.leader !== leader);
  expect(cluster.sent.some(({ message }) => message.type === 'vote' && message.isInvited)).toBe(true);
  expect(votersOf(cluster.leader as Server)).toBe('abc'.replace(leader.id, ''));
});

test('the leadership goes to the member that was named, once that has caught up', () => {
  const cluster = new Cluster(3);
  const [leader, asker, target] = cluster.elect();
  const { term } = leader.raft;
  target.syncMs = 30;
  leader.raft.propose('kept');
  asker.raft.handOver(target.id);
  cluster.until(() => cluster.leader === target);
  expect([target.raft.term, target.applied]).toEqual([term + 1, ['kept']]);
});

test('a handover to a member that does not answer is given up', () => {
  const cluster = new Cluster(3);
  const [leader, target] = cluster.elect();
  cluster.crash(target);
  leader.raft.handOver(target.id);
  expect(leader.raft.propose('held off')).toBe(false);
  cluster.until(() => leader.raft.propose('taken'));
  cluster.until(() => leader.applied.includes('taken'));
});

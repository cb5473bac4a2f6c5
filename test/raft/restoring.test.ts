// A member whose disk is an old copy, and has forgotten what it voted for and acknowledged.
import { expect, test } from 'vitest';
import { withLearner, without, withVoter } from '../../control-plane/raft/configuration.ts';
import { Cluster, memberOf } from './cluster.ts';

/** One entry is committed on the leader and on a member that then forgets it. The third never had it. */
function forgetCommit(unsureMs: number) {
  const cluster = new Cluster(3);
  const [holder, restored, lagging] = cluster.elect();
  const copy = [...restored.disk];
  cluster.isolate(lagging);
  holder.raft.propose('committed');
  cluster.run(1000);
  cluster.crash(holder);
  cluster.heal();
  cluster.restore(restored, copy, unsureMs);
  return { cluster, holder, restored };
}

test('it makes no majority with a lagging member, and the entry that it forgot survives', () => {
  const { cluster, holder, restored } = forgetCommit(Number.POSITIVE_INFINITY);
  cluster.run(5000);
  expect(cluster.leader).toBeUndefined();
  cluster.restart(holder);
  cluster.until(() => !restored.raft.isUnsure);
  expect(restored.applied).toEqual(['committed']);
});

test('a rollback that nobody noticed in time stops only the member that remembers', () => {
  const { cluster, holder } = forgetCommit(2000);
  cluster.mayDiverge = true;
  cluster.until(() => cluster.leader);
  cluster.restart(holder);
  cluster.until(() => holder.raft.hasDiverged);
  cluster.leader?.raft.propose('next');
  cluster.until(() => cluster.leader?.applied.includes('next'));
  expect(holder.applied).toEqual(['committed']);
});

test('it does not commit for a deposed leader whose successor it has forgotten electing', () => {
  const cluster = new Cluster(3);
  const [old, ...others] = cluster.elect();
  const copies = others.map(({ disk }) => [...disk]);
  old.state = 'frozen';
  cluster.isolate(old);
  cluster.until(() => cluster.leader);
  const [successor, restored] = cluster.leader === others[0] ? others : others.toReversed();
  successor.raft.propose('true');
  cluster.until(() => cluster.history.length === 1);
  cluster.heal();
  cluster.isolate(successor);
  cluster.restore(restored, copies[others.indexOf(restored)]);
  old.state = 'running';
  old.raft.propose('false');
  cluster.run(2000);
  expect([old.raft.isLeading, old.applied]).toEqual([true, []]);
});

test('a copy from before a change of membership catches up under the same leader', () => {
  const cluster = new Cluster(3, 1, { snapshotEntries: 3 });
  const [leader, restored, leaving] = cluster.elect();
  const { raft } = leader;
  const copy = [...restored.disk];
  const newcomer = memberOf(cluster.addServer());
  for (const step of [withLearner, withVoter]) {
    raft.reconfigure(raft.configuration.index, step(raft.configuration, newcomer));
    cluster.run(100);
  }
  raft.reconfigure(raft.configuration.index, without(raft.configuration, leaving.id));
  cluster.run(100);
  cluster.restore(restored, copy);
  cluster.until(() => !restored.raft.isUnsure);
  expect([cluster.leader?.id, restored.raft.configuration]).toEqual([leader.id, raft.configuration]);
});

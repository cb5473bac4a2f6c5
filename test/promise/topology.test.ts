// Rule 1: only Raft changes the topology. Rule 5: a position is an epoch and an offset.
import { expect, test } from 'vitest';
import { sealed, withInSync } from '../../control-plane/topology/shard-steps.ts';
import { isPrefix } from '../../node/log/history.ts';
import { comparePositions } from '../../protocol/topology.ts';
import { healthyShard } from './world.ts';

test('of two changes planned on one version of a shard, only the first takes effect', () => {
  const { world, master } = healthyShard();
  const { shard } = world;
  const change = (next: typeof shard) => ({ type: 'shard' as const, group: 'main', shard: next, why: '' });
  expect(world.leader.apply(change(sealed(shard)))).toBe(true);
  expect(world.leader.apply(change(withInSync(shard, [master.record])))).toBe(false);
  expect(world.shard).toMatchObject({ master: null, inSync: shard.inSync });
});

test('a late registration does not bring an earlier incarnation back', () => {
  const { world, replica } = healthyShard();
  const first = replica.record;
  replica.kill();
  replica.start();
  world.runUntilHealthy();
  expect(world.leader.apply({ type: 'register', group: 'main', node: first, replaces: null, why: '' })).toBe(false);
});

test("a deposed master ignores a lagging sentinel's older topology", () => {
  const { world, master } = healthyShard();
  const before = world.group;
  world.switchOver();
  world.runUntilHealthy();
  master.adopt(before);
  expect(master.isMaster).toBe(false);
  expect(master.write('late').outcome).toBe('refused');
});

test("a new node at a dead member's address is not taken for that member", () => {
  const { world, master } = healthyShard({ replicas: 0 });
  world.settle(master.write('kept'));
  master.kill();
  const newcomer = world.addNode({ port: master.record.port });
  world.run(10_000);
  expect(newcomer.isMaster).toBe(false);
  expect(world.view.status).toBe('down');
});

test('a later epoch beats a longer log, and an empty log beats never having synced', () => {
  const at = (epoch: number, offset: number) => ({ epoch, offset, writer: 'w' });
  expect(comparePositions(at(3, 10), at(2, 1000))).toBeGreaterThan(0);
  expect(comparePositions(at(1, 0), null)).toBeGreaterThan(0);
});

test("a position resumes only if it is in the master's history", () => {
  const history = [
    { epoch: 1, writer: 'a', startOffset: 0 },
    { epoch: 3, writer: 'b', startOffset: 100 },
  ];
  const resumes = (epoch: number, writer: string, offset: number) => isPrefix({ epoch, writer, offset }, history, 200);
  expect([resumes(1, 'a', 100), resumes(3, 'b', 200)]).toEqual([true, true]);
  expect(resumes(1, 'a', 101), 'past the fork').toBe(false);
  expect(resumes(2, 'c', 50), 'an epoch that the master never saw').toBe(false);
  expect(resumes(1, 'z', 50), "another shard's epoch 1").toBe(false);
  expect(resumes(3, 'b', 201), 'ahead of the master').toBe(false);
});

test('an old master with an unconfirmed write takes a full sync, and one without resumes', () => {
  const { world, network, sentinels, master, replica } = healthyShard();
  network.cut(master, replica, ...sentinels);
  master.write('never confirmed');
  world.runUntil(() => replica.isMaster);
  world.settle(replica.write('confirmed'));
  network.heal();
  world.runUntilHealthy();
  expect([master.values, master.fullSyncCount]).toEqual([['confirmed'], 1]);

  const syncsBefore = replica.fullSyncCount;
  replica.kill();
  replica.start();
  world.runUntilHealthy();
  expect(replica.fullSyncCount).toBe(syncsBefore);
});

// Declaring more or fewer shards and replicas, and giving up a shard.
import { expect, test } from 'vitest';
import { elect } from '../../control-plane/failover/election.ts';
import { ShardPlanner } from '../../control-plane/failover/shard-planner.ts';
import { abandonment, obstacleToAbandoning } from '../../control-plane/placement/abandon.ts';
import { reconcile } from '../../control-plane/placement/reconciler.ts';
import { reassignmentOf } from '../../control-plane/topology/move-steps.ts';
import type { Member, Order } from '../../protocol/topology.ts';
import { Estate } from './estate.ts';

const THREE = 'a1 a2 b1 b2 c1 c2';
const needed = (count: number) => expect.stringMatching(`^${count} more empty node.* --group main\\.$`);
const order = (estate: Estate, ...orders: Order[]) => estate.set({ reassignment: reassignmentOf('operator', orders) });
const abandon = (estate: Estate, id: number) =>
  estate.apply(abandonment(estate.group, [estate.group.shards[id]], 'abandoned'));

test('more shards wait for their nodes, and as many are made as can be', () => {
  const estate = new Estate({ shards: 3 }, THREE).declare({ shards: 5 }).add('d1').settle();
  expect([estate.slotCounts.length, estate.shortfalls]).toEqual([3, [needed(3)]]);
  estate.add('e1 e2').settle();
  expect([estate.slotCounts, estate.movedSlots, estate.shortfalls]).toEqual([Array(4).fill(4096), 4096, [needed(1)]]);
  expect(estate.teams[3]).toBe('d1 e1');
  expect(estate.add('d2').settle().shortfalls).toEqual([]);
  expect(estate.slotCounts.toSorted()).toEqual([3276, 3277, 3277, 3277, 3277]);
});

test('a new shard whose master dies before it has slots elects a replica that never synced', () => {
  const estate = new Estate({ shards: 1 }, 'a1 b1').declare({ shards: 2 }).add('c1 d1');
  estate
    .until(() => estate.teams.length === 2)
    .kill('c1', 0)
    .lagging.add('d1');
  const [, shard] = estate.until(() => estate.masters[1] === null).group.shards;
  const reportOf = estate.reportOf.bind(estate);
  estate.reportOf = (node) => reportOf(node) && { ...reportOf(node), onDisk: true };
  expect(elect(estate.group, shard, estate, 0)).toMatchObject({ master: { id: 'd1' } });
  expect(elect(estate.group, { ...shard, slots: [[0, 0]] }, estate, 0)).toMatchObject({ waitingFor: [{ id: 'c1' }] });
  // One that is only silent may be about to answer.
  estate.healthOf = ({ id }) => (id === 'c1' ? 'silent' : 'up');
  expect(elect(estate.group, shard, estate, 100)).toMatchObject({ waitingFor: [{ id: 'c1' }] });
  expect(elect(estate.group, shard, estate, 5000)).toMatchObject({ master: { id: 'd1' } });
});

test('a new shard that loses all its nodes before it has slots is made anew', () => {
  const estate = new Estate({ shards: 1, replicas: 0 }, 'a1 b1 c1').declare({ shards: 2 });
  expect(
    estate
      .until(() => estate.teams.length === 2)
      .kill('b1', 0)
      .settle().slotCounts,
  ).toEqual([16384, 0]);
  expect([estate.kill('b1').settle().teams, estate.slotCounts]).toEqual([
    ['a1', 'c1'],
    [8192, 8192],
  ]);
});

test('fewer shards retire the one with fewest slots, whose nodes can then serve again', () => {
  const estate = new Estate({ shards: 3 }, THREE);
  order(estate, { to: 2, slots: [[0, 999]] }).settle();
  const [retiring] = estate.group.shards;
  estate.declare({ shards: 2 }).settle();
  expect([estate.group.shards.map(({ id }) => id), estate.slotCounts]).toEqual([
    [1, 2],
    [8192, 8192],
  ]);
  expect([estate.movedSlots, estate.group.released.map(({ id }) => id)]).toEqual([5461, retiring.nodes]);
  const [reborn] = estate.declare({ shards: 3 }).settle().group.shards;
  expect([reborn.nodes.toSorted(), reborn.epoch > retiring.epoch]).toEqual([retiring.nodes, true]);
});

test('a retiring shard stays until its master has dropped its keys', () => {
  const estate = new Estate({ shards: 3 }, THREE).declare({ shards: 2 });
  estate.until(() => estate.slotCounts[2] === 0);
  const reportOf = estate.reportOf.bind(estate);
  estate.reportOf = (node) => ({ ...reportOf(node), keys: 1 });
  expect(estate.settle().teams).toHaveLength(3);
  estate.reportOf = reportOf;
  expect(estate.settle().teams).toHaveLength(2);
});

test.each([
  [4, 3],
  [3, 4],
])('going from %i shards to %i and back midway returns only the slots that have moved', (first, second) => {
  const estate = new Estate({ shards: first }, `${THREE} d1 d2`);
  const { teams } = estate;
  estate.slotsPerMove = 500;
  estate.declare({ shards: second }).until(() => estate.movedSlots >= 1000);
  const moved = estate.movedSlots;
  estate.declare({ shards: first }).settle();
  expect([estate.teams, estate.movedSlots]).toEqual([teams, 2 * moved]);
});

test("an operator's orders and layout are left alone while the declaration is met", () => {
  const estate = new Estate({ shards: 3 }, THREE);
  order(estate, { to: 1, slots: estate.group.shards[0].slots }).declare({ moveBytesPerSecond: 1000 }).settle();
  expect(estate.slotCounts).toEqual([0, 10923, 5461]);
});

test('orders that leave slots on a retiring shard are made anew', () => {
  const estate = new Estate({ shards: 3 }, THREE).declare({ shards: 2 });
  estate.until(() => estate.group.reassignment);
  expect(order(estate, { to: 2, slots: [[0, 9]] }).settle().slotCounts).toEqual([8192, 8192]);
  expect(estate.movedSlots).toBe(5461);
});

test('fewer replicas keep the copies that are up and best spread', () => {
  const estate = new Estate({ shards: 1, replicas: 4 }, 'Xa1 Xa2 Xb1 Yc1 Zd1').kill('Zd1', 0);
  expect(estate.declare({ replicas: 1 }).settle().teams).toEqual(['Xa1 Yc1']);
  expect(estate.declare({ replicas: 0 }).settle().teams).toEqual(['Xa1']);
  expect(estate.declare({ replicas: 2 }).settle().teams).toEqual(['Xa1 Yc1 Xb1']);
});

test('a copy in sync stays until the better placed one has caught up', () => {
  const estate = new Estate({ shards: 1 }, 'a1 a2').declare({ replicas: 2 }).add('b1');
  estate.lagging.add('b1');
  expect(estate.settle().declare({ replicas: 1 }).settle().teams).toEqual(['a1 a2 b1']);
  estate.lagging.clear();
  expect(estate.settle().teams).toEqual(['a1 b1']);
});

test('remote replicas come and go by their own number', () => {
  const estate = new Estate({ shards: 1, remoteReplicas: 2 }, 'a1 b1').add('r1 s1', { remote: true }).settle();
  expect(estate.teams).toEqual(['a1 b1 r1 s1']);
  expect(estate.declare({ remoteReplicas: 1 }).settle().teams).toEqual(['a1 b1 r1']);
});

test('a released node gets no place until it has dropped its data', () => {
  const estate = new Estate({ shards: 1 }, 'a1 b1').declare({ replicas: 0 }).settle().declare({ replicas: 1 });
  const report = estate.reportOf(estate.group.nodes[1]);
  const [{ version }] = estate.group.released;
  const planWith = (fields: object) => {
    estate.reportOf = () => ({ ...report, ...fields });
    return reconcile(estate.group, estate)?.why;
  };
  const position = { epoch: 1, writer: 'a1', offset: 1 };
  expect([{ groupVersion: version - 1 }, { position }, { keys: 1 }].map(planWith)).toEqual(Array(3).fill(undefined));
  expect(planWith({ groupVersion: version })).toBe('shard 0 takes b:1');
});

test('a shard whose nodes are all gone keeps its slots and its nodes', () => {
  const estate = new Estate({ shards: 3, abandonAfterMs: 0, durability: 'async' }, THREE).add('d1 d2');
  const [{ nodes, slots }] = estate.group.shards;
  expect(estate.kill(nodes.join(' ')).settle().group.shards[0]).toMatchObject({ nodes, slots, master: null });
});

test("an abandoned shard's slots go to the live ones, its nodes keep their data, and the group regrows", () => {
  const estate = new Estate({ shards: 4, replicas: 0 }, 'a1 b1 c1 d1').kill('a1 b1').settle();
  abandon(estate, 0).revive('a1');
  const [abandoned] = estate.group.shards;
  expect(new ShardPlanner(abandoned, 0).plan(estate.group, abandoned, estate, 60_000)).toBeUndefined();
  expect([estate.settle().masters, estate.slotCounts]).toEqual([
    [null, 'c1', 'd1'],
    [4096, 6144, 6144],
  ]);
  expect(estate.revive('b1').settle().shortfalls).toEqual([needed(1), expect.stringMatching(/^a:1 is not used/)]);
  expect(estate.add('e1').settle().slotCounts).toEqual(Array(4).fill(4096));
});

test("an abandoned shard's slots do not wait for a shard that goes down before it has them", () => {
  const estate = new Estate({ shards: 3, replicas: 0 }, 'a1 b1 c1').kill('a1').settle();
  expect(abandon(estate, 0).kill('b1').settle().slotCounts).toEqual([5462, 10922]);
});

test('abandoning the shard that was to stay brings back one that was retiring', () => {
  const estate = new Estate({ shards: 2, replicas: 0 }, 'a1 b1').declare({ shards: 1 }).kill('a1').settle();
  expect(abandon(estate, 0).settle().teams).toEqual(['b1']);
});

test('a shard is not abandoned while it has a live node, nor with nobody to take its slots', () => {
  const estate = new Estate({ shards: 2 }, 'a1 a2 b1 b2');
  const obstacle = () => obstacleToAbandoning(estate.group, estate.group.shards[0], estate);
  expect(obstacle()).toMatch(/has a master/);
  estate.kill('b2').settle().kill('a1').settle();
  expect(obstacle()).toBeUndefined();
  estate.revive('b2');
  expect(obstacle()).toMatch(/b:2 of the shard is running/);
  estate.kill('a2 b1 b2').settle();
  expect(obstacle()).toMatch(/No other shard/);
});

test('a cache abandons a shard by itself after abandonAfterMs, but never its last', () => {
  const estate = new Estate({ shards: 2, durability: 'async', abandonAfterMs: 1000 }, 'a1 a2 b1 b2');
  expect(estate.kill('a1', 1000).kill('b2', 999).settle().slotCounts).toEqual([8192, 8192]);
  estate.kill('b2', 1000);
  expect(reconcile({ ...estate.group, spec: { ...estate.spec, durability: 'sync' } }, estate)).toBeUndefined();
  const busy = Object.assign(Object.create(estate), {
    healthOf: ({ id }: Member) => (estate.down.has(id) ? 'busy' : 'up'),
  });
  expect(reconcile(estate.group, busy)).toBeUndefined();
  expect(estate.settle().slotCounts).toEqual([16384]);
  expect(estate.kill('a2 b1').settle().group.shards).toMatchObject([{ fate: 'kept' }]);
});

test("a pause holds everything but the end of an operator's abandoning", () => {
  const estate = new Estate({ shards: 3 }, THREE).set({ isPaused: true }).add('d1 d2 d3');
  const [lost, ...others] = estate.teams;
  abandon(estate.kill(lost).settle(), 0).drain('b1').declare({ replicas: 0 });
  expect(estate.settle().teams).toEqual(others);
  expect(estate.set({ isPaused: false }).settle().teams).toHaveLength(3);
});

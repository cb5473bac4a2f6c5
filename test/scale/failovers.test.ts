// Many shards, in one group or in many, fail over together.
import { expect, test, vi } from 'vitest';
import { Fleet } from '../../bench/fleet.ts';
import { FIRST_REPORT } from '../../bench/stand-in.ts';
import { Supervisor } from '../../control-plane/supervisor.ts';
import { EMPTY_TOPOLOGY } from '../../control-plane/topology/changes.ts';
import { findGroup, type Group, type NodeRecord, shardOf } from '../../protocol/topology.ts';
import { testLab } from '../harness/test-lab.ts';
import { healthyGroup } from './groups.ts';

function supervise(groupCount: number, shardsPerGroup: number) {
  const groups = Array.from({ length: groupCount }, (_, index) => healthyGroup(`g${index}`, shardsPerGroup));
  const supervisor = new Supervisor('run', 0);
  supervisor.topology = { ...EMPTY_TOPOLOGY, version: 1, groups };
  const nodes = groups.flatMap((group) => group.nodes);
  const report = (node: NodeRecord, now: number) => {
    const group = findGroup(supervisor.topology, node.group) as Group;
    const view = { groupVersion: group.version, shardVersion: shardOf(group, node.id)?.version ?? 0 };
    supervisor.observer.heard(
      node,
      { ...FIRST_REPORT, ...view, position: { epoch: 1, writer: '', offset: 1 } },
      0,
      now,
    );
  };
  const kill = (node: NodeRecord) => {
    supervisor.observer.unlinked(node);
    supervisor.observer.foundGone(node);
  };
  const step = (now: number) => supervisor.step({ isLeading: true, voterCount: 1 }, now).proposals;
  for (const node of nodes) {
    supervisor.observer.linked(node, 0);
    report(node, 0);
  }
  expect(step(0)).toEqual([]);
  return { supervisor, nodes, report, kill, step };
}

const LAYOUTS = [
  [4, 250],
  [1000, 1],
];

test.each(LAYOUTS)('500 failovers take two batches of proposals, in %i groups of %i shards', (...layout) => {
  const { supervisor, nodes, report, kill, step } = supervise(layout[0], layout[1]);
  const commit = (now: number) => step(now).filter((change) => supervisor.apply(change)).length;
  const heirs = nodes.filter((_, index) => index % 4 === 1);
  nodes.filter((_, index) => index % 4 === 0).forEach(kill);
  expect(commit(1)).toBe(500);
  for (const heir of heirs) report(heir, 2);
  expect(commit(2)).toBe(500);
  const masters = supervisor.topology.groups.flatMap(({ shards }) => shards.map(({ master }) => master));
  expect(masters.filter((_, index) => index % 2 === 0)).toEqual(heirs.map(({ id }) => id));
});

test.each(LAYOUTS)('one failure makes work for its own shard alone, in %i groups of %i shards', (...layout) => {
  const { supervisor, nodes, kill, step } = supervise(layout[0], layout[1]);
  const asked = vi.spyOn(supervisor, 'reportOf');
  kill(nodes[0]);
  expect(step(1)).toMatchObject([{ type: 'shard', shard: { id: 0, master: null } }]);
  expect(new Set(asked.mock.calls.map(([{ id }]) => id)).size).toBeLessThanOrEqual(2);
});

test('a proposal that was lost is made again, however long the review of all groups takes', () => {
  const { nodes, kill, step } = supervise(1000, 1);
  kill(nodes[1600]);
  expect([1, 200, 251].map((now) => step(now).length)).toEqual([1, 0, 1]);
});

test('a leader that hears no node gets the answers to a fence, though only some reports can be relayed', () => {
  const { supervisor: follower, nodes, report, kill } = supervise(1, 250);
  const leader = new Supervisor('leader', 0);
  leader.topology = follower.topology;
  const [master, heir] = nodes.slice(-2);
  kill(master);
  leader.step({ isLeading: true, voterCount: 3 }, 0);
  leader.observer.foundGone(master);
  for (let now = 10; now < 480; now += 10) {
    report(heir, now);
    for (const [one, other] of [
      [leader, follower],
      [follower, leader],
    ]) {
      const { opinion, proposals } = one.step({ isLeading: one === leader, voterCount: 3 }, now);
      if (opinion) other.tally.hear('other', opinion, now);
      for (const change of proposals) for (const each of [one, other]) each.apply(change);
    }
  }
  expect(leader.topology.groups[0].shards[249].master).toBe(heir.id);
});

test('a real quorum carries 60 groups, and fails over just the 30 whose masters are killed together', async () => {
  const fleet = await Fleet.start(testLab(), 60, 1, 30_000);
  await fleet.killMasters();
  const { groups } = await fleet.deployment.topology(await fleet.deployment.leader());
  const failedOver = groups.filter(({ shards: [{ epoch, master }] }) => epoch > 1 && master?.health === 'up');
  expect(failedOver.map(({ name }) => name).sort()).toEqual(
    Array.from({ length: 30 }, (_, half) => `g${2 * half}`).sort(),
  );
});

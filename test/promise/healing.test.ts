// Replacing, lending, draining and spreading the nodes of a group's shards.
import { expect, test } from 'vitest';
import { candidatesOf } from '../../control-plane/failover/election.ts';
import { successorsOf } from '../../control-plane/failover/shard-planner.ts';
import { SETTLED_MS } from '../../control-plane/placement/masters.ts';
import { reconcile } from '../../control-plane/placement/reconciler.ts';
import { risksOf } from '../../control-plane/placement/risks.ts';
import { withMaster } from '../../control-plane/topology/shard-steps.ts';
import { Estate } from './estate.ts';

const THREE_ZONES = 'Xa1 Xa2 Yb1 Yb2 Zc1 Zc2';

function switchOver(estate: Estate, ...masters: string[]) {
  for (const shard of estate.group.shards) {
    const master = masters.find((id) => shard.nodes.includes(id));
    if (master) estate.put(withMaster(shard, master, shard.inSync));
  }
  return estate;
}

test('a replica is replaced once it has been gone for replaceAfterMs, by the best placed spare', () => {
  const estate = new Estate({ shards: 1, replaceAfterMs: 1000 }, 'Xa1 Yb1').add('Xa2 Xc1 Zd1');
  expect(estate.kill('Yb1', 999).settle().teams).toEqual(['Xa1 Yb1']);
  estate.lagging.add('Zd1');
  expect(estate.kill('Yb1', 1000).settle().teams).toEqual(['Xa1 Yb1 Zd1']);
  estate.lagging.clear();
  expect(estate.settle().teams).toEqual(['Xa1 Zd1']);
  expect(estate.group.released).toMatchObject([{ id: 'Yb1' }]);
});

test('with no replacement a replica keeps its place, and the group says what it needs', () => {
  const estate = new Estate({ shards: 1 }, 'a1 b1').kill('b1').settle();
  expect([estate.teams, estate.shortfalls]).toEqual([['a1 b1'], [expect.stringMatching(/^1 more empty node/)]]);
  expect(estate.revive('b1').settle().shortfalls).toEqual([]);
});

test('many shards are healed by one change, and the one with fewest copies first', () => {
  const estate = new Estate({ shards: 3, replicas: 2 }, 'a1 a2 a3 b1 b2 b3 c1 c2 c3');
  const [, second, third] = estate.group.shards.map(({ nodes }) => nodes);
  estate.set({ isPaused: true }).kill([second[1], third[1], third[2]].join(' ')).settle();
  const { why } = reconcile(estate.set({ isPaused: false }).add('d1 e1 f1').group, estate) ?? {};
  expect(why).toBe('shard 2 takes d:1; shard 1 takes e:1; shard 2 takes f:1');
});

test('a shard with more than it needs gives a node to one that lacks it', () => {
  const estate = new Estate({ shards: 2, replicas: 2 }, 'a1 a2 b1 b2 c1 c2');
  const replicas = estate.group.shards[0].nodes.slice(1).join(' ');
  estate.kill(replicas, 0).settle().kill(replicas).declare({ replicas: 1 });
  expect(estate.shortfalls).toEqual(['Spare nodes are being given their places.']);
  expect(estate.settle().group.shards.map(({ inSync }) => inSync.length)).toEqual([2, 2]);
});

test('a shard left with no replica borrows one, only from a shard that stays safe, and only one', () => {
  const estate = new Estate({ shards: 3, replicas: 2 }, 'a1 a2 a3 b1 b2 b3 c1 c2 c3');
  const copies = () => estate.settle().group.shards.map(({ inSync }) => inSync.length);
  const killReplicas = (index: number) => estate.kill(estate.group.shards[index].nodes.slice(1).join(' '));
  killReplicas(0);
  expect(copies()).toEqual([2, 2, 3]);
  killReplicas(0);
  expect(copies()).toEqual([2, 2, 2]);
  killReplicas(0);
  expect(copies()).toEqual([1, 2, 2]);
});

test('a lender does not give up its only copy on another host', () => {
  const estate = new Estate({ shards: 2, replicas: 2 }, 'a1 a2 a3 a4 b1 b2');
  const [, borrower] = estate.group.shards;
  estate.kill(borrower.nodes.slice(1).join(' ')).settle();
  expect(estate.group.shards[0].nodes.map((id) => id[0]).toSorted()).toEqual(['a', 'b']);
});

test('a node that is leaving stays if another fails meanwhile', () => {
  const estate = new Estate({ shards: 1, replicas: 2 }, 'a1 b1 c1').declare({ replicas: 1 });
  estate.until(() => estate.group.shards[0].leaving.includes('c1')).kill('b1', 0);
  expect(estate.settle().teams).toEqual(['a1 c1']);
  expect(estate.story).toContainEqual(expect.stringContaining('keeps c:1 after all'));
});

test('a drained replica leaves only when its replacement is in sync', () => {
  const estate = new Estate({ shards: 1 }, 'a1 b1').drain('b1 b2').add('b2').settle();
  expect(estate.shortfalls).toEqual([
    expect.stringMatching(/^1 more empty node/),
    'b:1 is drained once shard 0 has a node in its place.',
  ]);
  estate.lagging.add('c1');
  expect(estate.add('c1').settle().group.shards[0]).toMatchObject({ nodes: ['a1', 'b1', 'c1'], leaving: [] });
  estate.lagging.clear();
  expect([estate.settle().teams, estate.shortfalls]).toEqual([['a1 c1'], []]);
});

test('a drained master switches over at once, and with no replica as soon as it has a successor', () => {
  expect(new Estate({ shards: 1 }, 'a1 b1').drain('a1').settle().teams).toEqual(['b1 a1']);
  const estate = new Estate({ shards: 1, replicas: 0 }, 'a1 b1').drain('a1').settle();
  expect(estate.story.slice(1)).toEqual([
    'shard 0 takes b:1',
    'shard 0 switches over to b:1, as its master is drained',
    'shard 0 stops counting on a:1, which is drained',
    'shard 0 releases a:1',
  ]);
});

test('a switchover that has just failed is not tried again at once', () => {
  const estate = new Estate({ shards: 1 }, 'a1 b1').drain('a1');
  estate.settledMs = 0;
  expect(estate.settle().masters).toEqual(['a1']);
});

test('among equals, an election prefers a node that is not drained', () => {
  const estate = new Estate({ shards: 1, replicas: 2 }, 'a1 b1 c1').kill('a1').drain('b1');
  expect(candidatesOf(estate.group, estate.group.shards[0], estate).map(({ node }) => node.id)).toEqual(['c1', 'b1']);
});

test('a planned switchover prefers a node that is not drained, even if that is behind', () => {
  const estate = new Estate({ shards: 1, replicas: 2 }, 'a1 b1 c1').drain('b1');
  const reportOf = estate.reportOf.bind(estate);
  estate.reportOf = (node) => ({ ...reportOf(node), ...(node.id === 'c1' && { position: null }) });
  expect(successorsOf(estate.group, estate.group.shards[0], estate).map(({ id }) => id)).toEqual(['c1', 'b1']);
});

test('a new group spreads its masters and each shard over the zones', () => {
  const estate = new Estate({ shards: 3 }, 'Xa1 Xb1 Yc1 Yd1 Ze1 Zf1');
  expect([estate.story.length, estate.masters, risksOf(estate.group)]).toEqual([1, ['Xa1', 'Yc1', 'Ze1'], []]);
});

test('a shard on one host or in one zone is reported, and mended when a better spare turns up', () => {
  const estate = new Estate({ shards: 2 }, 'Xa1 Xa2 Xa3 Xa4 Xa5');
  expect(risksOf(estate.group)).toEqual([expect.stringMatching(/^Losing host a would lose the data of shards 0, 1/)]);
  expect([estate.story.length, estate.shortfalls]).toEqual([1, []]);
  expect(risksOf(estate.add('Xb1').settle().group)).toEqual([
    expect.stringMatching(/^Losing zone X would lose the data of shard 0:/),
    expect.stringMatching(/^Losing host a would lose the data of shard 1:/),
  ]);
  expect(risksOf(estate.add('Yc1 Yc2').settle().group)).toEqual([]);
});

test('after a zone returns, and has been back for a while, its master does too', () => {
  const estate = new Estate({ shards: 3 }, THREE_ZONES);
  const { masters } = estate;
  estate.kill('Zc1 Zc2').settle().revive('Zc1 Zc2').settledMs = SETTLED_MS - 1;
  expect(estate.settle().masters).not.toContainEqual(expect.stringMatching(/^Z/));
  estate.settledMs = SETTLED_MS;
  expect([estate.settle().masters, estate.story.length]).toEqual([masters, 2]);
});

test('masters are evened out through a host that has its share, where no single switchover helps', () => {
  const estate = new Estate({ shards: 3, replicas: 0 }, 'a1 a2 b1').declare({ replicas: 1 });
  estate.settledMs = 0;
  for (const name of ['b2', 'c1', 'b3']) estate.add(name).settle();
  expect(estate.teams).toEqual(['a1 b2', 'b1 c1', 'a2 b3']);
  estate.settledMs = SETTLED_MS;
  expect(estate.settle().masters).toEqual(['b2', 'c1', 'a2']);
});

test('masters stay where they were put if the spread is as good, and on a single host', () => {
  const twoHosts = new Estate({ shards: 3 }, 'a1 a2 a3 b1 b2 b3');
  const oneHost = new Estate({ shards: 3 }, 'a1 a2 a3 a4 a5 a6');
  for (const estate of [twoHosts, oneHost]) {
    switchOver(estate, estate.group.shards[0].nodes[1]);
    expect(reconcile(estate.group, estate)).toBeUndefined();
  }
});

test('the spread never makes a node master that has a worse priority', () => {
  const estate = new Estate({ shards: 2 }, 'a1 a2').add('b1 b2', { priority: 200 }).settle();
  expect(switchOver(estate, 'a1', 'a2').settle().masters).toEqual(['a1', 'a2']);
});

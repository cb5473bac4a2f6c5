// Common layouts with few spares or none, which must still end with each shard on more than one host.
import { expect, test } from 'vitest';
import { risksOf } from '../../control-plane/placement/risks.ts';
import { seededRandom } from '../raft/cluster.ts';
import { Estate } from './estate.ts';

const THREE = 'a1 a2 b1 b2 c1 c2';

test.each([
  ['a host with two nodes', 1, THREE, 4, 'd1 d2'],
  ['a host with four nodes', 1, THREE, 5, 'd1 d2 d3 d4'],
  ['a host with three nodes', 2, `${THREE} a3 b3 c3`, 4, 'd1 d2 d3'],
  ['two hosts in one zone', 1, 'Xa1 Xb1 Yc1 Yd1 Ze1 Zf1', 4, 'Xg1 Xh1'],
])('growing by %s spreads every shard, and none is ever at risk', (_, replicas, first, shards, added) => {
  const estate = new Estate({ shards: 3, replicas }, first).declare({ shards }).add(added);
  estate.until(() => {
    expect(estate.shortfalls.join()).not.toContain('more empty');
    // The estate's moves do not wait for a new shard's replicas.
    expect(risksOf({ ...estate.group, shards: estate.group.shards.slice(0, 3) })).toEqual([]);
  });
  const hostCounts = estate.group.shards.map(({ nodes }) => new Set(nodes.map((id) => id.slice(0, -1))).size);
  expect([hostCounts, risksOf(estate.group)]).toEqual([Array(shards).fill(1 + replicas), []]);
});

test('a trade is undone if the spare fails, and none is made with a spare that lacks the memory', () => {
  const estate = new Estate({ shards: 3 }, THREE).declare({ shards: 4 }).add('d1 d2');
  const { teams } = estate;
  estate.lagging.add('d2');
  expect(estate.settle().teams).toContainEqual(expect.stringContaining('d2'));
  expect(estate.kill('d2', 0).settle().teams).toEqual(teams);
  const reportOf = estate.reportOf.bind(estate);
  estate.reportOf = (node) => reportOf(node) && { ...reportOf(node), usedBytes: 2, roomBytes: 1 };
  expect(estate.add('d3').settle().teams).toEqual([...teams, 'd1 d3']);
});

test('a spare on the crowded host itself is enough to mend a shard', () => {
  const crowded = new Estate({ shards: 2, replicas: 0 }, 'a1 b1').declare({ replicas: 1 });
  expect(crowded.add('c1').settle().add('b2').settle().teams).toEqual(['a1 c1', 'b1 b2']);
  expect(risksOf(crowded.add('b3').settle().group)).toEqual([]);
});

test('a shard on three hosts gives one up for a shard that would be on one', () => {
  const estate = new Estate({ shards: 1, replicas: 2 }, 'a1 b1 c1').declare({ shards: 2 }).add('a2 a3 a4');
  expect([estate.settle().teams.length, risksOf(estate.group)]).toEqual([2, []]);
});

test('a further replica for each shard, from one more node on each host, is on another host than its master', () => {
  const estate = new Estate({ shards: 3, replicas: 0 }, THREE).declare({ replicas: 1 });
  expect(risksOf(estate.settle().group)).toEqual([]);
});

test('a spare goes to the shard that it spreads, among those that need it as much', () => {
  const estate = new Estate({ shards: 2, replicas: 0 }, 'a1 b1').declare({ replicas: 1 });
  expect(estate.add('a2').settle().add('b2').settle().teams).toEqual(['a1 b2', 'b1 a2']);
});

test('trades come to an end, whatever the layout', () => {
  for (let seed = 1; seed <= 100; seed++) {
    const random = seededRandom(seed);
    const below = (count: number) => Math.floor(random() * count);
    const hosts = seed % 2 ? ['a', 'b', 'c', 'd'] : ['Xa', 'Xb', 'Yc', 'Yd', 'Ze'];
    let port = 0;
    const names = (count: number, hostCount: number) =>
      Array.from({ length: count }, () => `${hosts[below(hostCount)]}${++port}`).join(' ');
    const [shards, more, replicas] = [1 + below(4), 1 + below(3), 1 + below(3)];
    const estate = new Estate({ shards, replicas }, names(shards * (1 + replicas), hosts.length));
    estate.declare({ shards: shards + more }).add(names(more * (1 + replicas) + below(3), 1 + below(3)));
    expect([estate.settle(below).teams.length, estate.shortfalls], `seed ${seed}`).toEqual([shards + more, []]);
  }
});

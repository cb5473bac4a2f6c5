// Random layouts, declarations and failures, each begun while the last is half dealt with. The estate checks every change.
import { expect, test } from 'vitest';
import { abandonment, obstacleToAbandoning } from '../../control-plane/placement/abandon.ts';
import { reconcile } from '../../control-plane/placement/reconciler.ts';
import { DEFAULT_SETTINGS } from '../../control-plane/raft/settings.ts';
import { withInSync } from '../../control-plane/topology/shard-steps.ts';
import type { NodeReport } from '../../protocol/link.ts';
import { MAX_REPLICAS, MAX_SHARDS } from '../../protocol/rest.ts';
import { nodesOf } from '../../protocol/topology.ts';
import { seededRandom } from '../raft/cluster.ts';
import { Estate } from './estate.ts';

function disturbed(seed: number) {
  const random = seededRandom(seed);
  const below = (count: number) => Math.floor(random() * count);
  const pick = <Item>(items: readonly Item[]) => items[below(items.length)];
  const hosts = pick([['a'], ['a', 'b'], ['a', 'b', 'c', 'd'], ['Xa', 'Xb', 'Yc', 'Yd', 'Ze']]);
  let port = 0;
  const names = (count: number) => Array.from({ length: count }, () => `${pick(hosts)}${++port}`).join(' ');
  const [shards, replicas] = [1 + below(4), below(3)];
  const estate = new Estate({ shards, replicas }, names(shards * (1 + replicas) + below(3)));
  estate.slotsPerMove = 3000;
  const anyNode = () => pick(estate.group.nodes).id;
  const events = [
    () => estate.declare({ shards: 1 + below(5) }),
    () => estate.declare({ replicas: below(4) }),
    () => estate.declare({ remoteReplicas: below(2) }),
    () => estate.add(names(1 + below(3)), { remote: below(5) === 0, priority: pick([100, 100, 200]) }),
    () => estate.kill(anyNode(), pick([0, Number.POSITIVE_INFINITY])),
    () => estate.revive(anyNode()),
    () => estate.drain(`${anyNode()} ${anyNode()}`),
    () => {
      const lost = estate.group.shards.find((shard) => !obstacleToAbandoning(estate.group, shard, estate));
      if (lost) estate.apply(abandonment(estate.group, [lost], 'abandoned'));
    },
  ];
  for (let round = 0; round < 25; round++) {
    pick(events)();
    // Now and then it must come to rest as it is, with nodes down and missing.
    if (below(8) === 0) estate.settle(below);
    for (let steps = below(8); steps > 0; steps--) estate.step(below);
  }
  return { estate, below, names };
}

test('from any state, the nodes that the group asks for bring it to its declaration', () => {
  for (let seed = 1; seed <= 100; seed++) {
    const { estate, below, names } = disturbed(seed);
    for (const { inSync, master } of estate.settle(below).group.shards) if (!master) estate.revive(inSync[0].id);
    for (const id of estate.down.keys()) estate.kill(id);
    const asked = estate.settle(below).shortfalls.join('\n');
    const [local, remote] = [/^(\d+) more .* main\.$/m, /^(\d+) more .* --remote/m].map((need) =>
      Number(asked.match(need)?.[1] ?? 0),
    );
    const { group, spec, slotCounts, shortfalls } = estate
      .add(names(local))
      .add(names(remote), { remote: true })
      .settle(below);
    const story = `seed ${seed}\n${estate.story.slice(-20).join('\n')}\n${estate.teams.join('\n')}`;
    expect([group.reassignment, shortfalls, slotCounts.length], story).toEqual([null, [], spec.shards]);
    if (!estate.story.some((why) => why.startsWith('abandoned')))
      expect(Math.max(...slotCounts) - Math.min(...slotCounts), story).toBeLessThanOrEqual(1);
    for (const shard of group.shards) {
      const counts = [shard.inSync.length, shard.nodes.length];
      expect(counts, story).toEqual([1 + spec.replicas, 1 + spec.replicas + spec.remoteReplicas]);
      const unfit = nodesOf(group, shard).filter(({ id }) => estate.down.has(id) || group.draining.includes(id));
      expect([shard.fate, shard.leaving, unfit], story).toEqual(['kept', [], []]);
    }
  }
});

test('the largest group costs a few questions for each node at rest, and shrinks by changes that fit in Raft', () => {
  const count = MAX_SHARDS * (1 + MAX_REPLICAS);
  const estate = new Estate({ shards: MAX_SHARDS, replicas: MAX_REPLICAS }, '');
  const idOf = (index: number) => `${'abcdefghijklm'[index % 13]}${`${index}`.padStart(39, '0')}`;
  estate.add(Array.from({ length: count }, (_, index) => idOf(index)).join(' ')).step();
  const shards = estate.group.shards.map((shard) =>
    withInSync(
      shard,
      shard.nodes.map((id) => ({ id, incarnation: id })),
    ),
  );
  let questions = 0;
  const report = { logError: null } as NodeReport;
  estate.set({ shards }).reportOf = () => {
    questions++;
    return report;
  };
  expect(reconcile(estate.group, estate)).toBeUndefined();
  expect(questions).toBeLessThan(5 * count);
  const change = reconcile(estate.declare({ shards: 1, replicas: 0 }).group, estate);
  expect(change).toMatchObject({ shards: { length: MAX_SHARDS }, why: expect.stringMatching(/more such steps$/) });
  expect(JSON.stringify({ change }).length).toBeLessThan(DEFAULT_SETTINGS.commandLength / 2);
});

// All the rules together, under seeded faults: the history stays linearizable, and the shard recovers afterwards.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { successorsOf } from '../../control-plane/failover/shard-planner.ts';
import type { ModelNode } from './model-node.ts';
import { healthyShard, type World } from './world.ts';

const RUNS = Number(process.env.PROMISE_RUNS ?? 150);

const faults: Record<string, (world: World, node: ModelNode, other: ModelNode) => void> = {
  kill: (_, node) => node.state === 'dead' || node.kill(),
  restart(world, node) {
    faults.kill(world, node, node);
    node.start();
  },
  freeze(_, node) {
    if (node.state === 'running') node.state = 'frozen';
  },
  revive(_, node) {
    if (node.state === 'dead') node.start();
    node.state = 'running';
  },
  cutPeer: ({ network }, node, other) => network.cut(node, other),
  cutOneWay: ({ network }, node, other) => network.cutOneWay(node, other),
  cutSentinels: ({ network, sentinels }, node) => network.cut(node, ...sentinels),
  deafen: ({ network, sentinels }, node) => sentinels.map((sentinel) => network.cutOneWay(sentinel, node)),
  heal: ({ network }) => network.heal(),
  toggleCommits(world) {
    world.commitsAreHeld = !world.commitsAreHeld;
  },
  switchOver(world) {
    const { group, shard, leader } = world;
    if (shard.master && !shard.switchoverTo && successorsOf(group, shard, leader).length > 0) world.switchOver();
  },
};

const step = fc.record({
  fault: fc.constantFrom(...Object.keys(faults), 'revive', 'heal'),
  node: fc.nat(2),
  other: fc.nat(2),
  pauseMs: fc.constantFrom(0, 1, 2, 3, 5, 10, 30, 60, 110, 250),
});

test('no acknowledged write is lost and no read is stale', { timeout: 60_000 + 200 * RUNS }, () => {
  const scenario = (replicas: number, steps: (typeof step extends fc.Arbitrary<infer Step> ? Step : never)[]) => {
    const { world } = healthyShard({ replicas, minInSync: 1, downAfterMs: 100 });
    const { nodes } = world;
    for (const { fault, node, other, pauseMs } of steps) {
      faults[fault](world, nodes[node % nodes.length], nodes[other % nodes.length]);
      for (let left = pauseMs; left > 0; left--) {
        for (const each of nodes.filter(({ isMaster }) => isMaster)) {
          if (world.now % 7 === 0) each.write(`${each.name} at ${world.now}`);
          if (world.now % 3 === 0) each.read();
        }
        world.run(1);
      }
    }
    world.network.heal();
    world.commitsAreHeld = false;
    for (const node of nodes) faults.revive(world, node, node);
    world.run(300);
    world.runUntilHealthy();
    expect(world.settle((world.master as ModelNode).write('last'))).toBe('ok');
    for (const node of nodes) expect(node.values).toEqual(world.master?.values);
    world.expectLinearizable();
  };
  const steps = fc.array(step, { minLength: 10, maxLength: 40, size: 'max' });
  fc.assert(fc.property(fc.constantFrom(1, 2), steps, scenario), {
    seed: 20_270_102,
    numRuns: RUNS,
    endOnFailure: true,
  });
});

// How a master lets a replica go that is told to leave, with the shipping state machines on both sides.
import { expect, test } from 'vitest';
import { planDeclaration } from '../../control-plane/actions/declaration.ts';
import type { Change } from '../../control-plane/topology/changes.ts';
import { withLeaving, withNodes } from '../../control-plane/topology/shard-steps.ts';
import type { ModelNode } from './model-node.ts';
import { healthyShard, type World } from './world.ts';

function declare(world: World, replicas: number) {
  world.proposals.push(planDeclaration(world.leader.topology, 'main', { kind: 'replicated', replicas }) as Change);
}

/** With the group paused, so that the reconciler neither ends the departure nor calls it off. */
function tellToLeave(world: World, { record }: ModelNode) {
  const [shards, set] = [[withLeaving(world.shard, [record.id])], { isPaused: true }];
  world.proposals.push({
    type: 'place',
    group: 'main',
    groupVersion: world.group.version,
    shards,
    forget: [],
    set,
    why: '',
  });
}

test.each(['sync', 'async'] as const)('a %s master serves every write while a replica leaves', (durability) => {
  const { world, master, replica } = healthyShard({ replicas: 2, durability });
  declare(world, 1);
  for (let count = 0; count < 50; count++) {
    master.write(`${count}`);
    world.run(1);
  }
  world.run(20);
  expect(world.operations.filter(({ outcome }) => outcome !== 'ok')).toEqual([]);
  expect(world.shard.nodes).toEqual([master.record.id, replica.record.id]);
});

test('a leaving replica is waited for until its removal commits, and is not taken back', () => {
  const { world, master, replicas } = healthyShard({ replicas: 2 });
  tellToLeave(world, replicas[1]);
  world.run(1);
  world.commitsAreHeld = true;
  world.run(20);
  replicas[1].state = 'frozen';
  const write = master.write('a');
  world.run(50);
  expect(write.outcome).toBe('held');
  world.commitsAreHeld = false;
  world.run(20);
  expect(write.outcome).toBe('ok');
  replicas[1].state = 'running';
  world.run(2000);
  expect([world.inSync, replicas[1].values]).toEqual([[master, replicas[0]], ['a']]);
});

test('a master keeps a leaving replica if the other has failed', () => {
  const { world, master, replicas } = healthyShard({ replicas: 2 });
  replicas[0].kill();
  tellToLeave(world, replicas[1]);
  world.run(100);
  expect([world.inSync, world.settle(master.write('a'))]).toEqual([[master, replicas[1]], 'ok']);
});

test('a replica that is traded stays in sync until the spare is', () => {
  const { world, master, replica } = healthyShard();
  world.settle(master.write('a'));
  const spare = world.addNode();
  world.runUntil(() => world.group.nodes.length === 3);
  spare.state = 'frozen';
  const { group, shard } = world;
  const shards = [withLeaving(withNodes(shard, [...shard.nodes, spare.record.id]), [replica.record.id])];
  world.proposals.push({ type: 'place', group: 'main', groupVersion: group.version, shards, forget: [], why: '' });
  world.run(100);
  expect([world.inSync, world.shard.leaving]).toEqual([[master, replica], [replica.record.id]]);
  spare.state = 'running';
  world.runUntil(() => world.shard.nodes.length === 2);
  expect([world.inSync, spare.values]).toEqual([[master, spare], ['a']]);
});

test('the last replica leaves only once the master has everything on its disk', () => {
  const { world, master, replica } = healthyShard();
  master.onDisk = false;
  declare(world, 0);
  world.run(100);
  expect(world.inSync).toEqual([master, replica]);
  master.onDisk = true;
  world.runUntil(() => world.shard.nodes.length === 1);
});

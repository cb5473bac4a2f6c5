// Replicas that are remote or that flap, members that are left alone, and what a cache elects.
import { expect, test } from 'vitest';
import { planDeclaration } from '../../control-plane/actions/declaration.ts';
import { planDataLoss, planSwitchover } from '../../control-plane/actions/shards.ts';
import { RESTART_GRACE_MS } from '../../control-plane/failover/election.ts';
import type { Change } from '../../control-plane/topology/changes.ts';
import { healthyShard } from './world.ts';

function withRemote() {
  const shard = healthyShard({ replicas: 0 });
  const { world } = shard;
  world.proposals.push(
    planDeclaration(world.leader.topology, 'main', { kind: 'replicated', remoteReplicas: 1 }) as Change,
  );
  world.run(5);
  expect(world.view.waitingFor).toEqual([
    expect.stringContaining('1 more empty node is needed, started with --group main --remote yes'),
  ]);
  const remote = world.addNode({ remote: true });
  world.runUntilHealthy();
  return { ...shard, remote };
}

test('a remote replica follows, and is never waited for', () => {
  const { world, master, remote } = withRemote();
  world.settle(master.write('a'));
  world.run(1000);
  expect([remote.values, world.inSync]).toEqual([['a'], [master]]);
  remote.state = 'frozen';
  expect(master.write('b').outcome).toBe('ok');
});

test('a remote replica is promoted only by accepting the loss', () => {
  const { world, master, remote } = withRemote();
  expect(() => planSwitchover(world.group, world.shard, remote.record.id, world.leader)).toThrow('no live replica');
  master.kill();
  world.run(2 * RESTART_GRACE_MS);
  expect(world.view.status).toBe('down');
  world.proposals.push(planDataLoss(world.group, world.shard, undefined, world.leader));
  world.runUntil(() => remote.isMaster);
  expect(world.settle(remote.write('a'))).toBe('ok');

  remote.kill();
  remote.start();
  master.start();
  world.runUntil(() => remote.isMaster && world.inSync.length === 2);
  world.switchOver();
  world.runUntil(() => master.isMaster && world.inSync.length === 1);
  world.runUntilHealthy();
  expect([master.values, world.inSync]).toEqual([['a'], [master]]);
});

test('a remote replica that is ahead of a restarted master is neither elected nor wiped by an empty one', () => {
  const { world, master, remote } = withRemote();
  world.settle(master.write('a'));
  world.run(10);
  master.losePower(0);
  master.start();
  world.run(2 * RESTART_GRACE_MS);
  expect([world.master, remote.values]).toEqual([undefined, ['a']]);
  expect(world.view.waitingFor).toEqual([expect.stringContaining('accept-data-loss')]);
});

test('a replica that keeps dropping out rests for longer each time, and is forgiven after a steady stay', () => {
  const { world, master, replica } = healthyShard();
  const secondsOut = () => {
    replica.state = 'frozen';
    world.runUntil(() => world.inSync.length === 1);
    replica.state = 'running';
    return Math.round(world.runUntil(() => world.inSync.length === 2) / 1000);
  };
  expect([1, 2, 3, 4].map(secondsOut)).toEqual([0, 1, 2, 4]);
  replica.state = 'frozen';
  world.runUntil(() => world.inSync.length === 1);
  replica.state = 'running';
  world.run(1000);
  expect(world.view.waitingFor).toEqual([expect.stringContaining('keeps dropping out')]);
  expect(world.settle(master.write('a'))).toBe('ok');
  world.runUntilHealthy();
  world.run(5000);
  expect(secondsOut()).toBe(0);
});

test('a replica that writes cannot do without is never kept resting', () => {
  const { world, replica } = healthyShard({ minInSync: 2 });
  for (let count = 0; count < 5; count++) {
    replica.state = 'frozen';
    world.runUntil(() => world.inSync.length === 1);
    replica.state = 'running';
    expect(world.runUntil(() => world.inSync.length === 2)).toBeLessThan(500);
  }
});

test.each(['master', 'replica'] as const)('the %s is not left alone in sync before its log is on disk', (role) => {
  const shard = healthyShard();
  const { world, [role]: survivor } = shard;
  survivor.onDisk = false;
  world.run(5);
  shard[role === 'master' ? 'replica' : 'master'].kill();
  world.run(1000);
  expect(world.shard.inSync).toHaveLength(2);
  survivor.onDisk = true;
  world.runUntil(() => world.shard.inSync.length === 1);
  expect(world.master).toBe(survivor);
});

test('a cache elects a replica that is out of sync, but only once its master cannot be serving', () => {
  const { world, network, sentinels, master, replica } = healthyShard({ durability: 'async' });
  network.cut(master, replica);
  world.runUntil(() => world.inSync.length === 1);
  master.state = 'frozen';
  world.run(2 * RESTART_GRACE_MS);
  expect(world.master).toBeUndefined();
  master.kill();
  network.cut(master, ...sentinels.slice(2));
  expect(world.runUntil(() => replica.isMaster)).toBeLessThan(50);
});

test('an empty master does not wait for a remote replica that is empty too', () => {
  const { world, master, remote } = withRemote();
  for (const node of [master, remote]) node.losePower(0);
  for (const node of [master, remote]) node.start();
  world.runUntilHealthy();
  expect(world.master).toBe(master);
});

test('a master whose links flap is replaced once, and then holds up writes ever more rarely', () => {
  const { world, network, sentinels, master, replica } = healthyShard();
  for (let count = 0; count < 20; count++) {
    network.cut(master, replica, ...sentinels);
    world.run(700);
    network.heal();
    world.run(300);
  }
  expect([world.master, world.shard.epoch]).toEqual([replica, 3]);
  expect(world.story.filter((line) => line.endsWith(`in sync: host:${replica.record.port}`))).toHaveLength(4);
});

// Rule 7: a restart proves nothing.
import { expect, test } from 'vitest';
import { planDataLoss } from '../../control-plane/actions/shards.ts';
import { RESTART_GRACE_MS } from '../../control-plane/failover/election.ts';
import { healthyShard } from './world.ts';

function withWrites(replicas = 1) {
  const shard = healthyShard({ replicas, minInSync: 1 });
  for (const value of ['a', 'b']) shard.world.settle(shard.master.write(value));
  return shard;
}

test('a restarted master serves nothing on the strength of a topology that names its last run', () => {
  const { world, master } = withWrites();
  world.commitsAreHeld = true;
  master.kill();
  master.start();
  world.run(1000);
  expect(master.member.group?.shards[0].master).toBe(master.record.id);
  expect([master.write('c').outcome, master.read().outcome]).toEqual(['refused', 'refused']);
});

test('a master that restarts at once with a shorter log is replaced, and refilled', () => {
  const { world, master, replica } = withWrites();
  master.losePower(0);
  master.start();
  world.runUntilHealthy();
  expect(world.master).toBe(replica);
  expect([master.values, replica.values]).toEqual([
    ['a', 'b'],
    ['a', 'b'],
  ]);
});

test('a restarted member waits for a slow one that did not restart', () => {
  const { world, master, replica } = withWrites();
  replica.state = 'frozen';
  master.losePower(2);
  master.start();
  world.run(3 * RESTART_GRACE_MS);
  expect(world.view.status).toBe('down');
  replica.state = 'running';
  world.runUntilHealthy();
  expect(world.master?.values).toEqual(['a', 'b']);
});

test('when every member restarts, the shard waits for all and takes the furthest', () => {
  const { world, master, replicas } = withWrites(2);
  master.losePower(1);
  replicas[0].losePower(2);
  replicas[1].losePower(3);
  master.start();
  replicas[0].start();
  world.run(3 * RESTART_GRACE_MS);
  expect(world.view.waitingFor).toEqual([expect.stringMatching(/waits for host:3,.*accept-data-loss/)]);
  replicas[1].start();
  world.runUntilHealthy();
  expect(world.master).toBe(replicas[1]);
  expect(master.values).toEqual(['a', 'b']);
});

test('a member with a provably whole log is accepted alone, but only after the grace period', () => {
  const { world, master, replica } = withWrites();
  master.kill();
  replica.kill();
  replica.start();
  expect(world.runUntil(() => replica.isMaster)).toBeGreaterThanOrEqual(RESTART_GRACE_MS);
  expect(replica.values).toEqual(['a', 'b']);
});

test('an operator can accept the loss, and only then does the shard go on', () => {
  const { world, master, replica } = withWrites();
  expect(() => planDataLoss(world.group, world.shard, undefined, world.leader)).toThrow('has a master');
  master.kill();
  replica.losePower(2);
  replica.start();
  world.run(3 * RESTART_GRACE_MS);
  expect(world.view.status).toBe('down');
  world.proposals.push(planDataLoss(world.group, world.shard, undefined, world.leader));
  world.runUntil(() => replica.isMaster);
  expect(replica.values).toEqual(['a']);
});

test('a lone member that comes back empty does not wipe a replica that has data', () => {
  const { world, master, replica } = withWrites();
  replica.kill();
  world.runUntil(() => world.inSync.length === 1);
  world.run(10);
  master.losePower(0);
  master.start();
  world.run(3 * RESTART_GRACE_MS);
  expect(world.view.status).toBe('down');
  replica.start();
  world.runUntilHealthy();
  expect(master.values).toEqual(['a', 'b']);
});

// Dead, silent and busy verdicts, by a majority.
import { expect, test } from 'vitest';
import { Tally } from '../../control-plane/health/tally.ts';
import { healthyShard } from './world.ts';

test('a dead master is replaced with no timer', () => {
  const { world, master, replica } = healthyShard({ downAfterMs: 60_000 });
  master.kill();
  expect(world.runUntil(() => replica.isMaster)).toBeLessThan(10);
  expect(world.story.join()).toContain('is dead');
});

test('a closed link alone is no verdict', () => {
  const { world, sentinels, master } = healthyShard();
  for (const { supervisor } of sentinels) supervisor.observer.unlinked(master.record);
  world.run(300);
  expect(world.leader.healthOf(master.record)).toBe('up');
});

test("a new node at an unlinked master's address shows that the master is dead", () => {
  const { world, sentinels, master, replica } = healthyShard({ downAfterMs: 60_000 });
  master.state = 'frozen';
  for (const { supervisor } of sentinels) supervisor.observer.unlinked(master.record);
  world.addNode({ port: master.record.port });
  expect(world.runUntil(() => replica.isMaster)).toBeLessThan(10);
});

test.each([230, 500, 777])('a silent master is sealed on the deadline of %i ms, not on a later tick', (downAfterMs) => {
  const { world, master } = healthyShard({ downAfterMs });
  world.report(master, world.leader.reportOf(master.record) as never, 0);
  master.state = 'frozen';
  const tookMs = world.runUntil(() => world.shard.master === null);
  expect(tookMs - downAfterMs).toBeGreaterThanOrEqual(0);
  expect(tookMs - downAfterMs).toBeLessThan(5);
});

test('a long command is no failure until busyAfterMs', () => {
  const { world, master, replica } = healthyShard();
  master.stuckMs = 9999;
  world.run(2000);
  expect(world.master).toBe(master);
  master.stuckMs = 10_000;
  world.runUntil(() => replica.isMaster);
  expect(world.story.join()).toContain('is busy');
});

test('the leader alone cannot condemn a master, and any two sentinels can', () => {
  const { world, network, sentinels, master, replica } = healthyShard();
  network.cut(master, sentinels[0]);
  world.run(5000);
  expect(world.master).toBe(master);
  network.heal();
  network.cut(master, sentinels[1], sentinels[2]);
  world.runUntil(() => replica.isMaster);
});

test('after the whole machine stalls, sentinels distrust the silence for one period', () => {
  const { world, master } = healthyShard();
  const { epoch } = world.shard;
  for (const node of world.nodes) node.state = 'frozen';
  for (const sentinel of world.sentinels) sentinel.isRunning = false;
  world.run(5000);
  for (const sentinel of world.sentinels) sentinel.isRunning = true;
  world.run(400);
  for (const node of world.nodes) node.state = 'running';
  world.run(2000);
  expect([world.master, world.shard.epoch]).toEqual([master, epoch]);
});

test('an opinion that arrives late, or is not repeated, does not count', () => {
  const tally = new Tally();
  const own = { node: 'silent' } as const;
  tally.hear('other', { run: 'r', sequence: 2, suspects: {} }, 0);
  tally.hear('other', { run: 'r', sequence: 1, suspects: own }, 0);
  expect(tally.verdicts(own, 3, 0).size).toBe(0);
  tally.hear('other', { run: 'r', sequence: 3, suspects: own }, 0);
  expect(tally.verdicts(own, 3, 0).get('node')).toBe('silent');
  expect(tally.verdicts(own, 5, 0).size).toBe(0);
  expect(tally.verdicts(own, 3, 3000).size).toBe(0);
});

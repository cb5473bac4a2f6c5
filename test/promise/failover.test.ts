// Rule 4: failover is seal, fence, elect. Rule 6: reads need a lease. Rule 8: a planned switchover.
import { expect, test } from 'vitest';
import { LEASE_MS } from '../../node/replication/timing.ts';
import { healthyShard } from './world.ts';

test('a thawed master gets no write acknowledged and serves no read', () => {
  const { world, network, sentinels, master, replica } = healthyShard();
  world.settle(master.read());
  master.state = 'frozen';
  world.runUntil(() => replica.isMaster);
  expect(world.settle(replica.write('new'))).toBe('ok');
  network.cut(master, ...sentinels);
  master.state = 'running';
  const [read, write] = [master.read(), master.write('old')];
  expect([world.settle(read), world.settle(write)]).not.toContain('ok');
});

test('a master cannot drop its replica once the shard is sealed', () => {
  const { world, network, sentinels, master, replica } = healthyShard();
  network.cut(master, replica, ...sentinels);
  const write = master.write('alone');
  network.cut(replica, ...sentinels);
  world.runUntil(() => world.shard.master === null && master.member.wishes.wantsInSync);
  network.heal();
  for (const sentinel of sentinels) network.cutOneWay(sentinel, master);
  expect(world.settle(write)).not.toBe('ok');
  expect(world.master).toBe(replica);
});

test('a replica that has answered the fence no longer acknowledges the old master', () => {
  const { world, network, sentinels, master, replica } = healthyShard();
  network.cut(master, ...sentinels);
  world.runUntil(() => world.shard.master === null);
  world.commitsAreHeld = true;
  world.runUntil(() => replica.member.shard?.master === null);
  expect(world.settle(master.write('late'))).not.toBe('ok');
  expect(replica.values).toEqual([]);
});

test('the furthest member is elected, those that answered stay in sync, and the epoch rises', () => {
  const { world, network, master, replicas } = healthyShard({ replicas: 2 });
  const { epoch } = world.shard;
  network.cut(master, replicas[0]);
  master.write('a');
  world.run(5);
  master.kill();
  world.runUntil(() => replicas[1].isMaster);
  expect(world.inSync).toEqual(replicas);
  expect(world.shard.epoch).toBeGreaterThan(epoch + 1);
});

test.each([
  ['priority', [{}, { priority: 100 }, { priority: 5 }]],
  ['zone', [{ zone: 'a' }, { zone: 'b' }, { zone: 'a' }]],
])('%s breaks a tie', (_, traits) => {
  const { world, master, replicas } = healthyShard({ replicas: 2 }, traits);
  master.kill();
  world.runUntil(() => replicas.some(({ isMaster }) => isMaster));
  expect(world.master).toBe(replicas[1]);
});

test('one answer is enough', () => {
  const { world, master, replicas } = healthyShard({ replicas: 2 });
  replicas[0].state = 'frozen';
  master.kill();
  expect(world.runUntil(() => replicas[1].isMaster)).toBeLessThan(50);
  expect(world.inSync).toEqual([replicas[1]]);
});

test('a replica outside the in-sync set is not elected', () => {
  const { world, master, replica } = healthyShard();
  replica.state = 'frozen';
  expect(world.settle(master.write('only on the master'))).toBe('ok');
  master.kill();
  replica.state = 'running';
  world.run(20_000);
  expect(world.view).toMatchObject({ status: 'down', waitingFor: [expect.stringContaining('waits for host:1')] });
});

test('a master that cannot write its log hands over, unless its replica cannot either', () => {
  const { world, master, replica } = healthyShard();
  master.logError = 'no space';
  world.runUntil(() => replica.isMaster);
  replica.logError = 'no space';
  world.run(1000);
  const { epoch } = world.shard;
  world.run(10_000);
  expect(world.shard.epoch).toBe(epoch);
  expect(world.view.waitingFor.join()).toContain('cannot write its log: no space');
});

test('a read without a lease waits one round trip, and reads under it do not wait', () => {
  const { world, master } = healthyShard();
  const first = master.read();
  expect(first.outcome).toBe('held');
  expect(world.runUntil(() => first.outcome === 'ok')).toBe(2);
  for (let step = 0; step < 100; step++) {
    expect(master.read().outcome).toBe('ok');
    world.run(3);
  }
});

test('a read needs a lease from every member, not from some', () => {
  const { world, network, master, replicas } = healthyShard({ replicas: 2 });
  network.cut(master, replicas[1]);
  const read = master.read();
  world.run(300);
  expect(read.outcome).toBe('held');
});

test('a new master waits out the lease that it granted', () => {
  const { world, network, sentinels, master, replica } = healthyShard();
  // The old master keeps reading, and renewing, until the very moment that its replica is fenced.
  network.cut(master, ...sentinels);
  for (let step = 0; step < 800; step++) {
    master.read();
    replica.write(`${step}`);
    world.run(1);
  }
  expect(world.operations.some(({ isRead, outcome }) => !isRead && outcome === 'ok')).toBe(true);
  world.expectLinearizable();
});

test('a shard keeps serving with every sentinel down, until one of its own nodes fails', () => {
  const { world, sentinels, master, replica } = healthyShard();
  for (const sentinel of sentinels) sentinel.isRunning = false;
  world.run(10_000);
  expect([world.settle(master.write('a')), world.settle(master.read())]).toEqual(['ok', 'ok']);
  replica.kill();
  const write = master.write('b');
  world.run(2000);
  expect([write.outcome, master.standing]).toEqual(['closed', 'stranded']);
});

test('a switchover answers what was running, and does not wait for a lease', () => {
  const { world, master, replica } = healthyShard();
  world.switchOver(replica);
  const tookMs = world.runUntil(() => {
    master.write(`${world.now}`);
    master.read();
    return replica.isMaster;
  });
  const first = replica.write('first');
  expect(tookMs + world.runUntil(() => first.outcome === 'ok')).toBeLessThan(LEASE_MS / 2);
  expect(new Set(world.operations.map(({ outcome }) => outcome))).toEqual(new Set(['ok', 'refused']));
  expect(world.inSync).toEqual([master, replica]);
  world.expectLinearizable();
});

test('a switchover to a frozen replica is given up, and the master resumes', () => {
  const { world, master, replica } = healthyShard({ downAfterMs: 5000 });
  replica.state = 'frozen';
  master.write('a');
  world.switchOver(replica);
  world.runUntil(() => master.standing === 'paused');
  expect(world.runUntil(() => master.standing === 'serving')).toBeLessThanOrEqual(250);
  world.run(10);
  expect(world.shard).toMatchObject({ master: master.record.id, switchoverTo: null });
});

test('a switchover that commits after the master has gone back to work loses nothing', () => {
  const { world, master, replica } = healthyShard();
  world.switchOver(replica);
  world.runUntil(() => master.member.wishes.handover === 'ready');
  world.commitsAreHeld = true;
  world.runUntil(() => master.standing === 'serving');
  expect([world.settle(master.write('resumed')), world.settle(master.read())]).toEqual(['ok', 'ok']);
  world.commitsAreHeld = false;
  for (const sentinel of world.sentinels) world.network.cutOneWay(sentinel, master);
  world.runUntil(() => {
    master.read();
    return replica.write(`${world.now}`).outcome === 'ok' || world.shard.master === null || world.now > 6000;
  });
  expect(replica.values).toContain('resumed');
  world.expectLinearizable();
});

test('a leader that has no link to the nodes fails over on what the others relay', () => {
  const { world, network, sentinels, master, replica } = healthyShard();
  network.cut(sentinels[0], master, replica);
  world.run(1000);
  master.kill();
  expect(world.runUntil(() => replica.isMaster)).toBeLessThan(20);
  master.start();
  world.runUntil(() => world.inSync.length === 2);
});

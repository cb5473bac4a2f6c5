// Rule 2: a reply waits for the wait set. Rule 3: the wait set always contains the committed in-sync set.
import { expect, test } from 'vitest';
import { healthyShard } from './world.ts';

test('a write is held until every replica has it, not just one', () => {
  const { world, network, master, replicas } = healthyShard({ replicas: 2 });
  network.cut(master, replicas[1]);
  const write = master.write('a');
  world.run(300);
  expect([write.outcome, replicas[0].values]).toEqual(['held', ['a']]);
  network.heal();
  expect(world.settle(write)).toBe('ok');
});

test('a new master shows nothing that it inherited until its replicas hold that too', () => {
  const { world, network, master, replicas } = healthyShard({ replicas: 2 });
  network.cut(master, replicas[1]);
  network.cut(replicas[0], replicas[1]);
  master.write('on one replica');
  world.run(5);
  master.kill();
  world.runUntil(() => replicas[0].isMaster);
  const read = replicas[0].read();
  world.run(300);
  expect(read.outcome).toBe('held');
});

test('a master stops waiting for a dead replica only once its removal has committed', () => {
  const { world, master, replica } = healthyShard();
  world.commitsAreHeld = true;
  replica.kill();
  const write = master.write('a');
  world.run(500);
  expect(write.outcome).toBe('held');
  world.commitsAreHeld = false;
  expect(world.settle(write)).toBe('ok');
  expect(world.inSync).toEqual([master]);
});

test('a frozen replica is removed on the deadline, and joins again when it thaws', () => {
  const { world, master, replica } = healthyShard();
  replica.state = 'frozen';
  const write = master.write('a');
  const waitedMs = world.runUntil(() => write.outcome === 'ok');
  expect(waitedMs).toBeGreaterThan(400);
  expect(waitedMs).toBeLessThan(510);
  replica.state = 'running';
  world.runUntilHealthy();
  expect(replica.values).toEqual(['a']);
});

test('a replica that answers in time but always slowly is removed', () => {
  const { world, replica } = healthyShard();
  for (let round = 0; round < 30 && world.inSync.includes(replica); round++) {
    replica.state = 'frozen';
    world.run(300);
    replica.state = 'running';
    world.run(1);
  }
  expect(world.inSync).not.toContain(replica);
});

test('a master that was stalled itself does not blame its replica', () => {
  const { world, network, master, replica } = healthyShard({ downAfterMs: 500 });
  world.commitsAreHeld = true;
  network.cut(master, replica);
  master.write('a');
  master.state = 'frozen';
  world.run(2000);
  master.state = 'running';
  world.run(50);
  expect(master.member.wishes.wantsInSync).toBeNull();
});

test('a replica that fails while its joining may still commit is waited for until the version moves', () => {
  const { world, master, replica } = healthyShard();
  replica.state = 'frozen';
  world.runUntil(() => world.inSync.length === 1);
  world.commitsAreHeld = true;
  replica.state = 'running';
  world.runUntil(() => world.proposals.length > 0);
  replica.state = 'frozen';
  const write = master.write('a');
  world.run(900);
  expect(write.outcome).toBe('held');
  world.commitsAreHeld = false;
  expect(world.settle(write)).toBe('ok');
  expect(world.inSync).toEqual([master]);
});

test('below minInSync, held writes are closed and new ones refused, while reads go on', () => {
  const { world, master, replicas } = healthyShard({ replicas: 2 });
  for (const replica of replicas) replica.kill();
  expect(world.settle(master.write('a'))).toBe('closed');
  expect(master.write('b').outcome).toBe('refused');
  expect(world.settle(master.read())).toBe('ok');
});

test('a restarted member that must resync keeps its data until its removal has committed', () => {
  const { world, master, replica } = healthyShard();
  world.settle(master.write('a'));
  const syncsBefore = replica.fullSyncCount;
  replica.kill();
  replica.log.beginEpoch(1, 'another history');
  replica.start();
  // Only the registration gets through.
  world.commitsAreHeld = true;
  world.runUntil(() => world.proposals.some(({ type }) => type === 'register'));
  world.proposals.splice(0, world.proposals.length, ...world.proposals.filter(({ type }) => type === 'register'));
  world.commitsAreHeld = false;
  world.run(1);
  world.commitsAreHeld = true;
  world.run(500);
  expect([replica.member.isNamed, replica.fullSyncCount]).toEqual([true, syncsBefore]);
  world.commitsAreHeld = false;
  world.runUntilHealthy();
  expect(replica.fullSyncCount).toBe(syncsBefore + 1);
});

test('a link that closed while the master was stalled costs the replica its place only if it stays away', () => {
  const { world, network, master, replica } = healthyShard();
  master.state = 'frozen';
  world.commitsAreHeld = true;
  world.run(400);
  master.state = 'running';
  network.cut(master, replica);
  master.member.followerGone(replica.member.self, world.now);
  world.run(450);
  expect(master.member.wishes.wantsInSync).toBeNull();
  world.run(60);
  expect(master.member.wishes.wantsInSync).toEqual([master.member.self]);
});

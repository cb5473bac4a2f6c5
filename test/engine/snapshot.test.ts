// A snapshot that is taken in slices while writes go on holds the keyspace as it was at its start.
import './fixed-hash-seed.ts';
import { setImmediate } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { SNAPSHOT_MARKS } from '../../node/engine/record.ts';
import { Snapshot } from '../../node/engine/snapshot.ts';
import { Follower } from './follower.ts';
import { expectContents, Model } from './model.ts';
import { RandomChanges } from './random-changes.ts';

function start(model: Model) {
  const follower = new Follower(model.keyspace.slotted);
  const snapshot = Snapshot.start(model.keyspace, follower) ?? expect.fail('no snapshot could start');
  return { follower, snapshot, atStart: model.copyOfMaps() };
}

function filled(slotted: boolean, seed: number, nameCount: number) {
  const model = new Model(slotted);
  const changes = new RandomChanges(model, seed, nameCount);
  changes.make(2 * nameCount);
  return { model, changes };
}

const isFinished = (follower: Follower): boolean => follower.events.includes('finished');

test.each([false, true])('overlapping snapshots each hold their own moment (slotted: %s)', (slotted) => {
  const { model, changes } = filled(slotted, 1, 400);
  model.keyspace.journal.enabled = false;
  const { dice } = changes;
  const running: ReturnType<typeof start>[] = [];
  // More than there are marks, so that a mark left behind would make a later snapshot skip its key.
  for (let checkedCount = 0; checkedCount < 3 * SNAPSHOT_MARKS.length; ) {
    if (running.length === 0 || (running.length < SNAPSHOT_MARKS.length && dice.oneIn(4))) running.push(start(model));
    changes.make(dice.below(30));
    if (dice.oneIn(80)) changes.flushOrSwap();
    const taken = dice.pick(running);
    taken.snapshot.step();
    if (!isFinished(taken.follower)) continue;
    running.splice(running.indexOf(taken), 1);
    expectContents(taken.follower.keyspace, taken.atStart);
    expect(taken.follower.events).toEqual(['end of snapshot', 'finished']);
    checkedCount++;
  }
  for (const { snapshot } of running) snapshot.complete();
  model.expectAgreement();
});

test('a snapshot is not disturbed by tables that split and shrink under its walk', () => {
  const model = new Model();
  for (let number = 0; number < 1000; number++) model.set(0, `${number}`, 'old');
  const { follower, snapshot, atStart } = start(model);
  for (let number = 900; number < 14_000; number++) {
    model.set(0, `${number}`, 'new');
    if (number % 1000 === 0) snapshot.step();
  }
  for (let number = 500; number < 14_000; number++) {
    model.delete(0, `${number}`);
    if (number % 1000 === 0) snapshot.step();
  }
  expect(isFinished(follower)).toBe(false);
  snapshot.complete();
  expectContents(follower.keyspace, atStart);
});

test('a snapshot is not disturbed when the page under its walk is freed, and made again with other cells', () => {
  const model = new Model();
  const names = Array.from({ length: 2500 }, (_, number) => `${number}`);
  for (const name of names) model.set(0, name, 'o'.repeat(1000));
  const { follower, snapshot, atStart } = start(model);
  snapshot.step();
  for (const name of names) model.delete(0, name);
  for (const name of names) model.set(0, name, 'n'.repeat(1400));
  const later = start(model);
  snapshot.complete();
  later.snapshot.complete();
  expectContents(follower.keyspace, atStart);
  expectContents(later.follower.keyspace, later.atStart);
});

test.each([false, true])('a snapshot interleaved with the log gives the live keyspace (slotted: %s)', (slotted) => {
  for (let seed = 0; seed < 6; seed++) {
    const { model, changes } = filled(slotted, seed, 200);
    model.keyspace.journal.effects.takeFrame(() => {});
    const { follower, snapshot } = start(model);
    while (!isFinished(follower)) {
      changes.make(changes.dice.below(60));
      if (changes.dice.oneIn(6)) changes.flushOrSwap();
      if (changes.dice.oneIn(2)) snapshot.step();
      snapshot.flush();
      follower.follow(model.keyspace);
    }
    expectContents(follower.keyspace, model.maps);
  }
});

test('abandoned snapshots say no more, and give back their marks clean', () => {
  const { model, changes } = filled(false, 2, 200);
  const abandoned = SNAPSHOT_MARKS.map(() => start(model));
  expect(Snapshot.start(model.keyspace, new Follower())).toBeUndefined();
  for (const { snapshot } of abandoned) snapshot.abandon();
  changes.make(200);
  for (const { snapshot } of abandoned) snapshot.complete();
  expect(abandoned.filter(({ follower }) => follower.frameCount > 0 || isFinished(follower))).toHaveLength(0);
  for (const { follower, snapshot, atStart } of SNAPSHOT_MARKS.map(() => start(model))) {
    snapshot.complete();
    expectContents(follower.keyspace, atStart);
  }
});

test('a snapshot waits while its sink is congested, then finishes by itself', async () => {
  const { model, changes } = filled(false, 3, 200);
  const { follower, snapshot, atStart } = start(model);
  follower.congested = true;
  for (let turn = 0; turn < 5; turn++) await setImmediate();
  snapshot.flush();
  expect(follower.frameCount).toBe(0);
  changes.make(100);
  follower.congested = false;
  await vi.waitUntil(() => isFinished(follower), { timeout: 30_000, interval: 1 });
  expectContents(follower.keyspace, atStart);
});

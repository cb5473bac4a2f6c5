// Moving records out of sparse pages.
import './fixed-hash-seed.ts';
import { expect, test } from 'vitest';
import { Snapshot } from '../../node/engine/snapshot.ts';
import { compactStep } from '../../node/memory/compaction.ts';
import { Follower } from './follower.ts';
import { expectContents, Model, START_MS } from './model.ts';
import { patterned, RandomChanges } from './random-changes.ts';

const MB = 1 << 20;

/** About 12 MB of pages, with one key in ten left. */
function thinnedOut(slotted: boolean) {
  const model = new Model(slotted);
  const changes = new RandomChanges(model, 1, 300);
  const { dice } = changes;
  model.keyspace.journal.enabled = false;
  for (let number = 0; number < 8000; number++)
    model.set(0, `k${number}`, patterned(dice.pick([30, 500, 4000]), number), (number % 2) * 2 * START_MS);
  for (const name of model.maps[0].keys()) if (!dice.oneIn(10)) model.delete(0, name);
  expect(model.keyspace.spareBytes).toBeGreaterThan(10 * MB);
  return { model, changes };
}

test.each([false, true])('sparse pages go, while keys change, and no key is harmed (slotted: %s)', (slotted) => {
  const { model, changes } = thinnedOut(slotted);
  while (compactStep(model.keyspace)) changes.make(5);
  expect(model.keyspace.stores[0].records.arena.spareBytes).toBeLessThanOrEqual(MB);
  model.expectAgreement();
});

test('a snapshot that starts while a page is being emptied holds every key', () => {
  const { model, changes } = thinnedOut(false);
  const { keyspace } = model;
  for (let count = 0; count < 3; count++) compactStep(keyspace);
  expect(keyspace.stores[0].records.arena.isDraining).toBe(true);
  const [follower, atStart] = [new Follower(), model.copyOfMaps()];
  const snapshot = Snapshot.start(keyspace, follower);
  while (keyspace.isSaving) {
    snapshot?.step();
    for (let count = 0; count < 10; count++) compactStep(keyspace);
    changes.make(2);
  }
  expectContents(follower.keyspace, atStart);
  while (compactStep(keyspace));
  model.expectAgreement();
});

test('size classes that were once full do not each keep a page', () => {
  const model = new Model();
  model.keyspace.journal.enabled = false;
  for (let bytes = 2000; bytes < 60_000; bytes = Math.floor(bytes * 1.3)) {
    const names = Array.from({ length: MB / 2 / bytes }, (_, number) => `${bytes}:${number}`);
    for (const name of names) model.set(0, name, patterned(bytes, 0));
    for (const name of names.slice(1)) model.delete(0, name);
  }
  expect(model.keyspace.spareBytes).toBeGreaterThan(5 * MB);
  while (compactStep(model.keyspace));
  expect(model.keyspace.spareBytes).toBeLessThanOrEqual(MB);
  model.expectAgreement();
});

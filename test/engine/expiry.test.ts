// When keys expire, who deletes them, and the sweep for those that no command touches.
import './fixed-hash-seed.ts';
import { expect, test, vi } from 'vitest';
import { ExpirySweep } from '../../node/engine/expiry.ts';
import { NO_DEADLINE } from '../../node/engine/record.ts';
import { Dice } from './dice.ts';
import { Model, START_MS } from './model.ts';

test('a key lives through its last millisecond, and time stands still between ticks', () => {
  const model = new Model();
  const [db] = model.keyspace.databases;
  model.set(0, 'key', 'value', START_MS + 10);
  model.advance(10);
  expect(db.has(model.key('key'))).toBe(true);
  vi.setSystemTime(START_MS + 11);
  expect(db.has(model.key('key'))).toBe(true);
  model.keyspace.tick();
  expect([db.has(model.key('key')), db.size, model.keyspace.expiredCount]).toEqual([false, 0, 1]);
});

test('a replica hides an expired key, and neither deletes it nor logs', () => {
  const model = new Model();
  const { keyspace } = model;
  const [db] = keyspace.databases;
  model.set(0, 'key', 'value', START_MS + 10);
  keyspace.deletesExpired = false;
  const { endOffset } = keyspace.journal;
  model.advance(11);
  const visit = vi.fn();
  db.scan(0, 100, visit);
  expect(visit).not.toHaveBeenCalled();
  expect([db.string(model.key('key')), db.size, keyspace.journal.endOffset]).toEqual([undefined, 1, endOffset]);
});

test.each([false, true])('the sweep reclaims exactly the expired keys (slotted: %s)', (slotted) => {
  const model = new Model(slotted);
  const dice = new Dice(1);
  const sweep = new ExpirySweep(model.keyspace);
  const deadline = () => (dice.oneIn(5) ? NO_DEADLINE : model.now + 1 + dice.below(300));
  // The early deadlines come first, so the tables that split later must inherit them.
  for (let number = 0; number < 8000; number++) {
    model.set(number % 10 === 0 ? 15 : 0, `${number}`, 'value', number < 5000 ? deadline() : NO_DEADLINE);
  }
  let expiredCount = 0;
  for (let round = 0; round < 4; round++) {
    model.advance(100);
    for (const map of model.maps) {
      for (const [name, entry] of map) {
        if (entry.deadline !== NO_DEADLINE && entry.deadline < model.now && map.delete(name)) expiredCount++;
      }
    }
    // A slice ends by the clock, but each takes at least one step.
    for (let slice = 0; slice < 200 && model.keyspace.expiredCount < expiredCount; slice++) sweep.runSlice();
    expect(model.keyspace.expiredCount).toBe(expiredCount);
    model.expectAgreement();
    for (let count = 0; count < 100; count++) model.setDeadline(0, `${dice.below(8000)}`, deadline());
  }
  expect(expiredCount).toBeGreaterThan(3000);
});

test('one key that expires among many is found by looking at a few', () => {
  const model = new Model();
  const { keyspace } = model;
  const sweep = new ExpirySweep(keyspace);
  for (let number = 0; number < 15_000; number++) model.set(0, `${number}`, 'value', START_MS + 1_000_000);
  model.set(0, 'brief', 'value', START_MS + 1);
  model.advance(2);
  const dueAt = vi.spyOn(keyspace.databases[0], 'dueAt');
  for (let slice = 0; slice < 200; slice++) sweep.runSlice();
  expect(keyspace.expiredCount).toBe(1);
  expect(dueAt.mock.calls.length).toBeLessThan(100);
});

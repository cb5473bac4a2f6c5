// The keyspace against plain Maps: changes of every kind, growth and shrinking, and the edges of its memory layout.
import './fixed-hash-seed.ts';
import { expect, test } from 'vitest';
import { MAX_KEY_BYTES } from '../../node/engine/key.ts';
import { MAX_PACKED_BYTES, NO_DEADLINE } from '../../node/engine/record.ts';
import { Dice } from './dice.ts';
import { Model, START_MS } from './model.ts';
import { patterned, RandomChanges } from './random-changes.ts';

function expectNothingLeaks(model: Model): void {
  for (const [database, map] of model.maps.entries()) for (const name of map.keys()) model.delete(database, name);
  expect(model.keyspace.stores.filter(({ usedBytes }) => usedBytes !== 0)).toHaveLength(0);
  expect(model.keyspace.keyCount).toBe(0);
}

test.each([
  { slotted: false, nameCount: 8 },
  { slotted: false, nameCount: 500 },
  { slotted: true, nameCount: 500 },
])('random changes to $nameCount names leave what the model has (slotted: $slotted)', ({ slotted, nameCount }) => {
  const model = new Model(slotted);
  model.keyspace.journal.enabled = false;
  const changes = new RandomChanges(model, nameCount, nameCount);
  for (let round = 0; round < 6; round++) {
    changes.flushOrSwap();
    changes.make(800);
    model.expectAgreement();
  }
  expectNothingLeaks(model);
});

test('keys survive tables that grow, split, shrink and grow again', () => {
  const model = new Model();
  const dice = new Dice(1);
  for (let number = 0; number < 26_000; number++) model.set(0, `${number}`, `v${number}`);
  const tableOf = (hash: number) => model.keyspace.stores[0].records.tableOf(0, hash);
  expect(tableOf(0).depth).toBeGreaterThan(1);
  model.expectAgreement();
  for (const name of model.maps[0].keys()) if (!dice.oneIn(50)) model.delete(0, name);
  expect(tableOf(0).bits).toBeLessThan(11);
  model.expectAgreement();
  for (let number = 0; number < 5000; number++) model.set(0, `${dice.below(30_000)}`, 'again');
  model.expectAgreement();
  expectNothingLeaks(model);
});

test('names with the same hash stay apart', () => {
  const model = new Model();
  const names = ['a', 'b', 'ab', 'abcd', 'abce', 'abcde', ''];
  const honest = model.key.bind(model);
  // The last cell is their home, so their run also wraps around the table's end.
  model.key = (name) => ({ ...honest(name), hash: -1 });
  for (const name of names) model.set(0, name, `value of ${name}`);
  for (const gone of names) {
    model.delete(0, gone);
    expect(names.filter((name) => model.read(0, name))).toEqual(names.slice(names.indexOf(gone) + 1));
  }
});

test('a value that grows a byte at a time, gaining and losing a deadline, leaves its neighbours alone', () => {
  const model = new Model();
  for (let length = 0; length < 600; length++) {
    model.writeRange(0, 'growing', length, patterned(1, length));
    model.set(0, `n${length}`.padEnd(7), patterned(length + 1, length));
    model.setDeadline(0, 'growing', length % 3 === 0 ? NO_DEADLINE : START_MS + length);
  }
  model.expectAgreement();
  expectNothingLeaks(model);
});

test.each([0, MAX_KEY_BYTES])('values pass between packed and big under a name of %i bytes', (nameLength) => {
  const model = new Model();
  const name = patterned(nameLength, 0);
  for (const length of [MAX_PACKED_BYTES, MAX_PACKED_BYTES + 1, 3, 1 << 20, MAX_PACKED_BYTES - 1]) {
    model.set(0, name, patterned(length, length), START_MS + 1);
    model.transfer(0, name, 1, name, true);
    model.writeRange(0, name, length, 'x');
    model.writeRange(0, name, length + 100, 'after a gap of zeros');
    model.writeRange(1, name, 1, 'only in the copy');
    model.setDeadline(1, name, NO_DEADLINE);
    model.transfer(1, name, 0, 'moved', false);
    model.expectAgreement();
  }
  expectNothingLeaks(model);
});

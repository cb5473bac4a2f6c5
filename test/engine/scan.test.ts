// What a walk with a cursor promises while the index changes under it.
import './fixed-hash-seed.ts';
import { expect, test } from 'vitest';
import { HASH_SPACE } from '../../node/engine/key-table.ts';
import { textOf } from '../../protocol/bytes.ts';
import { SLOT_COUNT } from '../../protocol/slot.ts';
import { Dice } from './dice.ts';
import { Model } from './model.ts';

const numbered = (prefix: string, count: number): string[] => Array.from({ length: count }, (_, n) => `${prefix}${n}`);

/** Returns the names met, and calls `between` after each step. */
function walk(model: Model, wanted: () => number, between: () => void): string[] {
  const met: string[] = [];
  for (let cursor = 0; ; between()) {
    const next = model.keyspace.databases[0].scan(cursor, wanted(), (name) => met.push(textOf(name)));
    if (next === 0) return met;
    if (next <= cursor) expect.fail(`the cursor went from ${cursor} to ${next}`);
    cursor = next;
  }
}

test.each([false, true])('a lasting key is met exactly once as tables split and shrink (slotted: %s)', (slotted) => {
  const model = new Model(slotted);
  const dice = new Dice(1);
  const lasting = [...numbered('{tag}lasting', 400), ...numbered('lasting', 100)];
  for (const name of lasting) model.set(0, name, '');
  const passing = numbered('{tag}passing', 14_000);
  for (const change of [(name: string) => model.set(0, name, ''), (name: string) => model.delete(0, name)]) {
    const left = [...passing];
    const met = walk(
      model,
      () => 1 + dice.below(20),
      () => left.splice(-250).forEach(change),
    );
    expect(left).toEqual([]);
    expect(met.filter((name) => name.includes('lasting')).sort()).toEqual(lasting.toSorted());
    expect(new Set(met).size).toBe(met.length);
  }
});

test('so it is in small tables, whose runs wrap around and whose size changes at every step', () => {
  const model = new Model();
  const dice = new Dice(2);
  for (let round = 0; round < 200; round++) {
    for (const name of model.maps[0].keys()) model.delete(0, name);
    const lasting = numbered(`lasting${round}:`, 1 + dice.below(12));
    for (const name of lasting) model.set(0, name, '');
    const met = walk(
      model,
      () => 1 + dice.below(2),
      () => {
        for (const name of model.maps[0].keys()) if (name.startsWith('passing')) model.delete(0, name);
        for (const name of numbered(`passing${round}:`, dice.pick([0, 3, 30]))) model.set(0, name, '');
      },
    );
    expect(met.filter((name) => name.startsWith('lasting')).sort()).toEqual(lasting.toSorted());
  }
});

test("a slot's keys are listed from its own cursor, without walking the rest", () => {
  const model = new Model(true);
  const names = [...numbered('{big}', 7000), ...numbered('{small}', 3), ...numbered('{}', 3000), ''];
  for (const name of names) model.set(0, name, '');
  for (const slot of ['big', 'small', ''].map((tag) => model.key(tag).slot)) {
    const met: string[] = [];
    let cursor = slot * HASH_SPACE;
    do cursor = model.keyspace.databases[0].scan(cursor, 10, (name) => met.push(textOf(name)));
    while (cursor !== 0 && cursor < (slot + 1) * HASH_SPACE);
    const expected = names.filter((name) => model.key(name).slot === slot);
    expect(met.slice(0, expected.length).sort()).toEqual(expected.sort());
    expect(met.length - expected.length).toBeLessThan(30);
  }
});

test.each([false, true])('a cursor past the end ends the walk (slotted: %s)', (slotted) => {
  const model = new Model(slotted);
  model.set(0, 'key', '');
  for (const cursor of [SLOT_COUNT * HASH_SPACE, 2 ** 64]) {
    expect(model.keyspace.databases[0].scan(cursor, 10, () => expect.fail('a key was met'))).toBe(0);
  }
});

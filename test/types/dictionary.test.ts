// The dictionary against a Map, and its promises about handles, scans, chance and memory.
import { expect, test } from 'vitest';
import { Dictionary, NO_HANDLE } from '../../node/types/dictionary/dictionary.ts';
import { allPositions, sampleOf } from '../../node/types/positions.ts';
import { NO_BYTES, sliceOfText, textOf } from '../../protocol/bytes.ts';
import { Dice } from '../engine/dice.ts';

const nameOf = (index: number) => sliceOfText(`member:${100_000 + index}`);

function filled(count: number): Dictionary {
  const dictionary = new Dictionary();
  for (let index = 0; index < count; index++) dictionary.findOrAdd(nameOf(index), NO_BYTES);
  return dictionary;
}

function expectContents(dictionary: Dictionary, model: Map<string, { value: string; handle: number }>) {
  expect([dictionary.size, allPositions(dictionary).length]).toEqual([model.size, model.size]);
  const wrong = [...model].filter(
    ([member, { value, handle }]) =>
      dictionary.find(sliceOfText(member)) !== handle ||
      textOf(dictionary.memberOf(handle)) !== member ||
      textOf(dictionary.valueAt(handle)) !== value,
  );
  expect(wrong).toEqual([]);
}

test.each([
  { names: 14_000, lengths: [0, 3, 8, 8, 20] },
  { names: 2500, lengths: [0, 127, 128, 900, 2030, 2050, 5000] },
])('handles and values last through growth, churn and shrinking ($names names)', ({ names, lengths }) => {
  const dice = new Dice(names);
  const model = new Map<string, { value: string; handle: number }>();
  let dictionary = new Dictionary();
  for (const removalsInTen of [1, 5, 10, 2]) {
    const [original, before] = [dictionary, new Map(model)];
    dictionary = original.clone();
    for (let step = 0; step < 2 * names; step++) {
      const member = 'm'.repeat(dice.below(names) === 0 ? 3000 : 0) + dice.below(names);
      if (dice.below(10) < removalsInTen) {
        if (dictionary.remove(sliceOfText(member)) !== model.delete(member)) expect.fail(`removing ${member}`);
        continue;
      }
      const value = `${step}`.padEnd(5000, '.').slice(0, dice.pick(lengths));
      const handle = dictionary.findOrAdd(sliceOfText(member), sliceOfText(value));
      if (model.has(member)) dictionary.setValue(handle, sliceOfText(value));
      model.set(member, { value, handle: model.get(member)?.handle ?? handle });
    }
    expectContents(dictionary, model);
    expectContents(original, before);
  }
});

test('a scan meets each lasting element once, and ends, while others come and go', () => {
  const dictionary = filled(3000);
  const met: string[] = [];
  let [cursor, added, removed] = [0, 3000, 1000];
  do {
    cursor = dictionary.scan(cursor, 10, (handle) => met.push(textOf(dictionary.memberOf(handle))));
    for (let count = 0; count < 30; count++) dictionary.findOrAdd(nameOf(added++), NO_BYTES);
    for (let count = 0; count < 20; count++) dictionary.remove(nameOf(removed++));
  } while (cursor !== 0);
  const lasting = Array.from({ length: 1000 }, (_, index) => textOf(nameOf(index)));
  expect(met.filter((member) => member <= lasting[999]).sort()).toEqual(lasting);
  expect(dictionary.scan(2 ** 64, 1, () => {})).toBeGreaterThan(0);
});

test('chance favours no element, however unevenly the pages are filled', () => {
  const dictionary = filled(6000);
  const isKept = (index: number) => index < 90 || index % 1000 === 500;
  for (let index = 0; index < 6000; index++) if (!isKept(index)) dictionary.remove(nameOf(index));
  for (const count of [1, 48]) {
    const tally = new Map<number, number>();
    for (let round = 0; round < (96 * 500) / count; round++) {
      sampleOf(dictionary, count, (handle) => tally.set(handle, (tally.get(handle) ?? 0) + 1));
    }
    expect(tally.size).toBe(96);
    // Nine standard deviations.
    expect([...tally.values()].filter((times) => Math.abs(times - 500) > 200)).toEqual([]);
  }
});

test('an element costs at most 18 bytes beside its own, and memory is given back', () => {
  const count = 60_000;
  const dictionary = filled(count);
  const fullBytes = dictionary.usedBytes;
  expect(fullBytes / count - nameOf(0).length).toBeLessThan(18);
  expect(filled(200).usedBytes).toBeLessThan(9000);
  for (let index = 0; index < count; index++) if (index % 100 !== 0) dictionary.remove(nameOf(index));
  expect(dictionary.usedBytes).toBeLessThan(fullBytes / 5);
  for (let at = dictionary.after(NO_HANDLE); at !== NO_HANDLE; at = dictionary.after(at)) dictionary.removeAt(at);
  expect(dictionary.usedBytes).toBeLessThan(fullBytes / 100);
});

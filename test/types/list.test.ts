// A list does what an array does, in either form, and so do the copies that are built from its log and its snapshots.
import { expect, test } from 'vitest';
import { Keyspace } from '../../node/engine/keyspace.ts';
import { OperandReader } from '../../node/engine/operands.ts';
import { LIST } from '../../node/engine/record.ts';
import { Snapshot } from '../../node/engine/snapshot.ts';
import type { End } from '../../node/types/list/items.ts';
import { List, Step } from '../../node/types/list/list.ts';
import { listType } from '../../node/types/list/list-type.ts';
import { Slice, sliceOfText, textOf } from '../../protocol/bytes.ts';
import { MalformedFrame } from '../../protocol/frame.ts';
import { Dice } from '../engine/dice.ts';
import { Follower } from '../engine/follower.ts';

const ENDS: End[] = ['left', 'right'];

function listIn({ databases: [db] }: Keyspace, name = 'list'): List {
  return new List(db.write(db.keyOf(sliceOfText(name)), LIST));
}

function expectElements(list: List, model: string[]): void {
  expect(list.entry.exists).toBe(model.length > 0);
  expect(Array.from(list, textOf).join() === model.join()).toBe(true);
}

function removeFrom(model: string[], unwanted: string, end: End, limit: number): number {
  for (let removed = 0; ; removed++) {
    const at = end === 'left' ? model.indexOf(unwanted) : model.lastIndexOf(unwanted);
    if (at < 0 || removed === limit) return removed;
    model.splice(at, 1);
  }
}

function change(dice: Dice, list: List, model: string[], lengths: number[], isGrowing: boolean): void {
  const text = dice.pick(['a', 'b', 'c']).repeat(dice.pick(lengths));
  const element = sliceOfText(text);
  const end = dice.pick(ENDS);
  const index = dice.below(Math.max(1, model.length));
  const most = isGrowing ? 2 : 60;
  const kind = model.length === 0 ? 'push' : dice.pick(['push', 'push', 'insert', 'replace', 'discard', 'remove']);
  if (kind === 'push') {
    for (let count = dice.below(8); count >= 0; count--) {
      list.push(end, element);
      model[end === 'left' ? 'unshift' : 'push'](text);
    }
  } else if (kind === 'insert' || kind === 'replace') {
    list[kind](index, element);
    model.splice(index, kind === 'insert' ? 0 : 1, text);
  } else if (kind === 'discard') {
    const count = Math.min(model.length, dice.below(most));
    list.discard(end, count);
    model.splice(end === 'left' ? 0 : model.length - count, count);
  } else {
    const limit = 1 + dice.below(most);
    expect(list.removeEqual(element, end, limit)).toBe(removeFrom(model, text, end, limit));
  }
}

test.each([
  [-2, [0, 1, 5, 20]],
  [-5, [3, 127, 128, 300]],
  [4, [0, 2, 40, 200]],
  [-1, [1, 9, 60, 60, 700, 700, 5000, 16_384]],
])('random changes at list-max-listpack-size %i, with elements of %j bytes', (setting, lengths) => {
  const dice = new Dice(`list ${setting}`);
  const master = new Keyspace(false);
  master.settings.listMaxListpackSize = setting;
  master.journal.enabled = true;
  const replica = new Follower();
  const model: string[] = [];
  const encodings = new Set<string>();
  for (let turn = 1; turn <= 4000; turn++) {
    const list = listIn(master);
    change(dice, list, model, lengths, turn % 1000 < 750);
    if (model.length > 0) {
      const [end, skipped] = [dice.pick(ENDS), dice.below(model.length)];
      if (textOf(list.walk(end, skipped).next()) !== model.at(end === 'left' ? skipped : -1 - skipped))
        expect.fail(`a wrong element at turn ${turn}`);
      encodings.add(listType.encodingOf(list.entry));
    }
    if (turn % 350 !== 0) continue;
    replica.follow(master);
    const restored = new Follower();
    Snapshot.start(master, restored)?.complete();
    for (const keyspace of [master, replica.keyspace, restored.keyspace]) expectElements(listIn(keyspace), model);
    const walk = model.length > 0 ? listIn(master).walk('right') : undefined;
    expect(model.toReversed().every((text) => walk && textOf(walk.next()) === text)).toBe(true);
  }
  expect([...encodings].sort()).toEqual(['listpack', 'quicklist']);
});

test.each([10, 100, 3000, 5000, 300_000])('elements of %i bytes take little more, and give it back', (length) => {
  const list = listIn(new Keyspace(false));
  const [kept, dropped] = ['k', 'd'].map((letter) => sliceOfText(letter.repeat(length)));
  const count = 20 * Math.ceil(100_000 / length);
  const overhead = (): number => (list.entry.object?.usedBytes ?? Number.NaN) / (list.length * (length + 2));
  for (let index = 0; index < count; index++) list.push(ENDS[index % 2], index % 10 === 0 ? kept : dropped);
  expect(overhead()).toBeLessThan(1.2);
  list.removeEqual(dropped, 'left', count);
  expect(list.length).toBe(count / 10);
  expect(overhead()).toBeLessThan(1.5);
});

test('a copy of a big list does not share its memory', () => {
  const keyspace = new Keyspace(false);
  const [db] = keyspace.databases;
  const model = Array.from({ length: 5000 }, (_, index) => `item ${index}`);
  const list = listIn(keyspace);
  for (const text of model) list.push('right', sliceOfText(text));
  db.transfer(list.entry.key, db, db.keyOf(sliceOfText('copy')), true);
  listIn(keyspace).replace(2500, sliceOfText('ITEM 2500'));
  expectElements(listIn(keyspace, 'copy'), model);
});

test.each([
  [Step.discardLeft, 2],
  [Step.discardRight, 0.5],
  [Step.replace, 1],
  [Step.insert, 2],
  [Step.insert, Number.NaN],
  [Step.removeFromLeft, 1],
  [99, 0],
])('step %i with the number %d makes no sense for a list of one', (code, number) => {
  const list = listIn(new Keyspace(false));
  list.push('left', sliceOfText('only'));
  const operands = Buffer.alloc(9);
  operands.writeDoubleLE(number);
  expect(() => listType.replay(list.entry, code, new OperandReader(Slice.of(operands)))).toThrow(MalformedFrame);
  expectElements(list, ['only']);
});

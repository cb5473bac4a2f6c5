// The log: replaying its effects gives the same keyspace, and its offsets say what a reply must wait for.
import './fixed-hash-seed.ts';
import { expect, test } from 'vitest';
import { MAX_KEY_BYTES } from '../../node/engine/key.ts';
import { bufferOf } from '../../protocol/bytes.ts';
import { FRAME_HEADER_BYTES } from '../../protocol/frame.ts';
import { Follower } from './follower.ts';
import { expectContents, Model, START_MS } from './model.ts';
import { patterned, RandomChanges } from './random-changes.ts';

test.each([
  { slotted: false, nameCount: 8 },
  { slotted: false, nameCount: 300 },
  { slotted: true, nameCount: 300 },
])('replaying changes to $nameCount names gives an equal keyspace (slotted: $slotted)', ({ slotted, nameCount }) => {
  const model = new Model(slotted);
  const follower = new Follower(slotted);
  const changes = new RandomChanges(model, nameCount + 1, nameCount);
  for (let round = 1; round <= 60; round++) {
    changes.make(changes.dice.pick([1, 10, 150]));
    if (changes.dice.oneIn(6)) changes.flushOrSwap();
    if (round % 15 === 0 || changes.dice.oneIn(2)) follower.follow(model.keyspace);
    if (round % 15 === 0) expectContents(follower.keyspace, model.maps);
  }
  const usedBytes = ({ keyspace }: Model | Follower) => keyspace.stores.map((store) => store.usedBytes);
  expect(usedBytes(follower)).toEqual(usedBytes(model));
});

test('replay needs no clock: a key whose first deadline is long past still gets its later changes', () => {
  const model = new Model();
  const follower = new Follower();
  const name = patterned(MAX_KEY_BYTES, 0);
  model.set(15, name, 'early', START_MS + 1);
  model.writeRange(15, name, 5, ' and late');
  model.setDeadline(15, name, 2 ** 53 - 1);
  model.keyspace.journal.effects.beginEpoch(2 ** 40, 'writer', 'shard');
  model.advance(1_000_000);
  follower.follow(model.keyspace);
  expectContents(follower.keyspace, model.maps);
  expect(follower.events).toEqual([`epoch ${2 ** 40} of writer`]);
});

test('effects are encoded as existing files have them', () => {
  const model = new Model();
  model.set(1, 'k', 'v');
  model.writeRange(1, 'k', 2, 'w');
  model.delete(1, 'k');
  model.swap(1, 2);
  let hex = '';
  model.keyspace.journal.effects.takeFrame((frame) => {
    hex = bufferOf(frame).toString('hex', FRAME_HEADER_BYTES);
  });
  const effects = [
    '01 01 0100 01000000 6b 76',
    '05 01 0100 09000000 6b 0000000000000040 77',
    '03 01 0100 00000000 6b',
    '09 01 0000 08000000 0000000000000040',
  ];
  expect(hex).toBe(effects.join('').replaceAll(' ', ''));
});

const CHANGES: Record<string, (model: Model) => void> = {
  'a new value': (model) => model.set(0, 'key', 'new'),
  'a range': (model) => model.writeRange(0, 'key', 1, 'new'),
  'a deadline': (model) => model.setDeadline(0, 'key', START_MS + 500),
  'a deletion': (model) => model.delete(0, 'key'),
  'an expiry': (model) => {
    model.advance(1000);
    model.read(0, 'key');
  },
  'a move away': (model) => model.transfer(0, 'key', 0, 'other', false),
  'a copy onto it': (model) => model.transfer(0, 'other', 0, 'key', true),
  'a flush': (model) => model.flush(0),
  'a swap': (model) => model.swap(0, 1),
};

test.each(Object.keys(CHANGES))('a read of a key waits for %s, and not for later writes to other keys', (change) => {
  const model = new Model();
  const { journal } = model.keyspace;
  model.set(0, 'key', 'old', START_MS + 100);
  model.set(0, 'other', 'old');
  CHANGES[change](model);
  const changedAt = journal.endOffset;
  model.set(0, 'later', 'value');
  expect(journal.takeDependency()).toBe(journal.endOffset);
  model.read(0, 'key');
  expect(journal.takeDependency()).toBe(changedAt);
});

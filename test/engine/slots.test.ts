// Some slots can be copied to another keyspace while they change, and hidden from everything that walks a keyspace.
import './fixed-hash-seed.ts';
import { expect, test } from 'vitest';
import { EffectWriter } from '../../node/engine/effects.ts';
import { ExpirySweep } from '../../node/engine/expiry.ts';
import { NO_DEADLINE } from '../../node/engine/record.ts';
import { copyEffectsIn } from '../../node/engine/replay.ts';
import { Snapshot } from '../../node/engine/snapshot.ts';
import { Victims } from '../../node/memory/victims.ts';
import { textOf } from '../../protocol/bytes.ts';
import { complementOf, includesSlot, maskOf, type Slots } from '../../protocol/slot-ranges.ts';
import { Dice } from './dice.ts';
import { Follower } from './follower.ts';
import { expectContents, Model } from './model.ts';
import { patterned } from './random-changes.ts';

const MOVING: Slots = [
  [0, 3000],
  [9000, 16383],
];

const partOf = (model: Model, slots: Slots) =>
  model.maps.map((map) => new Map([...map].filter(([name]) => includesSlot(slots, model.key(name).slot))));

function change(model: Model, dice: Dice) {
  const tag = dice.below(dice.pick([3, 200]));
  const name = () => `{${tag}}${dice.below(tag < 3 ? 400 : 3)}`;
  const value = () => patterned(dice.oneIn(300) ? 300_000 : dice.below(60), dice.below(250));
  const deadline = () => (dice.oneIn(3) ? model.now + 1e6 + dice.below(1000) : NO_DEADLINE);
  const set = () => model.set(0, name(), value(), deadline());
  dice.pick([
    set,
    set,
    () => model.writeRange(0, name(), dice.below(100), value()),
    () => model.delete(0, name()),
    () => model.setDeadline(0, name(), deadline()),
    () => model.transfer(0, name(), 0, name(), dice.oneIn(2)),
  ])();
}

test('a snapshot of some slots, and their part of the log, give those slots and nothing else', () => {
  const model = new Model(true);
  const { keyspace } = model;
  const dice = new Dice(1);
  for (let count = 0; count < 3000; count++) change(model, dice);
  // One after another, so that a mark left behind would make the next skip its key.
  for (const slots of [MOVING, complementOf(MOVING), MOVING]) {
    keyspace.journal.effects.takeFrame(() => {});
    const follower = new Follower(true);
    const snapshot = Snapshot.start(keyspace, follower, slots) ?? expect.fail('no snapshot could start');
    const keyCount = partOf(model, slots)[0].size;
    const changes = new EffectWriter();
    for (let isLast = false; !isLast; ) {
      isLast = follower.events.includes('finished');
      for (let left = dice.below(8); left > 0; left--) change(model, dice);
      keyspace.journal.effects.takeFrame((frame) => copyEffectsIn(maskOf(slots), frame, changes));
      snapshot.step();
      if (!isLast && !dice.oneIn(4)) continue;
      snapshot.flush();
      changes.takeFrame((frame) => follower.write(frame));
    }
    expectContents(follower.keyspace, partOf(model, slots));
    expect([snapshot.keyCount, snapshot.savedKeyCount, follower.events]).toEqual([keyCount, keyCount, ['finished']]);
  }
});

test('a big string goes in pieces, while a write to it waits', () => {
  const model = new Model(true);
  model.set(0, 'big', patterned(3_000_001, 0), model.now + 1e6);
  const follower = new Follower(true);
  const snapshot = Snapshot.start(model.keyspace, follower) ?? expect.fail('no snapshot could start');
  let stepCount = 0;
  for (; model.keyspace.stores[0].isBeingSaved(model.key('big')); stepCount++) snapshot.step();
  snapshot.complete();
  expect([stepCount > 20, follower.frameCount > 20]).toEqual([true, true]);
  expectContents(follower.keyspace, model.maps);
  expect(follower.keyspace.usedBytes).toBe(model.keyspace.usedBytes);
});

test('hidden keys are not counted, listed, expired or evicted, and are whole when they are shown again', () => {
  const model = new Model(true);
  const { keyspace } = model;
  const [db] = keyspace.databases;
  const setMany = (prefix: string) => {
    for (let number = 0; number < 300; number++)
      model.set(0, prefix + number, 'value', number % 2 ? model.now + 10 : NO_DEADLINE);
  };
  setMany('before');
  keyspace.showSlots(maskOf(complementOf(MOVING)));
  setMany('after');
  const [hidden, [shown]] = [partOf(model, MOVING), partOf(model, complementOf(MOVING))];
  const hiddenName = [...hidden[0].keys()][0];
  for (const deadline of [model.now + 10, NO_DEADLINE]) model.set(0, hiddenName, 'value', deadline);
  db.disown(model.key(hiddenName));
  hidden[0].delete(hiddenName);
  const names: string[] = [];
  db.scan(0, 1000, (name) => names.push(textOf(name)));
  expect([db.size, names.sort()]).toEqual([shown.size, [...shown.keys()].sort()]);

  model.advance(100);
  const sweep = new ExpirySweep(keyspace);
  while (db.store.records.shownExpiringCount > 0) sweep.runSlice();
  for (const name of hidden[0].keys()) db.has(model.key(name));
  keyspace.settings.maxmemoryPolicy = 'allkeys-lru';
  for (const victims = new Victims(keyspace); victims.evictNext() !== 'exhausted'; );
  expect(db.size).toBe(0);
  keyspace.showSlots(undefined);
  expectContents(keyspace, hidden);
});

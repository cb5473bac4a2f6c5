// A snapshot saves a big collection in pieces, and holds it as it was, whatever happens to its key meanwhile.
import { expect, test } from 'vitest';
import type { Keyspace } from '../../node/engine/keyspace.ts';
import { LIST } from '../../node/engine/record.ts';
import { Snapshot } from '../../node/engine/snapshot.ts';
import { List } from '../../node/types/list/list.ts';
import { sliceOfText, textOf } from '../../protocol/bytes.ts';
import { Follower } from './follower.ts';
import { Model, START_MS } from './model.ts';

const LENGTH = 20_000;
const DEADLINE = START_MS + 1e6;

function setUp() {
  const model = new Model();
  const { keyspace } = model;
  const [db] = keyspace.databases;
  const key = model.key('big');
  const list = new List(db.write(key, LIST));
  for (let index = 0; index < LENGTH; index++) list.push('right', sliceOfText(`${index}`.padEnd(100)));
  db.expireAt(key, DEADLINE);
  keyspace.journal.effects.takeFrame(() => {});
  const follower = new Follower();
  const snapshot = Snapshot.start(keyspace, follower) ?? expect.fail('no snapshot could start');
  const summaryIn = ({ databases: [database] }: Keyspace) =>
    ['big', 'renamed'].map((name) => {
      const elements = Array.from(new List(database.read(model.key(name), LIST)), textOf);
      return [elements.length, elements[0], elements.at(-1), database.deadlineOf(model.key(name))];
    });
  return { model, keyspace, db, key, follower, snapshot, summaryIn };
}

test('a write can wait while the pieces go, a frame at most to a step', () => {
  const { keyspace, db, key, follower, snapshot, summaryIn } = setUp();
  let wakeCount = 0;
  keyspace.onValueSaved = () => wakeCount++;
  while (db.store.isBeingSaved(key)) {
    const { frameCount } = follower;
    expect(wakeCount).toBe(0);
    snapshot.step();
    expect(follower.frameCount - frameCount).toBeLessThanOrEqual(1);
  }
  expect([follower.frameCount > 10, wakeCount]).toEqual([true, 1]);
  snapshot.complete();
  expect(summaryIn(follower.keyspace)).toEqual(summaryIn(keyspace));
});

const CHANGES: Record<string, (parts: ReturnType<typeof setUp>) => unknown> = {
  push: ({ db, key }) => new List(db.write(key, LIST)).push('left', sliceOfText('new')),
  delete: ({ db, key }) => db.delete(key),
  persist: ({ db, key }) => db.persist(key),
  rename: ({ db, key, model }) => db.transfer(key, db, model.key('renamed'), false),
  copy: ({ db, key, model }) => db.transfer(key, db, model.key('renamed'), true),
  flush: ({ db }) => db.flush(),
};

test.each(Object.keys(CHANGES))('a %s that cannot wait leaves both the snapshot and a full sync right', (name) => {
  for (const followsLog of [false, true]) {
    const parts = setUp();
    const { keyspace, follower, snapshot, summaryIn } = parts;
    const atStart = summaryIn(keyspace);
    while (follower.frameCount < 2) snapshot.step();
    CHANGES[name](parts);
    snapshot.flush();
    if (followsLog) follower.follow(keyspace);
    snapshot.complete();
    expect(summaryIn(keyspace)).not.toEqual(atStart);
    expect(summaryIn(follower.keyspace)).toEqual(followsLog ? summaryIn(keyspace) : atStart);
  }
});

// What a record remembers of its use, over longer than its clocks can count.
import { expect, test } from 'vitest';
import { Ageing } from '../../node/memory/ageing.ts';
import { Model } from './model.ts';

const MINUTE_MS = 60_000;

function watched(settings: object) {
  const model = new Model();
  const { keyspace } = model;
  const ageing = new Ageing(keyspace);
  const configure = (changes: object): void => {
    Object.assign(keyspace.settings, changes);
    keyspace.usage.settingsChanged();
  };
  configure(settings);
  keyspace.readClock();
  model.set(0, 'key', 'value');
  const { records } = keyspace.stores[0];
  const use = (name: string) => records.usageOf(records.find(model.key(name)));
  return {
    model,
    configure,
    idleMinutes: (name = 'key') => keyspace.usage.idleMsOf(use(name)) / MINUTE_MS,
    frequency: () => keyspace.usage.frequencyOf(use('key')),
    pass(minutes: number): void {
      for (let passed = 0; passed < minutes; passed += 5) {
        model.advance(5 * MINUTE_MS);
        keyspace.readClock();
        while (ageing.step());
      }
    },
  };
}

test('idle time is right after days, and a rename keeps it', () => {
  const { model, idleMinutes, pass } = watched({});
  pass(3 * 24 * 60);
  expect(idleMinutes()).toBe(3 * 24 * 60);
  const [db] = model.keyspace.databases;
  db.transfer(model.key('key'), db, model.key('renamed'), false);
  expect(idleMinutes('renamed')).toBe(3 * 24 * 60);
  db.readString(model.key('renamed'));
  expect(idleMinutes('renamed')).toBe(0);
});

test('a clock that is set back makes no key look older', () => {
  const { model, idleMinutes, pass } = watched({});
  pass(5);
  model.advance(-60 * MINUTE_MS);
  model.keyspace.readClock();
  pass(5);
  expect(idleMinutes()).toBe(10);
});

test.each([0, 100, 1440])('a frequency falls by one in every %i minutes, for days', (lfuDecayTime) => {
  const { model, frequency, pass } = watched({ maxmemoryPolicy: 'allkeys-lfu', lfuDecayTime });
  model.keyspace.databases[0].setUsage(model.key('key'), { frequency: 200 });
  pass(5000);
  expect(frequency()).toBe(lfuDecayTime === 0 ? 200 : 200 - Math.floor(5000 / lfuDecayTime));
});

test('what was kept under one policy makes sense under another', () => {
  const { model, configure, idleMinutes, frequency, pass } = watched({ lfuDecayTime: 5 });
  pass(10);
  configure({ maxmemoryPolicy: 'allkeys-lfu' });
  expect(frequency()).toBe(3);
  model.read(0, 'key');
  expect(frequency()).toBe(4);
  configure({ maxmemoryPolicy: 'allkeys-lru' });
  pass(3000);
  expect(idleMinutes()).toBe(3000);
});

// Which keys each policy evicts.
import './fixed-hash-seed.ts';
import { expect, test } from 'vitest';
import { NO_DEADLINE } from '../../node/engine/record.ts';
import { Snapshot } from '../../node/engine/snapshot.ts';
import { Victims } from '../../node/memory/victims.ts';
import { sliceOfText, textOf } from '../../protocol/bytes.ts';
import type { Settings } from '../../protocol/options.ts';
import { Follower } from './follower.ts';
import { Model, START_MS } from './model.ts';

const HOUR_MS = 3_600_000;
const namesOf = (prefix: string, count: number) => Array.from({ length: count }, (_, number) => `${prefix}${number}`);

/** Holds about 2,000 small keys. Each step takes a millisecond. */
class Cache {
  readonly model: Model;
  readonly victims: Victims;
  limitBytes = 400_000;

  constructor(maxmemoryPolicy: Settings<'node'>['maxmemoryPolicy'], slotted = false) {
    this.model = new Model(slotted);
    const { keyspace } = this.model;
    keyspace.journal.enabled = false;
    Object.assign(keyspace.settings, { maxmemoryPolicy });
    keyspace.usage.settingsChanged();
    this.victims = new Victims(keyspace);
  }

  write(names: string[], { bytes = 140, deadline = NO_DEADLINE, database = 0 } = {}): void {
    const { model, victims } = this;
    const value = sliceOfText('v'.repeat(bytes));
    for (const name of names) {
      this.#step().databases[database].setString(model.key(name), value, deadline);
      while (model.keyspace.usedBytes > this.limitBytes && victims.count > 0) victims.evictNext();
    }
  }

  /** As an application does: what is missing is written. */
  read(names: string[], times = 1): void {
    for (let count = 0; count < times; count++)
      for (const name of names) if (!this.#step().databases[0].readString(this.model.key(name))) this.write([name]);
  }

  shareKept(names: string[], database = 0): number {
    const db = this.model.keyspace.databases[database];
    return names.filter((name) => db.has(this.model.key(name))).length / names.length;
  }

  #step() {
    this.model.advance(1);
    this.model.keyspace.readClock();
    return this.model.keyspace;
  }
}

const [hot, cold] = [namesOf('hot', 800), namesOf('cold', 800)];

test.each([
  ['allkeys-lru', false],
  ['allkeys-lru', true],
  ['volatile-lru', false],
] as const)('%s keeps the keys that were used last (slotted: %s)', (policy, slotted) => {
  const cache = new Cache(policy, slotted);
  const deadline = START_MS + HOUR_MS;
  cache.write([...hot, ...cold], { deadline });
  cache.read(hot);
  cache.write(namesOf('new', 800), { deadline });
  expect(cache.shareKept(hot)).toBeGreaterThan(0.98);
  expect(cache.shareKept(cold)).toBeLessThan(0.6);
});

test.each(['allkeys-lfu', 'volatile-lfu'] as const)(
  '%s keeps the keys that were used most, until they decay',
  (policy) => {
    const cache = new Cache(policy);
    const deadline = START_MS + HOUR_MS;
    cache.write(hot, { deadline });
    cache.read(hot, 3);
    cache.write(namesOf('new', 4000), { deadline });
    expect(cache.shareKept(hot)).toBeGreaterThan(0.98);
    cache.model.advance(600_000);
    cache.write(namesOf('later', 4000), { deadline });
    expect(cache.shareKept(hot)).toBeLessThan(0.02);
  },
);

test('volatile-ttl evicts the keys that would expire first', () => {
  const cache = new Cache('volatile-ttl');
  cache.write(hot, { deadline: START_MS + 2 * HOUR_MS });
  cache.write(namesOf('brief', 4000), { deadline: START_MS + HOUR_MS });
  expect(cache.shareKept(hot)).toBeGreaterThan(0.98);
});

test('allkeys-random evicts from each database in proportion', () => {
  const cache = new Cache('allkeys-random');
  cache.write(hot, { database: 3 });
  cache.write(cold, { database: 15 });
  cache.write(namesOf('new', 1600));
  for (const share of [cache.shareKept(hot, 3), cache.shareKept(cold, 15)]) expect(share).toBeCloseTo(0.52, 0.7);
});

test.each([false, true])('a volatile policy finds a few keys among many, and no others (slotted: %s)', (slotted) => {
  const cache = new Cache('volatile-random', slotted);
  cache.limitBytes = Number.POSITIVE_INFINITY;
  cache.write(namesOf('rare', 5), { deadline: START_MS + HOUR_MS });
  cache.write(namesOf('lasting', 20_000), { bytes: 1 });
  cache.limitBytes = 1;
  cache.write(['last']);
  expect([cache.model.keyspace.evictedCount, cache.model.keyspace.keyCount]).toEqual([5, 20_001]);
});

test.each([
  { policy: 'allkeys-lru', bytes: 140, kept: 0 },
  { policy: 'allkeys-lru2', bytes: 140, kept: 1 },
  { policy: 'allkeys-lru2', bytes: 10_000, kept: 1 },
] as const)('under $policy, an export of $bytes-byte values leaves $kept of the hot set', ({ policy, bytes, kept }) => {
  const cache = new Cache(policy);
  cache.read(hot, 2);
  cache.write(namesOf('export', 8000), { bytes });
  expect(cache.shareKept(hot)).toBeCloseTo(kept, 1);
});

test('under allkeys-lru2, reading every key once does not put it before the hot set', () => {
  const cache = new Cache('allkeys-lru2');
  const resident = namesOf('resident', 1200);
  cache.write(resident);
  cache.read(hot, 3);
  cache.read([...resident, ...namesOf('missing', 8000)]);
  expect(cache.shareKept(hot)).toBeGreaterThan(0.98);
});

test('under allkeys-lru2, a new hot set displaces an old one', () => {
  const cache = new Cache('allkeys-lru2');
  const [before, after] = [namesOf('before', 1800), namesOf('after', 1000)];
  cache.read(before, 3);
  cache.read(after, 6);
  expect(cache.shareKept(after)).toBeGreaterThan(0.9);
});

test('a key is spared if it loses its deadline after it was chosen', () => {
  const cache = new Cache('volatile-lru');
  const { model } = cache;
  const names = namesOf('key', 2500);
  cache.write(names, { deadline: START_MS + HOUR_MS });
  const [db] = model.keyspace.databases;
  const left = names.filter((name) => db.has(model.key(name)));
  model.keyspace.isTouching = false;
  for (const name of left.slice(0, -1)) db.persist(model.key(name));
  cache.limitBytes = 1;
  cache.write(['last']);
  expect(cache.shareKept(left.slice(0, -1))).toBe(1);
  expect(db.size).toBe(left.length);
});

test('a large value that a snapshot has yet to save goes after all others', () => {
  const cache = new Cache('allkeys-lru');
  const { keyspace } = cache.model;
  cache.write(['large'], { bytes: 200_000 });
  cache.write(hot);
  const snapshot = Snapshot.start(keyspace, new Follower());
  const evicted: string[] = [];
  keyspace.noticeListener = { wantedClasses: -1, notice: (_, __, key) => evicted.push(textOf(key)) };
  while (keyspace.keyCount > 0) if (cache.victims.evictNext() === 'held-up') snapshot?.step();
  snapshot?.complete();
  expect(evicted.indexOf('large')).toBe(hot.length);
});

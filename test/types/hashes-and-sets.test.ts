// Hashes and sets against models, on a master and on the copies that its log and its snapshots make.
import { afterEach, expect, test, vi } from 'vitest';
import { ExpirySweep } from '../../node/engine/expiry.ts';
import { Keyspace } from '../../node/engine/keyspace.ts';
import { HASH, NO_DEADLINE, SET } from '../../node/engine/record.ts';
import { Snapshot } from '../../node/engine/snapshot.ts';
import { Hash } from '../../node/types/hash/hash.ts';
import { allPositions } from '../../node/types/positions.ts';
import { type Combine, visitDifference, visitIntersection, visitUnion } from '../../node/types/set/algebra.ts';
import { MemberSet } from '../../node/types/set/member-set.ts';
import { type Span, sliceOfText, textOf } from '../../protocol/bytes.ts';
import { MalformedFrame } from '../../protocol/frame.ts';
import { Dice } from '../engine/dice.ts';
import { Follower } from '../engine/follower.ts';

const START = 4e12;

afterEach(() => vi.useRealTimers());

function newMaster(settings: Partial<Keyspace['settings']> = {}): Keyspace {
  vi.setSystemTime(START);
  const master = new Keyspace(false);
  Object.assign(master.settings, settings);
  master.journal.enabled = true;
  master.deletesExpired = true;
  return master;
}

function open(keyspace: Keyspace, type: number) {
  const [database] = keyspace.databases;
  keyspace.tick();
  return database.write(database.keyOf(sliceOfText('key')), type);
}

const hashOf = (keyspace: Keyspace) => new Hash(open(keyspace, HASH));
const setOf = (keyspace: Keyspace) => new MemberSet(open(keyspace, SET));

function snapshotOf(master: Keyspace): Keyspace {
  const follower = new Follower();
  Snapshot.start(master, follower)?.complete();
  return follower.keyspace;
}

function fieldsOf(hash: Hash) {
  const rowAt = (at: number) => `${textOf(hash.fieldAt(at))} ${textOf(hash.valueAt(at))} ${hash.deadlineAt(at)}`;
  return Array.from(allPositions(hash), rowAt).sort();
}

const membersOf = (set: MemberSet) => Array.from(allPositions(set), (at) => textOf(set.memberAt(at)));

test.each([
  { names: 12, longest: 20, settings: {}, encoding: 'listpackex' },
  { names: 900, longest: 20, settings: { hashMaxListpackEntries: 50 }, encoding: 'hashtable' },
  { names: 90, longest: 3000, settings: { hashMaxListpackValue: 1e6 }, encoding: 'hashtable' },
])('a hash of $names names and its copies follow the model', ({ names, longest, settings, encoding }) => {
  const dice = new Dice(names);
  const master = newMaster(settings);
  const replica = new Follower();
  const model = new Map<string, { value: string; deadline: number }>();
  let now = START;
  for (let round = 0; round < 8; round++) {
    for (let step = 0; step < 300; step++) {
      const hash = hashOf(master);
      const name = `${dice.below(names)}`;
      const [field, old] = [sliceOfText(name), model.get(name)];
      const value = 'v'.repeat(dice.below(longest));
      const deadline = dice.oneIn(3) ? NO_DEADLINE : now + dice.below(30);
      const choice = dice.below(6);
      if (choice === 0) {
        expect(hash.remove(field)).toBe(model.delete(name));
      } else if (choice === 1 && old) {
        hash.setDeadline(field, deadline);
        old.deadline = deadline;
      } else if (choice === 2) {
        hash.update(field, sliceOfText(value));
        model.set(name, { value, deadline: old?.deadline ?? NO_DEADLINE });
      } else {
        expect(hash.set(field, sliceOfText(value), deadline)).toBe(old === undefined);
        model.set(name, { value, deadline });
      }
    }
    now += 10;
    vi.setSystemTime(now);
    for (const [name, { deadline }] of model) if (deadline !== NO_DEADLINE && deadline < now) model.delete(name);
    if (round % 2 === 0) hashOf(master).reclaim();
    replica.follow(master);
    const expected = Array.from(model, ([name, { value, deadline }]) => `${name} ${value} ${deadline}`).sort();
    for (const copy of [master, replica.keyspace, snapshotOf(master)]) expect(fieldsOf(hashOf(copy))).toEqual(expected);
  }
  expect(hashOf(master).encoding).toBe(encoding);
});

test.each([10, 5000])('a replica hides the expired ones of %i fields until the sweep removes them', (count) => {
  const master = newMaster();
  const replica = new Follower();
  const hash = hashOf(master);
  for (let index = 0; index < count; index++) {
    hash.set(sliceOfText(`${index}`), sliceOfText('v'), START + (index === 7 ? 100 : 10));
  }
  replica.follow(master);
  const sizeAt = (keyspace: Keyspace, time: number) => {
    vi.setSystemTime(time);
    return hashOf(keyspace).size;
  };
  expect([sizeAt(replica.keyspace, START + 10), sizeAt(replica.keyspace, START + 11)]).toEqual([count, 1]);
  const hiding = hashOf(replica.keyspace);
  const scanned: number[] = [];
  hiding.scan(0, count, (at) => scanned.push(at));
  expect([hiding.random(), ...scanned].map((at) => textOf(hiding.fieldAt(at)))).toEqual(['7', '7']);
  expect(hiding.get(sliceOfText('6'))).toBeUndefined();

  const sweep = (keyspace: Keyspace) => {
    for (let slices = 0; slices < 10; slices++) new ExpirySweep(keyspace).runSlice();
  };
  sweep(master);
  expect(hashOf(master).earliest).toBe(START + 100);
  // With its clock set back, it shows what it holds.
  expect(sizeAt(replica.keyspace, START)).toBe(count);
  replica.follow(master);
  expect(sizeAt(replica.keyspace, START)).toBe(1);

  // Once promoted, it knows of the deadline that is left.
  vi.setSystemTime(START + 101);
  sweep(replica.keyspace);
  expect(replica.keyspace.keyCount).toBe(0);
});

test.each([10, 5000])(
  'a field of %i that a master has shown as gone is gone for a replica with a slow clock',
  (count) => {
    const master = newMaster();
    const replica = new Follower();
    const hash = hashOf(master);
    const fields = Array.from({ length: count }, (_, index) => sliceOfText(`${index}`));
    for (const field of fields) hash.set(field, field, START + 10);
    vi.setSystemTime(START + 11);
    const [read, removed, replaced, updated] = fields.slice(-4);
    const late = hashOf(master);
    expect([late.get(read), late.remove(removed), late.set(replaced, read)]).toEqual([undefined, false, true]);
    late.update(updated, read);
    replica.follow(master);
    vi.setSystemTime(START);
    const copy = hashOf(replica.keyspace);
    expect([copy.get(read), copy.get(removed), copy.size]).toEqual([undefined, undefined, count - 2]);
    expect([replaced, updated].map((field) => copy.deadlineAt(copy.find(field)))).toEqual([NO_DEADLINE, NO_DEADLINE]);
    expect(fieldsOf(copy)).toEqual(fieldsOf(hashOf(master)));
  },
);

test.each([1, 2, 3, 4, 5, 9])('unions, differences and intersections of %i sets follow the model', (count) => {
  const dice = new Dice(count);
  const [database] = newMaster().databases;
  for (let round = 0; round < 20; round++) {
    const models = Array.from({ length: count }, () => {
      const prefix = dice.pick(['', '', 'm']);
      return new Set(Array.from({ length: dice.pick([0, 5, 100, 300]) }, () => `${prefix}${dice.below(400)}`));
    });
    const sets = models.map((model, index) => {
      const set = new MemberSet(database.write(database.keyOf(sliceOfText(`${round}:${index}`)), SET));
      for (const name of model) set.add(sliceOfText(name));
      return set;
    });
    const resultOf = (combine: Combine) => {
      const members: Span[] = [];
      combine(sets, (member) => members.push(member));
      return members.map((member) => textOf(member)).sort();
    };
    const [first, ...others] = models;
    const all = [...new Set(models.flatMap((model) => [...model]))].sort();
    expect([visitUnion, visitDifference, visitIntersection].map(resultOf)).toEqual([
      all,
      all.filter((name) => first.has(name) && !others.some((other) => other.has(name))),
      all.filter((name) => models.every((model) => model.has(name))),
    ]);
  }
});

test('integers stay in ascending order as they widen, and keep it when text joins them', () => {
  const master = newMaster();
  const ends = [15n, 31n, 53n, 63n].flatMap((bits) => [-(2n ** bits), 2n ** bits - 1n]);
  const integers = [
    5n,
    0n,
    -1n,
    ...ends.slice(0, 2),
    2n ** 15n,
    ...ends.slice(2, 4),
    -(2n ** 31n) - 1n,
    ...ends.slice(4),
  ];
  for (const integer of integers) expect(setOf(master).add(sliceOfText(`${integer}`))).toBe(true);
  for (const integer of integers) expect(setOf(master).add(sliceOfText(`${integer}`))).toBe(false);
  const ascending = integers.toSorted((one, other) => (one < other ? -1 : 1)).map(String);
  expect([setOf(master).encoding, membersOf(setOf(master))]).toEqual(['intset', ascending]);
  setOf(master).add(sliceOfText('05'));
  expect([setOf(master).encoding, membersOf(setOf(master))]).toEqual(['listpack', [...ascending, '05']]);
});

test.each([
  { prefix: '', names: 300, settings: {}, encoding: 'intset' },
  { prefix: 'm', names: 100, settings: {}, encoding: 'listpack' },
  { prefix: '', names: 3000, settings: {}, encoding: 'hashtable' },
  { prefix: 'm'.repeat(900), names: 200, settings: { setMaxListpackValue: 1e6 }, encoding: 'hashtable' },
])('a set of $names names and its copies follow the model', ({ prefix, names, settings, encoding }) => {
  const dice = new Dice(names);
  const master = newMaster(settings);
  const replica = new Follower();
  const model = new Set<string>();
  for (let step = 0; step < 2000; step++) {
    const set = setOf(master);
    const name = `${prefix}${(dice.below(names) - 50) ** 5}`;
    if (dice.oneIn(10) && model.size > 0) {
      const position = set.random();
      expect(model.delete(textOf(set.memberAt(position)))).toBe(true);
      set.removeAt(position);
    } else if (dice.oneIn(4)) {
      expect(set.remove(sliceOfText(name))).toBe(model.delete(name));
    } else {
      expect(set.add(sliceOfText(name))).toBe(model.size < model.add(name).size);
    }
  }
  replica.follow(master);
  for (const copy of [master, replica.keyspace, snapshotOf(master)]) {
    expect(membersOf(setOf(copy)).sort()).toEqual([...model].sort());
  }
  expect(setOf(master).encoding).toBe(encoding);
});

test('replay refuses steps that make no sense', () => {
  const field = sliceOfText('missing');
  const steps = [
    (master: Keyspace) => open(master, SET).log(1).bytes(field),
    (master: Keyspace) => open(master, SET).log(9).bytes(field),
    (master: Keyspace) => open(master, HASH).log(0).bytes(field),
    (master: Keyspace) => open(master, HASH).log(1).bytes(field),
    (master: Keyspace) => open(master, HASH).log(2).bytes(field).number(START),
    (master: Keyspace) => hashOf(master).set(field, field, Number.NaN),
  ];
  for (const log of steps) {
    const master = newMaster();
    log(master);
    expect(() => new Follower().follow(master)).toThrow(MalformedFrame);
  }
});

// A keyspace beside plain Maps that say what it must hold. Every change is made to both.
import { expect, onTestFinished, vi } from 'vitest';
import type { Ref } from '../../node/engine/arena.ts';
import { Key } from '../../node/engine/key.ts';
import { DATABASE_COUNT, Keyspace } from '../../node/engine/keyspace.ts';
import { NO_DEADLINE } from '../../node/engine/record.ts';
import type { Store } from '../../node/engine/store.ts';
import { type Span, sliceOfText, textOf } from '../../protocol/bytes.ts';

export interface Entry {
  readonly value: string;
  readonly deadline: number;
}

export type Contents = Map<string, Entry>[];

export const START_MS = 1_800_000_000_000;

function expectSlotBytes(store: Store, refs: readonly Ref[]): void {
  const { records } = store;
  const bySlot = new Map<number, number>();
  for (const ref of refs) {
    const { slot } = records.keyOf(ref);
    bySlot.set(slot, (bySlot.get(slot) ?? 0) + store.bytesOf(ref) + records.indexSize.bytes / records.count);
  }
  expect([...bySlot].filter(([slot, bytes]) => Math.abs(store.bytesIn(slot) - bytes) > 1)).toEqual([]);
}

/** Read from the records themselves, so expired keys that are not reclaimed yet are included. */
export function contentsOf(keyspace: Keyspace): Contents {
  return keyspace.stores.map((store) => {
    const { records } = store;
    const refs: Ref[] = [];
    for (let cursor = records.collect(0, 1000, refs); cursor !== 0; ) cursor = records.collect(cursor, 1000, refs);
    const entryOf = (ref: Ref): Entry => ({ value: textOf(store.stringOf(ref)), deadline: records.deadlineOf(ref) });
    const entries = new Map(refs.map((ref) => [textOf(records.nameOf(ref)), entryOf(ref)]));
    const expiringCount = [...entries.values()].filter(({ deadline }) => deadline !== NO_DEADLINE).length;
    const lostCount = refs.filter((ref) => records.find(records.keyOf(ref)) !== ref).length;
    expect([refs.length, records.count, records.expiringCount, lostCount]).toEqual([
      entries.size,
      entries.size,
      expiringCount,
      0,
    ]);
    expectSlotBytes(store, refs);
    return entries;
  });
}

/** Names the keys that differ, since a diff of thousands of values is slow and unreadable. */
export function expectContents(keyspace: Keyspace, expected: Contents): void {
  const differing = contentsOf(keyspace).flatMap((actual, database) =>
    [...new Set([...actual.keys(), ...expected[database].keys()])]
      .filter((name) => {
        const [one, other] = [actual.get(name), expected[database].get(name)];
        return one?.value !== other?.value || one?.deadline !== other?.deadline;
      })
      .map((name) => `${database}:${name.slice(0, 40)}`),
  );
  expect(differing.slice(0, 10)).toEqual([]);
}

export class Model {
  readonly keyspace: Keyspace;
  readonly maps: Contents = Array.from({ length: DATABASE_COUNT }, () => new Map());
  now = START_MS;

  constructor(slotted = false) {
    this.keyspace = new Keyspace(slotted);
    this.keyspace.deletesExpired = true;
    this.advance(0);
    onTestFinished(() => void vi.useRealTimers());
  }

  advance(ms: number): void {
    this.now += ms;
    vi.setSystemTime(this.now);
    this.keyspace.tick();
  }

  key(name: string): Key {
    const { block, start, end } = sliceOfText(name);
    return Key.at(block, start, end, this.keyspace.slotted);
  }

  /** Checks what commands would see of the key. As with them, looking reclaims it if it has expired. */
  read(database: number, name: string): Entry | undefined {
    const map = this.maps[database];
    if ((map.get(name)?.deadline || Number.POSITIVE_INFINITY) < this.now) map.delete(name);
    const entry = map.get(name);
    const [db, key] = [this.keyspace.databases[database], this.key(name)];
    const found: Span | undefined = db.string(key);
    if ((found && textOf(found)) !== entry?.value || db.deadlineOf(key) !== entry?.deadline) {
      expect.fail(`${database}:${name.slice(0, 40)} is not as the model has it`);
    }
    return entry;
  }

  set(database: number, name: string, value: string, deadline = NO_DEADLINE): void {
    this.keyspace.databases[database].setString(this.key(name), sliceOfText(value), deadline);
    this.maps[database].set(name, { value, deadline });
  }

  writeRange(database: number, name: string, offset: number, text: string): void {
    const { value: old, deadline } = this.read(database, name) ?? { value: '', deadline: NO_DEADLINE };
    this.keyspace.databases[database].writeRange(this.key(name), offset, sliceOfText(text));
    const value = old.slice(0, offset).padEnd(offset, '\0') + text + old.slice(offset + text.length);
    this.maps[database].set(name, { value, deadline });
  }

  delete(database: number, name: string): void {
    this.read(database, name);
    if (this.keyspace.databases[database].delete(this.key(name)) !== this.maps[database].delete(name)) {
      expect.fail(`deleting ${database}:${name.slice(0, 40)} gave the wrong answer`);
    }
  }

  setDeadline(database: number, name: string, deadline: number): void {
    const entry = this.read(database, name);
    if (!entry) return;
    const db = this.keyspace.databases[database];
    if (deadline === NO_DEADLINE) db.persist(this.key(name));
    else db.expireAt(this.key(name), deadline);
    if (deadline !== NO_DEADLINE && deadline <= this.now) this.maps[database].delete(name);
    else this.maps[database].set(name, { ...entry, deadline });
  }

  transfer(database: number, name: string, target: number, targetName: string, keepSource: boolean): void {
    const entry = this.read(database, name);
    if (!entry || (database === target && name === targetName)) return;
    const { databases } = this.keyspace;
    databases[database].transfer(this.key(name), databases[target], this.key(targetName), keepSource);
    this.maps[target].set(targetName, entry);
    if (!keepSource) this.maps[database].delete(name);
  }

  flush(database: number): void {
    this.keyspace.databases[database].flush();
    this.maps[database].clear();
  }

  swap(one: number, other: number): void {
    this.keyspace.databases[one].swapWith(this.keyspace.databases[other]);
    [this.maps[one], this.maps[other]] = [this.maps[other], this.maps[one]];
  }

  copyOfMaps(): Contents {
    return this.maps.map((map) => new Map(map));
  }

  expectAgreement(): void {
    expectContents(this.keyspace, this.maps);
  }
}

// What the keyspace tells others of its changes.
import type { Key } from './key.ts';
import type { Store } from './store.ts';

/** The classes of keyspace notifications, as bits. */
export const Notice = {
  generic: 1 << 0,
  string: 1 << 1,
  list: 1 << 2,
  set: 1 << 3,
  hash: 1 << 4,
  sortedSet: 1 << 5,
  expired: 1 << 6,
  evicted: 1 << 7,
  stream: 1 << 8,
  keyMiss: 1 << 9,
  module: 1 << 10,
  newKey: 1 << 11,
} as const;

/** Hears the events that commands name. A replica runs no commands, so it has none. */
export interface NoticeListener {
  readonly wantedClasses: number;
  /** Called in the middle of a command, so it must not touch the keyspace. */
  notice(event: string, database: number, key: Key): void;
}

/** Hears of every change, on replicas too. It is called in the middle of the change, and must not touch the keyspace. */
export interface KeyObserver {
  changed(database: number, key: Key): void;
  /** By a flush, a swap or a full sync. */
  replaced(database: number, before: Store, after: Store): void;
}

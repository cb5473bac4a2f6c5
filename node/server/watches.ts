// The keys that clients WATCH, and whether any has changed since.
import { refusals } from '../../protocol/resp/errors.ts';
import { NO_REF } from '../engine/arena.ts';
import type { Key } from '../engine/key.ts';
import type { Keyspace } from '../engine/keyspace.ts';
import type { KeyObserver } from '../engine/notices.ts';
import type { Store } from '../engine/store.ts';
import type { Client } from './client.ts';
import { type Interest, KeyRegistry } from './key-registry.ts';

const TOO_MANY = refusals.because("this node's clients watch too many keys: about 500,000 in all is the limit");

interface Watch {
  /** With whether each key existed. */
  readonly keys: Map<Interest<Watch>, boolean>;
  /** The hash of the key that broke it. From then on it has no keys, and costs their writers nothing. */
  brokenBy: number | undefined;
}

export class Watches implements KeyObserver {
  readonly #keyspace: Keyspace;
  readonly #registry = new KeyRegistry<Watch>();
  readonly #watches = new Map<Client, Watch>();

  constructor(keyspace: Keyspace) {
    this.#keyspace = keyspace;
  }

  get keyCount(): number {
    return this.#registry.size;
  }

  get clientCount(): number {
    return this.#watches.size;
  }

  has(client: Client): boolean {
    return this.#watches.has(client);
  }

  add(client: Client, keys: readonly Key[]): void {
    const watch = this.#watches.get(client) ?? { keys: new Map(), brokenBy: undefined };
    this.#watches.set(client, watch);
    if (watch.brokenBy === undefined && !this.#registry.hasRoomFor(keys)) {
      // An EXEC in the same pipeline must not run unguarded.
      this.#break(watch, keys[0]);
      throw TOO_MANY;
    }
    for (const key of keys) {
      // This may delete a key that has expired, and so break the watch.
      const exists = client.db.has(key);
      if (watch.brokenBy !== undefined) return;
      const interest = this.#registry.add(client.db.index, key, watch);
      if (!watch.keys.has(interest)) watch.keys.set(interest, exists);
      this.#keyspace.setObserving(this, true);
    }
  }

  /** A key that has expired counts as changed, though nothing may have deleted it yet. */
  isBroken(client: Client): boolean {
    const watch = this.#watches.get(client);
    if (!watch) return false;
    const { databases, journal } = this.#keyspace;
    for (const [{ database, key }, existed] of watch.keys) if (existed !== databases[database].has(key)) return true;
    if (watch.brokenBy === undefined) return false;
    journal.observe(watch.brokenBy);
    return true;
  }

  forget(client: Client): void {
    const watch = this.#watches.get(client);
    if (watch) this.#dropKeys(watch);
    this.#watches.delete(client);
  }

  /** The keys of a slot that is leaving may change where this node cannot see it. */
  breakHidden(): void {
    const { stores } = this.#keyspace;
    for (const { database, key } of this.#registry.all())
      if (stores[database].records.isHidden(key.slot)) this.changed(database, key);
  }

  changed(database: number, key: Key): void {
    for (const watch of this.#registry.find(database, key)?.parties ?? []) this.#break(watch, key);
  }

  replaced(database: number, before: Store, after: Store): void {
    for (const { key } of this.#registry.inDatabase(database)) {
      if ([before, after].some(({ records }) => records.find(key) !== NO_REF)) this.changed(database, key);
    }
  }

  #break(watch: Watch, { hash }: Key): void {
    watch.brokenBy = hash;
    this.#dropKeys(watch);
  }

  #dropKeys(watch: Watch): void {
    for (const interest of watch.keys.keys()) this.#registry.remove(interest, watch);
    watch.keys.clear();
    this.#keyspace.setObserving(this, this.#registry.size > 0);
  }
}

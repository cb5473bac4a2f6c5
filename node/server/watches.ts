// The keys that clients WATCH, and whether any has changed since.
import { NO_REF } from '../engine/arena.ts';
import type { Key } from '../engine/key.ts';
import type { Keyspace } from '../engine/keyspace.ts';
import type { KeyObserver } from '../engine/notices.ts';
import type { Store } from '../engine/store.ts';
import type { Client } from './client.ts';
import { type Interest, KeyRegistry } from './key-registry.ts';

interface Watch {
  /** With whether each key existed. */
  readonly keys: Map<Interest<Watch>, boolean>;
  isBroken: boolean;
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

  countFor(client: Client): number {
    return this.#watches.get(client)?.keys.size ?? 0;
  }

  add(client: Client, key: Key): void {
    const exists = client.db.has(key);
    const watch = this.#watches.get(client) ?? { keys: new Map(), isBroken: false };
    const interest = this.#registry.add(client.db.index, key, watch);
    if (!watch.keys.has(interest)) watch.keys.set(interest, exists);
    this.#watches.set(client, watch);
    this.#keyspace.setObserving(this, true);
  }

  /** A key that has expired counts as changed, though nothing may have deleted it yet. */
  isBroken(client: Client): boolean {
    const watch = this.#watches.get(client);
    if (!watch) return false;
    const { databases } = this.#keyspace;
    const hasExpired = [...watch.keys].some(([{ database, key }, existed]) => existed !== databases[database].has(key));
    return hasExpired || watch.isBroken;
  }

  forget(client: Client): void {
    const watch = this.#watches.get(client);
    if (!watch) return;
    for (const interest of watch.keys.keys()) this.#registry.remove(interest, watch);
    this.#watches.delete(client);
    this.#keyspace.setObserving(this, this.#watches.size > 0);
  }

  changed(database: number, key: Key): void {
    for (const watch of this.#registry.find(database, key)?.parties ?? []) watch.isBroken = true;
  }

  replaced(database: number, before: Store, after: Store): void {
    for (const { key } of this.#registry.inDatabase(database)) {
      if ([before, after].some(({ records }) => records.find(key) !== NO_REF)) this.changed(database, key);
    }
  }
}

// Who listens to which names, for one kind of subscription.
import type { Span } from '../../protocol/bytes.ts';
import { Key, MAX_KEY_BYTES } from '../engine/key.ts';
import { type Interest, KeyRegistry } from '../server/key-registry.ts';
import type { Outlet } from './outlet.ts';

export const MAX_NAME_BYTES = MAX_KEY_BYTES;

export type Topic = Interest<Outlet>;

const keyOf = ({ block, start, end }: Span): Key => Key.at(block, start, end, false);

export class Topics {
  /** Those that have a subscriber, oldest first. */
  readonly all = new Set<Topic>();
  subscriptionCount = 0;
  nameBytes = 0;
  readonly #registry = new KeyRegistry<Outlet>();
  readonly #byOutlet = new Map<Outlet, Set<Topic>>();

  find(name: Span): Topic | undefined {
    return this.all.size === 0 ? undefined : this.#registry.find(0, keyOf(name));
  }

  of(outlet: Outlet | undefined): Iterable<Topic> {
    return (outlet && this.#byOutlet.get(outlet)) ?? [];
  }

  countFor(outlet: Outlet | undefined): number {
    return (outlet && this.#byOutlet.get(outlet)?.size) ?? 0;
  }

  add(name: Span, outlet: Outlet): void {
    const topic = this.#registry.add(0, keyOf(name), outlet);
    const own = this.#byOutlet.get(outlet) ?? new Set();
    if (own.has(topic)) return;
    this.#byOutlet.set(outlet, own.add(topic));
    this.subscriptionCount++;
    if (topic.parties.size > 1) return;
    this.all.add(topic);
    this.nameBytes += name.end - name.start;
  }

  remove(topic: Topic, outlet: Outlet): void {
    const own = this.#byOutlet.get(outlet);
    if (!own?.delete(topic)) return;
    if (own.size === 0) this.#byOutlet.delete(outlet);
    this.#registry.remove(topic, outlet);
    this.subscriptionCount--;
    if (topic.parties.size > 0) return;
    this.all.delete(topic);
    this.nameBytes -= topic.key.end - topic.key.start;
  }
}

// Finds the items of immutable lists by key. A list's index is built when it is first needed, and goes with the list.

/** A list this short is scanned faster than its index is found. */
const SCANNED_ITEMS = 8;

export type Difference<Item> = readonly [before: Item | undefined, after: Item | undefined];

export class ListIndex<Item, Key> {
  readonly keyOf: (item: Item) => Key;
  /** Lists that begin alike share one, so it may go on past a list's end. */
  readonly #places = new WeakMap<readonly Item[], Map<Key, number>>();

  constructor(keyOf: (item: Item) => Key) {
    this.keyOf = keyOf;
  }

  /** -1 if the list has no such item. */
  placeOf(list: readonly Item[], key: Key): number {
    if (list.length <= SCANNED_ITEMS) return list.findIndex((item) => this.keyOf(item) === key);
    let places = this.#places.get(list);
    if (!places) {
      places = new Map();
      for (let place = 0; place < list.length; place++) places.set(this.keyOf(list[place]), place);
      this.#places.set(list, places);
    }
    const place = places.get(key) ?? -1;
    return place < list.length ? place : -1;
  }

  find(list: readonly Item[], key: Key): Item | undefined {
    const place = this.placeOf(list, key);
    return place < 0 ? undefined : list[place];
  }

  /** A copy of the list with the item in the place of the one that has its key, or else at the end. */
  with(list: readonly Item[], item: Item): Item[] {
    const key = this.keyOf(item);
    const place = this.placeOf(list, key);
    const copy = place < 0 ? list.concat([item]) : list.slice();
    const places = this.#places.get(list);
    if (place >= 0) {
      copy[place] = item;
      if (places) this.#places.set(copy, places);
    } else if (places?.size === list.length) this.#places.set(copy, places.set(key, list.length));
    return copy;
  }

  /** The items that came, went or are another object now. */
  differences(before: readonly Item[], after: readonly Item[]): Difference<Item>[] {
    if (before === after) return [];
    const found: Difference<Item>[] = [];
    after.forEach((item, place) => {
      const old = before[place] === item ? item : this.find(before, this.keyOf(item));
      if (old !== item) found.push([old, item]);
    });
    before.forEach((old, place) => {
      if (after[place] !== old && !this.find(after, this.keyOf(old))) found.push([old, undefined]);
    });
    return found;
  }
}

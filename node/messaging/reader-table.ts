// Which clients may have cached which keys, in any database. It is a store of its own, off the JS heap, in which each
// key's value is its readers' ids in rising order.
import { ByteQueue } from '../../protocol/byte-queue.ts';
import { NO_BYTES, type Slice } from '../../protocol/bytes.ts';
import { NO_REF, type Ref } from '../engine/arena.ts';
import { Key } from '../engine/key.ts';
import { NO_DEADLINE } from '../engine/record.ts';
import { Store } from '../engine/store.ts';

const ID_BYTES = 8;

const unslotted = ({ block, start, end, hash }: Key): Key => new Key(block, start, end, hash, 0);
const idAt = ({ block, start }: Slice, index: number): number => block.view.getFloat64(start + ID_BYTES * index, true);

/** The index of the first id that is not below this one. */
function placeOf(ids: Slice, id: number): number {
  let low = 0;
  for (let high = ids.length / ID_BYTES; low < high; ) {
    const middle = (low + high) >>> 1;
    if (idAt(ids, middle) < id) low = middle + 1;
    else high = middle;
  }
  return low;
}

export class ReaderTable {
  /** The number of pairs of a key and a reader. */
  itemCount = 0;
  #nameBytes = 0;
  readonly #store = new Store(false);
  readonly #scratch = new ByteQueue(128 * 1024);
  readonly #victim = new ByteQueue(128 * 1024);
  readonly #isTracking: (id: number) => boolean;
  #cursor = 0;

  constructor(isTracking: (id: number) => boolean) {
    this.#isTracking = isTracking;
  }

  get keyCount(): number {
    return this.#store.records.count;
  }

  get contentBytes(): number {
    return this.#nameBytes + ID_BYTES * this.itemCount;
  }

  add(name: Key, id: number): void {
    const key = unslotted(name);
    const ids = this.#idsOf(key);
    const count = ids.length / ID_BYTES;
    const place = placeOf(ids, id);
    if (place < count && idAt(ids, place) === id) return;
    // A key that never changes would otherwise collect every client that ever read it.
    const prunes = (count & (count - 1)) === 0;
    const scratch = this.#scratch;
    this.#copyIds(ids, 0, place, prunes);
    const at = scratch.reserve(ID_BYTES);
    scratch.block.view.setFloat64(at, id, true);
    scratch.end += ID_BYTES;
    this.#copyIds(ids, place, count, prunes);
    this.#store.putString(key, scratch, NO_DEADLINE);
    this.itemCount += scratch.length / ID_BYTES - count;
    if (count === 0) this.#nameBytes += key.end - key.start;
    scratch.clear();
  }

  /** Forgets the key, and gives the readers that it had. */
  take(name: Key): number[] | undefined {
    const key = unslotted(name);
    const ids = this.#idsOf(key);
    if (ids.length === 0) return undefined;
    const readers: number[] = [];
    for (let index = 0; index < ids.length / ID_BYTES; index++) readers.push(idAt(ids, index));
    this.#store.remove(key);
    this.itemCount -= readers.length;
    this.#nameBytes -= key.end - key.start;
    return readers;
  }

  /** The next key by hash, which is as good as a random one. There must be one. Valid until the next call. */
  nextVictim(): Key {
    const { records } = this.#store;
    const refs: Ref[] = [];
    while (refs.length === 0) this.#cursor = records.collect(this.#cursor, 1, refs);
    const { block, start, end } = records.nameOf(refs[0]);
    const copy = this.#victim;
    copy.clear();
    copy.append(block, start, end);
    return Key.at(copy.block, 0, copy.end, false);
  }

  #idsOf(key: Key): Slice {
    const ref = this.#store.records.find(key);
    return ref === NO_REF ? NO_BYTES : this.#store.stringOf(ref);
  }

  #copyIds(ids: Slice, from: number, to: number, prunes: boolean): void {
    const { block, start } = ids;
    if (!prunes) {
      this.#scratch.append(block, start + ID_BYTES * from, start + ID_BYTES * to);
      return;
    }
    for (let index = from; index < to; index++) {
      const at = start + ID_BYTES * index;
      if (this.#isTracking(idAt(ids, index))) this.#scratch.append(block, at, at + ID_BYTES);
    }
  }
}

// A list. A small one is packed in its key's record, as a two-byte count and a run of items; a big one is a `Deque`.
import type { Slice, Span } from '../../../protocol/bytes.ts';
import type { Entry } from '../../engine/entry.ts';
import { Deque } from './deque.ts';
import { type End, elementAt, seek, sieve, storedBytes, writeElement } from './items.ts';
import { Walk } from './walk.ts';

/** The numbers are stored on disk. */
export const Step = {
  pushLeft: 0,
  pushRight: 1,
  discardLeft: 2,
  discardRight: 3,
  replace: 4,
  insert: 5,
  removeFromLeft: 6,
  removeFromRight: 7,
} as const;

const COUNT_BYTES = 2;
/** Where the setting limits the number of elements, this limits their size. */
const COUNTED_PACK_BYTES = 8 * 1024;
/** Leaves the count, and the record's own limit, some room at the largest setting. */
const MAX_PACK_BYTES = 63 * 1024;

/** Indexes count from 0 at the left, and must be in range. Slices and walks are void once the list changes. */
export class List {
  readonly entry: Entry;

  constructor(entry: Entry) {
    this.entry = entry;
  }

  get length(): number {
    const { entry } = this;
    const deque = this.#deque;
    if (deque !== undefined) return deque.length;
    return entry.start === entry.end ? 0 : entry.block.view.getUint16(entry.start, true);
  }

  /** The elements in order, beginning `skipped` places from that end. At least one must be left to read. */
  walk(from: End, skipped = 0): Walk {
    const index = from === 'left' ? skipped : this.length - 1 - skipped;
    const deque = this.#deque;
    if (deque !== undefined) return deque.walk(index, from);
    return new Walk(this.entry.block, this.#seek(from === 'left' ? index : index + 1), from, undefined);
  }

  *[Symbol.iterator](): Generator<Slice> {
    const { length } = this;
    if (length === 0) return;
    const walk = this.walk('left');
    for (let index = 0; index < length; index++) yield walk.next();
  }

  /** The element must not lie in this list. */
  push(end: End, element: Span): void {
    const { entry } = this;
    entry.log(end === 'left' ? Step.pushLeft : Step.pushRight).bytes(element);
    const deque = this.#dequeFor(1, storedBytes(element));
    if (deque !== undefined) deque.push(end, element);
    else this.#write(end === 'left' ? entry.start + COUNT_BYTES : entry.end, 0, element);
  }

  /** Removes elements at one end: no more than there are. */
  discard(end: End, count: number): void {
    if (count === 0) return;
    const { entry, length } = this;
    entry.log(end === 'left' ? Step.discardLeft : Step.discardRight).number(count);
    const deque = this.#deque;
    if (count === length) {
      entry.drop();
    } else if (deque !== undefined) {
      deque.discard(end, count);
      this.#packIfSmall(deque);
    } else if (end === 'left') {
      this.#cut(entry.start + COUNT_BYTES, this.#seek(count), count);
    } else {
      this.#cut(this.#seek(length - count), entry.end, count);
    }
  }

  replace(index: number, element: Span): void {
    const { entry } = this;
    entry.log(Step.replace).number(index).bytes(element);
    const at = this.#deque ? 0 : this.#seek(index);
    const oldBytes = this.#deque ? 0 : storedBytes(elementAt(entry.block, at, 'left'));
    const deque = this.#dequeFor(0, storedBytes(element) - oldBytes);
    if (deque === undefined) {
      this.#write(at, oldBytes, element);
    } else {
      deque.put(index, element, true);
      this.#packIfSmall(deque);
    }
  }

  /** The element gets this index, which may be the length. */
  insert(index: number, element: Span): void {
    if (index === this.length) {
      this.push('right', element);
      return;
    }
    this.entry.log(Step.insert).number(index).bytes(element);
    const deque = this.#dequeFor(1, storedBytes(element));
    if (deque !== undefined) deque.put(index, element, false);
    else this.#write(this.#seek(index), 0, element);
  }

  /** Removes up to `limit` elements with these bytes, the nearest to that end first, and returns how many. */
  removeEqual(unwanted: Span, from: End, limit: number): number {
    const { entry, length } = this;
    if (length === 0) return 0;
    const deque = this.#deque;
    const removed = deque ? deque.removeEqual(unwanted, from, limit) : this.#removePacked(unwanted, from, limit);
    if (removed === 0) return 0;
    const step = from === 'left' ? Step.removeFromLeft : Step.removeFromRight;
    entry.log(step).number(removed).bytes(unwanted);
    if (removed === length) entry.drop();
    else if (deque) this.#packIfSmall(deque);
    return removed;
  }

  get #deque(): Deque | undefined {
    return this.entry.object as Deque | undefined;
  }

  #isSmall(count: number, itemBytes: number): boolean {
    const setting = this.entry.keyspace.settings.listMaxListpackSize;
    if (setting < 0) return itemBytes <= Math.min(2048 << Math.min(-setting, 5), MAX_PACK_BYTES);
    return count <= Math.max(1, setting) && itemBytes <= COUNTED_PACK_BYTES;
  }

  /** Undefined if the list can grow by this much and stay packed. */
  #dequeFor(addedCount: number, addedBytes: number): Deque | undefined {
    const { entry } = this;
    if (entry.object !== undefined) return this.#deque;
    const { length } = this;
    const start = length === 0 ? entry.end : entry.start + COUNT_BYTES;
    if (this.#isSmall(length + addedCount, entry.end - start + addedBytes)) return undefined;
    const deque = new Deque();
    if (length > 0) deque.appendRun(entry.block, start, entry.end, length);
    entry.hold(deque);
    return deque;
  }

  /** Only at half the limit, so that a list near it does not change form with every command. */
  #packIfSmall(deque: Deque): void {
    if (!this.#isSmall(2 * deque.length, 2 * deque.itemBytes)) return;
    const { entry } = this;
    entry.unhold();
    const at = entry.splice(entry.start, 0, COUNT_BYTES + deque.itemBytes);
    deque.copyTo(entry.block, at + COUNT_BYTES);
    this.#setCount(deque.length);
  }

  #seek(index: number): number {
    const { block, start, end } = this.entry;
    return seek(block, start + COUNT_BYTES, end, this.length, index);
  }

  /** In place of the item of `oldBytes` at `at`, if that is not 0. */
  #write(at: number, oldBytes: number, element: Span): void {
    const { entry, length } = this;
    const bytes = storedBytes(element);
    const place =
      length === 0
        ? entry.splice(entry.start, 0, COUNT_BYTES + bytes) + COUNT_BYTES
        : entry.splice(at, oldBytes, bytes);
    writeElement(entry.block, place, element);
    if (oldBytes === 0) this.#setCount(length + 1);
  }

  #removePacked(unwanted: Span, from: End, limit: number): number {
    const { block, start, end } = this.entry;
    const gap = sieve(block, start + COUNT_BYTES, end, unwanted, from, limit);
    if (gap.itemCount > 0) this.#cut(gap.start, gap.end, gap.itemCount);
    return gap.itemCount;
  }

  #cut(start: number, end: number, count: number): void {
    this.entry.splice(start, end - start, 0);
    this.#setCount(this.length - count);
  }

  #setCount(count: number): void {
    this.entry.block.view.setUint16(this.entry.start, count, true);
  }
}

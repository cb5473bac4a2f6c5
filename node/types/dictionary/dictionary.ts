// A map from member bytes to value bytes, off the heap, on which big hashes, sets and sorted sets are built.
import { type Block, equalBytes, type Slice, type Span } from '../../../protocol/bytes.ts';
import { readVarint, varintBytes } from '../../../protocol/varint.ts';
import { hashOf } from '../../engine/key.ts';
import type { ValueObject } from '../../engine/value-type.ts';
import { itemAt, itemEnd } from '../pack.ts';
import { Elements, type Handle, NO_HANDLE } from './elements.ts';
import { HandleIndex, type HandleTable } from './handle-index.ts';

export { type Handle, NO_HANDLE };

const OVERHEAD_BYTES = 400;

/** Handles last as long as their elements. Slices, blocks and places last only until the next change. */
export class Dictionary implements ValueObject {
  readonly #elements: Elements;
  readonly #index: HandleIndex;

  constructor(elements = new Elements(), index = new HandleIndex()) {
    this.#elements = elements;
    this.#index = index;
  }

  get size(): number {
    return this.#elements.count;
  }

  get usedBytes(): number {
    return OVERHEAD_BYTES + this.#elements.usedBytes + this.#index.usedBytes;
  }

  get dictionary(): Dictionary {
    return this;
  }

  tableOf(hash: number): HandleTable {
    return this.#index.tableOf(hash);
  }

  find(member: Span): Handle {
    return this.#find(member, hashOf(member.block, member.start, member.end));
  }

  /** A member that is here already keeps its value. `size` tells which happened. */
  findOrAdd(member: Span, value: Span): Handle {
    const hash = hashOf(member.block, member.start, member.end);
    const found = this.#find(member, hash);
    if (found !== NO_HANDLE) return found;
    const handle = this.#elements.add(member, value);
    this.#index.insert(hash, handle);
    return handle;
  }

  setValue(handle: Handle, value: Span): void {
    this.#elements.replace(handle, this.memberOf(handle), value);
  }

  remove(member: Span): boolean {
    const hash = hashOf(member.block, member.start, member.end);
    const handle = this.#find(member, hash);
    if (handle !== NO_HANDLE) this.#remove(hash, handle);
    return handle !== NO_HANDLE;
  }

  removeAt(handle: Handle): void {
    const { block, start, end } = this.memberOf(handle);
    this.#remove(hashOf(block, start, end), handle);
  }

  /** With `placeOf`, where the element lies: its member and then its value, as items. */
  blockOf(handle: Handle): Block {
    return this.#elements.blockOf(handle);
  }

  placeOf(handle: Handle): number {
    return this.#elements.placeOf(handle);
  }

  memberOf(handle: Handle): Slice {
    return itemAt(this.blockOf(handle), this.placeOf(handle));
  }

  valueAt(handle: Handle): Slice {
    const block = this.blockOf(handle);
    return itemAt(block, itemEnd(block, this.placeOf(handle)));
  }

  /** For a value that is one little-endian double. */
  numberAt(handle: Handle): number {
    const block = this.blockOf(handle);
    return block.view.getFloat64(itemEnd(block, this.placeOf(handle)) + 1, true);
  }

  /** The next handle in use, or `NO_HANDLE`, which is also where to start. The given one may have been removed. */
  after(handle: Handle): Handle {
    return this.#elements.after(handle);
  }

  /**
   * Visits up to `count` elements, and returns the cursor to go on from; 0 starts and ends a scan. It goes down through
   * the handles, so it meets each lasting element exactly once, and ends however many are added meanwhile.
   */
  scan(cursor: number, count: number, visit: (handle: Handle) => void): number {
    const elements = this.#elements;
    let handle = elements.before(cursor === 0 ? elements.endHandle : Math.min(cursor, elements.endHandle));
    for (let left = count; left > 0 && handle !== NO_HANDLE; left--, handle = elements.before(handle)) visit(handle);
    return handle + 1;
  }

  /** Every element is as likely as any other. There must be one. */
  random(): Handle {
    return this.#elements.random();
  }

  clone(): Dictionary {
    return new Dictionary(this.#elements.clone(), this.#index.clone());
  }

  #find(member: Span, hash: number): Handle {
    const table = this.#index.tableOf(hash);
    const length = member.end - member.start;
    for (let cell = table.homeOf(hash); ; cell = table.after(cell)) {
      cell = table.probe(hash, cell);
      const handle = table.handleAt(cell);
      if (handle === NO_HANDLE) return handle;
      const block = this.blockOf(handle);
      const at = this.placeOf(handle);
      if (readVarint(block.bytes, at) !== length) continue;
      if (equalBytes(block, at + varintBytes(length), member.block, member.start, length)) return handle;
    }
  }

  #remove(hash: number, handle: Handle): void {
    this.#index.remove(hash, handle);
    this.#elements.remove(handle);
  }
}

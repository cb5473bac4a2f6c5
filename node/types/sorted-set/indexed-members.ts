// A big sorted set: a dictionary from members to scores, and a tree that keeps the dictionary's handles in order.
import { Block, Slice, type Span } from '../../../protocol/bytes.ts';
import type { ValueObject } from '../../engine/value-type.ts';
import { Dictionary, NO_HANDLE } from '../dictionary/dictionary.ts';
import { expectElement, touchElements } from '../dictionary/lookahead.ts';
import type { ChangeableMembers, Members } from './members.ts';
import { RankTree } from './rank-tree.ts';

const TREE_OVERHEAD_BYTES = 400;
const scoreBytes = new Slice(Block.allocate(8), 0, 8);
const removedHandles = new Int32Array(128);

export class IndexedMembers implements ChangeableMembers, ValueObject {
  readonly dictionary: Dictionary;
  readonly #tree: RankTree;

  constructor(original?: IndexedMembers) {
    this.dictionary = original ? original.dictionary.clone() : new Dictionary();
    this.#tree = original ? original.#tree.clone(this.dictionary) : new RankTree(this.dictionary);
  }

  static copyOf(members: Members, first: number, count: number): IndexedMembers {
    const copy = new IndexedMembers();
    for (let rank = first; rank < first + count; rank++) copy.put(members.memberAt(rank), members.scoreAt(rank));
    return copy;
  }

  get size(): number {
    return this.dictionary.size;
  }

  get usedBytes(): number {
    return this.dictionary.usedBytes + TREE_OVERHEAD_BYTES + this.#tree.usedBytes;
  }

  clone(): IndexedMembers {
    return new IndexedMembers(this);
  }

  memberAt(rank: number): Slice {
    return this.dictionary.memberOf(this.#tree.handleAt(rank));
  }

  scoreAt(rank: number): number {
    return this.#tree.scoreAt(rank);
  }

  expect(first: number, count: number): void {
    for (let rank = first; rank < first + count; rank++) expectElement(this.dictionary, this.#tree.handleAt(rank));
    touchElements();
  }

  scoreOf(member: Span): number {
    const handle = this.dictionary.find(member);
    return handle === NO_HANDLE ? Number.NaN : this.dictionary.numberAt(handle);
  }

  countBefore(score: number, member: Span | undefined, orEqual: boolean): number {
    return this.#tree.countBefore(score, member, orEqual);
  }

  put(member: Span, score: number): number {
    const { dictionary, size } = this;
    scoreBytes.block.view.setFloat64(0, score, true);
    const handle = dictionary.findOrAdd(member, scoreBytes);
    const previous = dictionary.size > size ? Number.NaN : dictionary.numberAt(handle);
    if (previous === score) return previous;
    if (dictionary.size === size) {
      this.#tree.remove(previous, member);
      dictionary.setValue(handle, scoreBytes);
    }
    this.#tree.insert(score, member, handle);
    return previous;
  }

  remove(member: Span): boolean {
    const handle = this.dictionary.find(member);
    if (handle === NO_HANDLE) return false;
    this.#tree.remove(this.dictionary.numberAt(handle), member);
    this.dictionary.removeAt(handle);
    return true;
  }

  removeRanks(first: number, count: number): void {
    for (let left = count; left > 0; ) {
      const removed = this.#tree.removeRun(first, left, removedHandles);
      for (let index = 0; index < removed; index++) this.dictionary.removeAt(removedHandles[index]);
      left -= removed;
    }
  }
}

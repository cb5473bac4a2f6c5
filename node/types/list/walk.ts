// Reads a list's elements one after another, in either direction.
import type { Block, Slice } from '../../../protocol/bytes.ts';
import type { Chunk } from './chunk.ts';
import { type End, elementAt, storedBytes } from './items.ts';

/** Void once the list changes. It does not know where the list ends: the caller counts. */
export class Walk {
  readonly #from: End;
  #block: Block;
  #at: number;
  #chunk: Chunk | undefined;

  /** From a boundary between items, in this chunk or else in a packed list. */
  constructor(block: Block, at: number, from: End, chunk: Chunk | undefined) {
    this.#block = block;
    this.#at = at;
    this.#from = from;
    this.#chunk = chunk;
  }

  next(): Slice {
    const isForward = this.#from === 'left';
    const chunk = this.#chunk;
    if (chunk !== undefined && this.#at === (isForward ? chunk.end : chunk.start)) {
      const following = (isForward ? chunk.next : chunk.previous) as Chunk;
      this.#chunk = following;
      this.#block = following.block;
      this.#at = isForward ? following.start : following.end;
    }
    const element = elementAt(this.#block, this.#at, this.#from);
    this.#at += isForward ? storedBytes(element) : -storedBytes(element);
    return element;
  }
}

// A big list: a chain of chunks. Both ends change in constant time, and no change moves more than a chunk or two.
import { type Block, copyBytes, type Span } from '../../../protocol/bytes.ts';
import type { ValueObject } from '../../engine/value-type.ts';
import { Chunk } from './chunk.ts';
import { type End, elementAt, sieve, storedBytes, writeElement } from './items.ts';
import { Walk } from './walk.ts';

const CHUNK_BYTES = 8 * 1024;
const MIN_CHUNK_BYTES = 256;
/** Chunks of long elements are larger, so that one allocation still serves many. */
const MAX_CHUNK_BYTES = 256 * 1024;
const ITEMS_PER_LARGE_CHUNK = 32;
/** The heap objects that stand for one chunk. */
const CHUNK_OVERHEAD_BYTES = 360;

export class Deque implements ValueObject {
  length = 0;
  itemBytes = 0;
  #head: Chunk | undefined = undefined;
  #tail: Chunk | undefined = undefined;
  /** The last one emptied, so that a queue of steady length allocates nothing. */
  #spare: Chunk | undefined = undefined;
  #chainBytes = 0;
  /** The index, within the chunk that `#find` gave, of the element that it was asked for. */
  #foundIndex = 0;

  get usedBytes(): number {
    return this.#chainBytes + (this.#spare?.capacity ?? 0);
  }

  clone(): Deque {
    const copy = new Deque();
    for (let chunk = this.#head; chunk; chunk = chunk.next)
      copy.appendRun(chunk.block, chunk.start, chunk.end, chunk.count);
    return copy;
  }

  appendRun(block: Block, start: number, end: number, count: number): void {
    this.#link(new Chunk(end - start).append(block, start, end, count), this.#tail, undefined);
    this.#grew(count, end - start);
  }

  /** Copies all the items, as one run. */
  copyTo(block: Block, start: number): void {
    for (let chunk = this.#head, at = start; chunk; at += chunk.itemBytes, chunk = chunk.next)
      copyBytes(chunk.block, chunk.start, chunk.end, block, at);
  }

  /** Starts with the element at `index`, and goes away from that end. */
  walk(index: number, from: End): Walk {
    const chunk = this.#find(index);
    return new Walk(chunk.block, chunk.seek(this.#foundIndex + (from === 'left' ? 0 : 1)), from, chunk);
  }

  push(end: End, element: Span): void {
    const bytes = storedBytes(element);
    const isLeft = end === 'left';
    let chunk = isLeft ? this.#head : this.#tail;
    if (chunk === undefined || bytes > (isLeft ? chunk.start : chunk.capacity - chunk.end))
      chunk = this.#extend(end, chunk, bytes);
    writeElement(chunk.block, isLeft ? chunk.start - bytes : chunk.end, element);
    if (isLeft) chunk.start -= bytes;
    else chunk.end += bytes;
    chunk.count++;
    this.#grew(1, bytes);
  }

  /** At least one element must remain. */
  discard(end: End, count: number): void {
    const isLeft = end === 'left';
    let left = count;
    let chunk = (isLeft ? this.#head : this.#tail) as Chunk;
    for (; chunk.count <= left; chunk = (isLeft ? this.#head : this.#tail) as Chunk) {
      left -= chunk.count;
      this.#cut(chunk, chunk.start, chunk.end, chunk.count);
      this.#unlink(chunk);
      this.#spare = chunk.capacity <= Math.min(MAX_CHUNK_BYTES, this.itemBytes / 2) ? chunk : undefined;
    }
    if (isLeft) this.#cut(chunk, chunk.start, chunk.seek(left), left);
    else this.#cut(chunk, chunk.seek(chunk.count - left), chunk.end, left);
    if (chunk.freeBytes > CHUNK_BYTES + this.itemBytes) this.#fit(chunk);
  }

  /** Puts the element before the one at `index`, which must exist, or else in its place. */
  put(index: number, element: Span, replaces: boolean): void {
    const chunk = this.#find(index);
    const countBefore = this.#foundIndex;
    let at = chunk.seek(countBefore);
    const bytes = storedBytes(element);
    if (replaces) {
      const oldBytes = storedBytes(elementAt(chunk.block, at, 'left'));
      if (oldBytes === bytes) {
        writeElement(chunk.block, at, element);
        return;
      }
      this.#cut(chunk, at, at + oldBytes, 1);
      at = Math.max(at, chunk.start);
    }
    const hasRoom = bytes <= chunk.freeBytes;
    const target = hasRoom ? chunk : this.#split(chunk, at, countBefore, bytes);
    writeElement(target.block, target.open(hasRoom ? at : 0, bytes), element);
    target.count++;
    this.#grew(1, bytes);
    this.#tidy(target, 'left');
    if (!hasRoom) this.#tidy(chunk, 'left');
  }

  /** Returns how many went. */
  removeEqual(unwanted: Span, from: End, limit: number): number {
    let removed = 0;
    for (let chunk = from === 'left' ? this.#head : this.#tail; chunk && removed < limit; ) {
      const following: Chunk | undefined = from === 'left' ? chunk.next : chunk.previous;
      const gap = sieve(chunk.block, chunk.start, chunk.end, unwanted, from, limit - removed);
      if (gap.itemCount > 0) {
        removed += gap.itemCount;
        this.#cut(chunk, gap.start, gap.end, gap.itemCount);
        this.#tidy(chunk, from);
      }
      chunk = following;
    }
    return removed;
  }

  #find(index: number): Chunk {
    const isNearHead = 2 * index < this.length;
    let chunk = (isNearHead ? this.#head : this.#tail) as Chunk;
    let distance = isNearHead ? index : this.length - 1 - index;
    for (; distance >= chunk.count; chunk = (isNearHead ? chunk.next : chunk.previous) as Chunk)
      distance -= chunk.count;
    this.#foundIndex = isNearHead ? distance : chunk.count - 1 - distance;
    return chunk;
  }

  /** Adds an empty chunk at that end, which has room for an item of this size. */
  #extend(end: End, outermost: Chunk | undefined, bytes: number): Chunk {
    if (outermost && outermost.freeBytes > outermost.capacity / 4) this.#fit(outermost);
    const usual = Math.min(MAX_CHUNK_BYTES, Math.max(CHUNK_BYTES, ITEMS_PER_LARGE_CHUNK * bytes));
    const wanted = Math.min(usual, Math.max(MIN_CHUNK_BYTES, Math.floor(this.itemBytes / 4)));
    const spare = this.#spare;
    const chunk = spare && spare.capacity >= bytes ? spare : new Chunk(bytes * Math.max(1, Math.floor(wanted / bytes)));
    this.#spare = undefined;
    chunk.start = chunk.end = end === 'left' ? chunk.capacity : 0;
    return end === 'left' ? this.#link(chunk, undefined, this.#head) : this.#link(chunk, this.#tail, undefined);
  }

  /** Links an empty chunk in at a boundary between two items of this one. */
  #split(chunk: Chunk, at: number, countBefore: number, capacity: number): Chunk {
    if (countBefore > 0) {
      const front = new Chunk(at - chunk.start).append(chunk.block, chunk.start, at, countBefore);
      chunk.cut(chunk.start, at, countBefore);
      this.#link(front, chunk.previous, chunk);
    }
    return this.#link(new Chunk(capacity), chunk.previous, chunk);
  }

  /** Gives back what a chunk no longer needs, and joins it to its neighbour on that side if both are small. */
  #tidy(chunk: Chunk, side: End): void {
    const first = side === 'left' ? chunk.previous : chunk;
    const second = first?.next;
    if (chunk.count === 0) {
      this.#unlink(chunk);
    } else if (first && second && first.itemBytes + second.itemBytes <= (3 * CHUNK_BYTES) / 4) {
      const bytes = first.itemBytes + second.itemBytes;
      this.#link(new Chunk(bytes + (bytes >>> 2)).appendAll(first).appendAll(second), first, second);
      this.#unlink(first);
      this.#unlink(second);
    } else if (chunk.freeBytes > chunk.itemBytes + MIN_CHUNK_BYTES) {
      this.#fit(chunk);
    }
  }

  /** Swaps the chunk for one with no free room. */
  #fit(chunk: Chunk): void {
    this.#link(new Chunk(chunk.itemBytes).appendAll(chunk), chunk.previous, chunk);
    this.#unlink(chunk);
  }

  #cut(chunk: Chunk, start: number, end: number, count: number): void {
    chunk.cut(start, end, count);
    this.#grew(-count, start - end);
  }

  #grew(count: number, bytes: number): void {
    this.length += count;
    this.itemBytes += bytes;
  }

  #link(chunk: Chunk, previous: Chunk | undefined, next: Chunk | undefined): Chunk {
    this.#join(previous, chunk);
    this.#join(chunk, next);
    this.#chainBytes += chunk.capacity + CHUNK_OVERHEAD_BYTES;
    return chunk;
  }

  #unlink(chunk: Chunk): void {
    this.#join(chunk.previous, chunk.next);
    chunk.previous = chunk.next = undefined;
    this.#chainBytes -= chunk.capacity + CHUNK_OVERHEAD_BYTES;
  }

  #join(first: Chunk | undefined, second: Chunk | undefined): void {
    if (first) first.next = second;
    else this.#head = second;
    if (second) second.previous = first;
    else this.#tail = first;
  }
}

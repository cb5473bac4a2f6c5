// One open-addressing table of the index. It holds the keys whose hashes share their first `depth` bits, placed by the
// bits that follow, so the cells are nearly in hash order and a walk can resume from a hash however tables change.
import { equalBytes } from '../../protocol/bytes.ts';
import { type Arena, NO_REF, offsetOf, type Ref } from './arena.ts';
import type { Key } from './key.ts';
import { HEADER_BYTES, keyLengthOf } from './record.ts';

export const HASH_SPACE = 2 ** 32;
export const MIN_BITS = 3;
/** Beyond 2^13 cells a table splits, so growth never moves more than a few thousand entries at once. */
export const MAX_BITS = 13;

export class KeyTable {
  /** A hash and a reference for each cell. A cell is named by the index of its hash. */
  cells: Int32Array;
  count = 0;
  depth: number;
  bits: number;
  /** No key here expires before this. */
  earliestDeadline = Number.POSITIVE_INFINITY;

  constructor(depth: number, bits: number) {
    this.depth = depth;
    this.bits = bits;
    this.cells = new Int32Array(2 << bits);
  }

  get isFull(): boolean {
    return this.count >= 3 << (this.bits - 2);
  }

  get isSparse(): boolean {
    return this.bits > MIN_BITS && this.count < 1 << (this.bits - 3);
  }

  homeOf(hash: number): number {
    return ((hash << this.depth) >>> (32 - this.bits)) << 1;
  }

  /** The first cell from `from` that is empty or has this hash. */
  probe(hash: number, from: number): number {
    const { cells } = this;
    const mask = (2 << this.bits) - 1;
    let cell = from & mask;
    while (cells[cell] !== hash && cells[cell + 1] !== NO_REF) cell = (cell + 2) & mask;
    return cell;
  }

  /** The key's cell, or the empty one where it belongs. */
  locate(key: Key, arena: Arena): number {
    const length = key.end - key.start;
    for (let cell = this.homeOf(key.hash); ; cell += 2) {
      cell = this.probe(key.hash, cell);
      const ref = this.cells[cell + 1];
      if (ref === NO_REF) return cell;
      const block = arena.blockOf(ref);
      const at = offsetOf(ref);
      if (
        keyLengthOf(block.view, at) === length &&
        equalBytes(block, at + HEADER_BYTES, key.block, key.start, length)
      ) {
        return cell;
      }
    }
  }

  refAt(cell: number): Ref {
    return this.cells[cell + 1];
  }

  fill(cell: number, hash: number, ref: Ref): void {
    if (this.cells[cell + 1] === NO_REF) this.count++;
    this.cells[cell] = hash;
    this.cells[cell + 1] = ref;
  }

  /** Later entries of the run move back into the gap, so there are no tombstones. */
  vacate(cell: number): void {
    const { cells } = this;
    const mask = (2 << this.bits) - 1;
    let gap = cell;
    for (let next = (gap + 2) & mask; cells[next + 1] !== NO_REF; next = (next + 2) & mask) {
      if (((next - this.homeOf(cells[next])) & mask) < ((next - gap) & mask)) continue;
      cells[gap] = cells[next];
      cells[gap + 1] = cells[next + 1];
      gap = next;
    }
    cells[gap + 1] = NO_REF;
    this.count--;
  }

  /** For an entry that is known not to be here. */
  insert(hash: number, ref: Ref): void {
    const mask = (2 << this.bits) - 1;
    let cell = this.homeOf(hash);
    while (this.cells[cell + 1] !== NO_REF) cell = (cell + 2) & mask;
    this.fill(cell, hash, ref);
  }

  resize(bits: number): void {
    const old = this.cells;
    this.cells = new Int32Array(2 << bits);
    this.bits = bits;
    this.count = 0;
    for (let cell = 0; cell < old.length; cell += 2)
      if (old[cell + 1] !== NO_REF) this.insert(old[cell], old[cell + 1]);
  }

  /** The unsigned hash after the last one that this table covers, given any that it does. */
  endAfter(hash: number): number {
    const width = 2 ** (32 - this.depth);
    return hash - (hash % width) + width;
  }

  /** Adds the entries whose unsigned hash is at least `from` and whose home is among the next `span` cells. */
  collect(from: number, span: number, refs: Ref[]): number {
    const { cells } = this;
    const mask = (2 << this.bits) - 1;
    const firstHome = this.homeOf(from);
    const endHome = Math.min(firstHome + 2 * span, cells.length);
    // `position` runs on past the table's end, since the last run may wrap around.
    for (let position = firstHome; position < endHome || cells[(position & mask) + 1] !== NO_REF; position += 2) {
      const hash = cells[position & mask];
      const ref = cells[(position & mask) + 1];
      if (ref === NO_REF || hash >>> 0 < from) continue;
      const home = this.homeOf(hash);
      if (home < endHome && home <= position && position - home <= mask) refs.push(ref);
    }
    const hashesPerCell = 2 ** (32 - this.depth - this.bits);
    return this.endAfter(from) - ((cells.length - endHome) / 2) * hashesPerCell;
  }
}

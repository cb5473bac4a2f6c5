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

/** Deadlines are summed up for each run of 2^6 homes, so finding a due key means looking at a few dozen. */
const RUN_BITS = 6;
const NEVER = Number.POSITIVE_INFINITY;

/** What all the tables of a database take, beyond their least size. */
export interface IndexSize {
  bytes: number;
}

const extraBytesOf = (bits: number): number => (8 << bits) - (8 << MIN_BITS);

export class KeyTable {
  /** A hash and a reference for each cell. A cell is named by the index of its hash. */
  cells: Int32Array;
  count = 0;
  depth: number;
  bits: number;
  /** No key here expires before this. */
  earliestDeadline = NEVER;
  readonly size: IndexSize;
  /** The same for each run, once there has been a deadline. */
  #runDeadlines: number[] | undefined = undefined;

  constructor(depth: number, bits: number, size: IndexSize) {
    this.depth = depth;
    this.bits = bits;
    this.cells = new Int32Array(2 << bits);
    this.size = size;
    size.bytes += extraBytesOf(bits);
  }

  /** Enough for this many keys, as far as one table goes. */
  static bitsFor(count: number): number {
    return Math.min(MAX_BITS, Math.max(MIN_BITS, 32 - Math.clz32(count + Math.floor(count / 3))));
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

  /** The cell that holds this very entry, or else an empty one. It reads no record, so the reference may be stale. */
  locateRef(hash: number, ref: Ref): number {
    let cell = this.probe(hash, this.homeOf(hash));
    while (this.refAt(cell) !== ref && this.refAt(cell) !== NO_REF) cell = this.probe(hash, cell + 2);
    return cell;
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
    this.size.bytes += extraBytesOf(bits) - extraBytesOf(this.bits);
    this.bits = bits;
    this.count = 0;
    this.assumeDeadline(this.earliestDeadline);
    for (let cell = 0; cell < old.length; cell += 2)
      if (old[cell + 1] !== NO_REF) this.insert(old[cell], old[cell + 1]);
  }

  noteDeadline(hash: number, deadline: number): void {
    this.#runDeadlines ??= this.#runsOf(NEVER);
    const run = this.#runOf(hash);
    if (deadline >= this.#runDeadlines[run]) return;
    this.#runDeadlines[run] = deadline;
    this.earliestDeadline = Math.min(this.earliestDeadline, deadline);
  }

  /** For when entries have changed runs: any run may hold this deadline, until a sweep has looked. */
  assumeDeadline(deadline: number): void {
    this.earliestDeadline = deadline;
    this.#runDeadlines = deadline === NEVER ? undefined : this.#runsOf(deadline);
  }

  /**
   * Visits the next run, from that of the unsigned hash `from`, that may have a deadline before `before`, and returns
   * the hash after it. `visit` changes nothing, and gives the deadline to remember for the entry.
   */
  sweep(from: number, before: number, visit: (ref: Ref) => number): number {
    const deadlines = this.#runDeadlines;
    const end = this.endAfter(from);
    if (deadlines === undefined || this.earliestDeadline >= before) return end;
    const runHashes = 2 ** (32 - this.depth) / deadlines.length;
    let run = this.#runOf(from | 0);
    while (run < deadlines.length && deadlines[run] >= before) run++;
    if (run < deadlines.length) {
      const refs: Ref[] = [];
      this.collect(end - (deadlines.length - run) * runHashes, 1 << RUN_BITS, refs);
      let earliest = NEVER;
      for (const ref of refs) earliest = Math.min(earliest, visit(ref));
      deadlines[run++] = earliest;
    }
    if (run === deadlines.length) this.earliestDeadline = deadlines.reduce((one, other) => Math.min(one, other));
    return end - (deadlines.length - run) * runHashes;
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
    const firstHome = this.homeOf(from | 0);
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

  #runOf(hash: number): number {
    return this.homeOf(hash) >>> (RUN_BITS + 1);
  }

  #runsOf(deadline: number): number[] {
    return new Array(1 << Math.max(0, this.bits - RUN_BITS)).fill(deadline);
  }
}

// The keys of one slot: a directory of tables that split as they fill (extendible hashing), so growth has no long pause
// and never needs twice the memory.
import { invariant } from '../../runtime/invariant.ts';
import { NO_REF } from './arena.ts';
import { type IndexSize, KeyTable, MAX_BITS } from './key-table.ts';

const splitting = new Int32Array(2 << MAX_BITS);

export class KeyIndex {
  count = 0;
  expiringCount = 0;
  /** Of its records in the arena. */
  cellBytes = 0;
  #directory: KeyTable[];
  #depth = 0;

  constructor(size: IndexSize, expectedCount: number) {
    this.#directory = [new KeyTable(0, KeyTable.bitsFor(expectedCount), size)];
  }

  tableOf(hash: number): KeyTable {
    return this.#directory[this.#placeOf(hash)];
  }

  /** The table for this hash, grown first if one more key would overfill it. */
  tableWithRoom(hash: number): KeyTable {
    let table = this.tableOf(hash);
    while (table.isFull) {
      if (table.bits < MAX_BITS) table.resize(table.bits + 1);
      else this.#split(table, hash);
      table = this.tableOf(hash);
    }
    return table;
  }

  /** In two steps, because a shift by 32 would be a shift by none. */
  #placeOf(hash: number): number {
    return (hash >>> 1) >>> (31 - this.#depth);
  }

  #split(lower: KeyTable, anyHash: number): void {
    invariant(lower.depth + MAX_BITS < 32, 'hashes are spread over the tables');
    if (lower.depth === this.#depth) {
      this.#directory = this.#directory.flatMap((table) => [table, table]);
      this.#depth++;
    }
    const upper = new KeyTable(++lower.depth, MAX_BITS, lower.size);
    upper.assumeDeadline(lower.earliestDeadline);
    lower.assumeDeadline(lower.earliestDeadline);
    const half = 1 << (this.#depth - lower.depth);
    const first = this.#placeOf(anyHash) & -(2 * half);
    this.#directory.fill(upper, first + half, first + 2 * half);

    splitting.set(lower.cells);
    lower.cells.fill(NO_REF);
    lower.count = 0;
    for (let cell = 0; cell < splitting.length; cell += 2) {
      if (splitting[cell + 1] !== NO_REF) this.tableOf(splitting[cell]).insert(splitting[cell], splitting[cell + 1]);
    }
  }
}

// Finds a dictionary's handles by the hashes of their members. The leading bits of a hash choose a table, and a table
// that has grown to its limit splits in two, so no change moves more than a few thousand cells. Unlike the index of
// keys, tables come in every size, which keeps them about three quarters full.
import type { Handle } from './elements.ts';

const MIN_CELLS = 8;
const MAX_CELLS = 8192;
const MAX_LOAD = 0.85;
const FRESH_LOAD = 0.62;
const MIN_LOAD = 0.2;
const TABLE_OVERHEAD_BYTES = 240;
/** Handles are stored plus one, so that a new table is empty as it is. */
const EMPTY = 0;

export class HandleTable {
  /** A hash and a handle for each cell. A cell is named by the index of its hash. */
  readonly cells: Int32Array;
  /** How many leading bits its hashes share. */
  readonly depth: number;
  count = 0;

  constructor(depth: number, cells: Int32Array) {
    this.depth = depth;
    this.cells = cells;
  }

  static sizedFor(depth: number, count: number): HandleTable {
    return new HandleTable(depth, new Int32Array(2 * Math.max(MIN_CELLS, Math.ceil(count / FRESH_LOAD))));
  }

  get usedBytes(): number {
    return TABLE_OVERHEAD_BYTES + 4 * this.cells.length;
  }

  /** Mixed first, since the leading bits are the same throughout the table. */
  homeOf(hash: number): number {
    return (Math.imul(Math.imul(hash, 0x9e3779b1) >>> 16, this.cells.length >> 1) >>> 16) << 1;
  }

  after(cell: number): number {
    return cell + 2 === this.cells.length ? 0 : cell + 2;
  }

  /** The first cell from `from` that is empty or has this hash. */
  probe(hash: number, from: number): number {
    const { cells } = this;
    let cell = from;
    while (cells[cell] !== hash && cells[cell + 1] !== EMPTY) cell = this.after(cell);
    return cell;
  }

  /** `NO_HANDLE` for an empty cell. */
  handleAt(cell: number): Handle {
    return this.cells[cell + 1] - 1;
  }

  insert(hash: number, handle: Handle): void {
    const { cells } = this;
    let cell = this.homeOf(hash);
    while (cells[cell + 1] !== EMPTY) cell = this.after(cell);
    cells[cell] = hash;
    cells[cell + 1] = handle + 1;
    this.count++;
  }

  /** Closes the gap with later cells of the run that may lie there. */
  remove(hash: number, handle: Handle): void {
    const { cells } = this;
    let gap = this.homeOf(hash);
    while (this.handleAt(gap) !== handle) gap = this.after(gap);
    for (let cell = this.after(gap); cells[cell + 1] !== EMPTY; cell = this.after(cell)) {
      const home = this.homeOf(cells[cell]);
      if (gap < cell ? home > gap && home <= cell : home > gap || home <= cell) continue;
      cells[gap] = cells[cell];
      cells[gap + 1] = cells[cell + 1];
      gap = cell;
    }
    cells[gap + 1] = EMPTY;
    this.count--;
  }
}

export class HandleIndex {
  #directory = [HandleTable.sizedFor(0, 0)];
  #depth = 0;
  usedBytes = this.#directory[0].usedBytes;

  tableOf(hash: number): HandleTable {
    return this.#directory[this.#placeOf(hash)];
  }

  insert(hash: number, handle: Handle): void {
    const table = this.tableOf(hash);
    table.insert(hash, handle);
    if (2 * table.count > table.cells.length * MAX_LOAD) this.#rebuild(table, hash);
  }

  remove(hash: number, handle: Handle): void {
    const table = this.tableOf(hash);
    table.remove(hash, handle);
    if (2 * table.count < table.cells.length * MIN_LOAD && table.cells.length > 2 * MIN_CELLS) {
      this.#rebuild(table, hash);
    }
  }

  clone(): HandleIndex {
    const copy = new HandleIndex();
    copy.#depth = this.#depth;
    copy.usedBytes = this.usedBytes;
    copy.#directory = [];
    let twin = this.#directory[0];
    this.#directory.forEach((table, place) => {
      if (table !== this.#directory[place - 1]) {
        twin = new HandleTable(table.depth, table.cells.slice());
        twin.count = table.count;
      }
      copy.#directory.push(twin);
    });
    return copy;
  }

  #placeOf(hash: number): number {
    return this.#depth === 0 ? 0 : hash >>> (32 - this.#depth);
  }

  /** Replaces the table with one of the right size for its count, or with two. */
  #rebuild(old: HandleTable, anyHash: number): void {
    const { cells, depth, count } = old;
    const splits = count > MAX_CELLS * FRESH_LOAD;
    if (splits && depth === this.#depth) {
      this.#directory = this.#directory.flatMap((table) => [table, table]);
      this.#depth++;
    }
    const places = 1 << (this.#depth - depth);
    const first = this.#placeOf(anyHash) & -places;
    this.usedBytes -= old.usedBytes;
    if (splits) {
      let upperCount = 0;
      for (let cell = 0; cell < cells.length; cell += 2) {
        if (cells[cell + 1] !== EMPTY && cells[cell] << depth < 0) upperCount++;
      }
      this.#install(HandleTable.sizedFor(depth + 1, count - upperCount), first, places / 2);
      this.#install(HandleTable.sizedFor(depth + 1, upperCount), first + places / 2, places / 2);
    } else {
      this.#install(HandleTable.sizedFor(depth, count), first, places);
    }
    for (let cell = 0; cell < cells.length; cell += 2) {
      if (cells[cell + 1] !== EMPTY) this.tableOf(cells[cell]).insert(cells[cell], old.handleAt(cell));
    }
  }

  #install(table: HandleTable, first: number, places: number): void {
    this.#directory.fill(table, first, first + places);
    this.usedBytes += table.usedBytes;
  }
}

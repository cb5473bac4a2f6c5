// Rows of one size that begin with an ID, in order, off the heap. They lie in pages of a few hundred, and two binary
// searches find one.
import { Slice } from '../../../protocol/bytes.ts';
import { StreamId } from './id.ts';
import { Page, type Tally } from './page.ts';

const PAGE_ROWS = 512;

/** A place in a table. It is void once a row is added or removed. */
export class Row {
  readonly #pages: readonly Page[];
  readonly #rowBytes: number;
  pageIndex: number;
  at: number;

  constructor(pages: readonly Page[], rowBytes: number, pageIndex: number, at: number) {
    this.#pages = pages;
    this.#rowBytes = rowBytes;
    this.pageIndex = pageIndex;
    this.at = at;
  }

  /** False past the last row. */
  get exists(): boolean {
    return this.#pages.length > 0 && this.at < this.#pages[this.pageIndex].end;
  }

  get view(): DataView {
    return this.#pages[this.pageIndex].block.view;
  }

  get id(): StreamId {
    return StreamId.at(this.view, this.at);
  }

  has(id: StreamId): boolean {
    return this.exists && this.id.compare(id) === 0;
  }

  advance(): void {
    this.at += this.#rowBytes;
    if (this.exists || this.pageIndex === this.#pages.length - 1) return;
    this.at = this.#pages[++this.pageIndex].start;
  }
}

export class IdTable {
  size = 0;
  readonly #tally: Tally;
  readonly #rowBytes: number;
  /** Only a sole page may be empty. */
  readonly #pages: Page[] = [];

  constructor(tally: Tally, rowBytes: number) {
    this.#tally = tally;
    this.#rowBytes = rowBytes;
  }

  /** The table must have a row. */
  get lastId(): StreamId {
    return this.#lastIdOf(this.#pages[this.#pages.length - 1]);
  }

  /** The first row that is not less than the ID. */
  seek(id: StreamId): Row {
    const pages = this.#pages;
    const rowBytes = this.#rowBytes;
    if (pages.length === 0) return new Row(pages, rowBytes, 0, 0);
    let index = pages.length - 1;
    if (this.size === 0 || this.lastId.compare(id) < 0) return new Row(pages, rowBytes, index, pages[index].end);
    for (let low = 0; low < index; ) {
      const middle = (low + index) >> 1;
      if (this.#lastIdOf(pages[middle]).compare(id) < 0) low = middle + 1;
      else index = middle;
    }
    const { block, start, length } = pages[index];
    let row = 0;
    for (let high = ((length / rowBytes) | 0) - 1; row < high; ) {
      const middle = (row + high) >> 1;
      if (StreamId.at(block.view, start + middle * rowBytes).compare(id) < 0) row = middle + 1;
      else high = middle;
    }
    return new Row(pages, rowBytes, index, start + row * rowBytes);
  }

  /** Adds a row where `seek` found none. The place then names the new row, whose other bytes are the caller's to fill. */
  insert(row: Row, id: StreamId): void {
    const pages = this.#pages;
    if (pages.length === 0) pages.push(Page.empty(this.#tally));
    if (pages[row.pageIndex].length === PAGE_ROWS * this.#rowBytes) this.#split(row);
    row.at = pages[row.pageIndex].splice(row.at, 0, this.#rowBytes);
    id.write(row.view, row.at);
    this.size++;
  }

  remove({ pageIndex, at }: Row): void {
    this.#pages[pageIndex].splice(at, this.#rowBytes, 0);
    this.size--;
    if (!this.#joinIfSmall(pageIndex)) this.#joinIfSmall(pageIndex - 1);
  }

  copyFrom(source: IdTable): void {
    for (const page of source.#pages) this.#pages.push(Page.copyOf(this.#tally, page));
    this.size = source.size;
  }

  release(): void {
    for (const page of this.#pages) page.release();
  }

  #lastIdOf({ block, end }: Page): StreamId {
    return StreamId.at(block.view, end - this.#rowBytes);
  }

  /** IDs mostly come in order, so a page that overflows at its end is left full. */
  #split(row: Row): void {
    const page = this.#pages[row.pageIndex];
    const { block, start, end, length } = page;
    const cut = row.at === end ? end : start + (length >> 1);
    const upper = cut === end ? Page.empty(this.#tally, length) : Page.copyOf(this.#tally, new Slice(block, cut, end));
    this.#pages.splice(row.pageIndex + 1, 0, upper);
    page.splice(cut, end - cut, 0);
    if (cut === end) page.shrinkToFit();
    if (row.at >= cut) row.pageIndex++;
    row.at = row.at >= cut ? upper.start + row.at - cut : page.start + row.at - start;
  }

  /** Makes one page of this and the next, if either is empty or both together are small. */
  #joinIfSmall(index: number): boolean {
    const pages = this.#pages;
    if (index < 0 || index + 1 >= pages.length) return false;
    const lower = pages[index];
    const upper = pages[index + 1];
    const isSmall = lower.length + upper.length <= (PAGE_ROWS / 2) * this.#rowBytes;
    if (!isSmall && lower.length > 0 && upper.length > 0) return false;
    const goneIndex = lower.length === 0 ? index : index + 1;
    if (goneIndex > index) lower.append(upper);
    pages.splice(goneIndex, 1)[0].release();
    return true;
  }
}

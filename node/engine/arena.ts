// Memory outside the JavaScript heap: pages of one size class each, addressed by 32-bit references.
import { Block, EMPTY_BLOCK } from '../../protocol/bytes.ts';
import { refusals } from '../../protocol/resp/errors.ts';

/** A page number and an offset in units of 8 bytes. Page 0 does not exist, so 0 is no reference. */
export type Ref = number;
export const NO_REF = 0;
export const MAX_CELL_BYTES = 128 * 1024;

const UNIT_BITS = 3;
const OFFSET_BITS = 17;
const PAGE_BYTES = 1 << (OFFSET_BITS + UNIT_BITS);
const PAGE_ADDRESSES = 1 << OFFSET_BITS;
const MAX_PAGES = 2 ** (32 - OFFSET_BITS);
const NO_CELL = -1;
/** The first byte of a freed cell. A cell in use must start with another. */
const FREED = 0xff;
const NEXT_FREE_AT = 4;

/** Steps of 8 bytes up to 128, then eight steps to each doubling, so a cell wastes at most an eighth. */
export function sizeClassOf(bytes: number): number {
  const units = (bytes - 1) >>> UNIT_BITS;
  if (units < 16) return units;
  const shift = 28 - Math.clz32(units);
  return 8 * shift + (units >>> shift);
}

function cellBytesOf(sizeClass: number): number {
  if (sizeClass < 16) return (sizeClass + 1) << UNIT_BITS;
  return (9 + (sizeClass & 7)) << ((sizeClass >>> 3) - 1 + UNIT_BITS);
}

export function offsetOf(ref: Ref): number {
  return (ref & ((1 << OFFSET_BITS) - 1)) << UNIT_BITS;
}

/** References as unsigned numbers, which is the order that `collect` follows. */
export function addressOf(ref: Ref): number {
  return ref >>> 0;
}

class Page {
  readonly block = Block.allocate(PAGE_BYTES);
  readonly number: number;
  readonly sizeClass: number;
  readonly cellBytes: number;
  readonly capacity: number;
  used = 0;
  /** No cell from here on has ever been used. */
  freshOffset = 0;
  /** Freed cells form a list. */
  firstFree = NO_CELL;
  /** Its place among the pages of its class that have room. */
  openIndex = 0;

  constructor(number: number, sizeClass: number) {
    this.number = number;
    this.sizeClass = sizeClass;
    this.cellBytes = cellBytesOf(sizeClass);
    this.capacity = Math.floor(PAGE_BYTES / this.cellBytes);
  }
}

const NO_PAGES: Page[] = [];

export class Arena {
  /** The bytes of the cells in use. */
  usedBytes = 0;
  readonly #blocks: Block[] = [EMPTY_BLOCK];
  readonly #pages: (Page | undefined)[] = [undefined];
  readonly #freeNumbers: number[] = [];
  readonly #openPages: Page[][] = new Array(sizeClassOf(MAX_CELL_BYTES) + 1).fill(NO_PAGES);

  /** The address after the last page. */
  get endAddress(): number {
    return this.#pages.length * PAGE_ADDRESSES;
  }

  blockOf(ref: Ref): Block {
    return this.#blocks[ref >>> OFFSET_BITS];
  }

  /** For a change of many steps, which could not be undone if a late one found no page. */
  requireRoom(): void {
    if (this.#pages.length - this.#freeNumbers.length > MAX_PAGES - this.#openPages.length) throw refusals.arenaFull;
  }

  /** Cells never move, and their content starts undefined. */
  allocate(bytes: number): Ref {
    const sizeClass = sizeClassOf(bytes);
    const open = this.#openPages[sizeClass];
    const page = open.length > 0 ? open[open.length - 1] : this.#addPage(sizeClass);
    let offset = page.firstFree;
    if (offset === NO_CELL) {
      offset = page.freshOffset;
      page.freshOffset += page.cellBytes;
    } else {
      page.firstFree = page.block.view.getInt32(offset + NEXT_FREE_AT, true);
    }
    if (++page.used === page.capacity) this.#openPages[sizeClass].pop();
    this.usedBytes += page.cellBytes;
    return (page.number << OFFSET_BITS) | (offset >>> UNIT_BITS);
  }

  free(ref: Ref): void {
    const page = this.#pages[ref >>> OFFSET_BITS] as Page;
    const open = this.#openPages[page.sizeClass];
    page.block.view.setUint8(offsetOf(ref), FREED);
    page.block.view.setInt32(offsetOf(ref) + NEXT_FREE_AT, page.firstFree, true);
    page.firstFree = offsetOf(ref);
    this.usedBytes -= page.cellBytes;
    if (page.used-- === page.capacity) page.openIndex = open.push(page) - 1;
    // The last open page stays, or one key coming and going would allocate a page each time.
    if (page.used === 0 && open.length > 1) this.#dropPage(page, open);
  }

  /** Adds those in use among the next `count` cells of one page, and returns the address to go on from. */
  collect(address: number, count: number, refs: Ref[]): number {
    const number = address >>> OFFSET_BITS;
    const page = this.#pages[number];
    const nextPage = (number + 1) * PAGE_ADDRESSES;
    if (!page) return nextPage;
    const { cellBytes, freshOffset } = page;
    const { bytes } = page.block;
    // Since the last call, the page's number may have gone to one with other cells.
    let offset = Math.ceil(offsetOf(address) / cellBytes) * cellBytes;
    for (const end = Math.min(freshOffset, offset + count * cellBytes); offset < end; offset += cellBytes) {
      if (bytes[offset] !== FREED) refs.push((number << OFFSET_BITS) | (offset >>> UNIT_BITS));
    }
    return offset < freshOffset ? number * PAGE_ADDRESSES + (offset >>> UNIT_BITS) : nextPage;
  }

  #addPage(sizeClass: number): Page {
    const number = this.#freeNumbers.pop() ?? this.#pages.length;
    if (number === MAX_PAGES) throw refusals.arenaFull;
    const page = new Page(number, sizeClass);
    this.#pages[number] = page;
    this.#blocks[number] = page.block;
    this.#openPages[sizeClass] = [page];
    return page;
  }

  #dropPage(page: Page, open: Page[]): void {
    const last = open.pop() as Page;
    if (last !== page) {
      open[page.openIndex] = last;
      last.openIndex = page.openIndex;
    }
    this.#pages[page.number] = undefined;
    this.#blocks[page.number] = EMPTY_BLOCK;
    this.#freeNumbers.push(page.number);
  }
}

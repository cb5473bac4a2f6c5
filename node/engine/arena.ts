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
  readonly block: Block;
  /** Its memory has held other cells, so all of it is resident. */
  readonly isReused: boolean;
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

  constructor(number: number, sizeClass: number, reused: Block | undefined) {
    this.block = reused ?? Block.allocate(PAGE_BYTES);
    this.isReused = reused !== undefined;
    this.number = number;
    this.sizeClass = sizeClass;
    this.cellBytes = cellBytesOf(sizeClass);
    this.capacity = Math.floor(PAGE_BYTES / this.cellBytes);
  }

  /** Resident, and not in use. */
  get spareBytes(): number {
    return (this.isReused ? this.capacity * this.cellBytes : this.freshOffset) - this.used * this.cellBytes;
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
  /** The memory of pages that have emptied, for any size class to take. */
  #emptyBlocks: Block[] = [];
  /** The page whose cells are being moved elsewhere. It is not open. */
  #draining: Page | undefined = undefined;
  #drainedAddress = 0;

  /** What is held and not in use. */
  get spareBytes(): number {
    let bytes = this.#emptyBlocks.length * PAGE_BYTES + (this.#draining?.spareBytes ?? 0);
    for (const open of this.#openPages) for (const page of open) bytes += page.spareBytes;
    return bytes;
  }

  get hasRoom(): boolean {
    return this.#pages.length - this.#freeNumbers.length <= MAX_PAGES - this.#openPages.length;
  }

  get isDraining(): boolean {
    return this.#draining !== undefined;
  }

  /** The address after the last page. */
  get endAddress(): number {
    return this.#pages.length * PAGE_ADDRESSES;
  }

  blockOf(ref: Ref): Block {
    return this.#blocks[ref >>> OFFSET_BITS];
  }

  cellBytesAt(ref: Ref): number {
    return (this.#pages[ref >>> OFFSET_BITS] as Page).cellBytes;
  }

  /** For a change of many steps, which could not be undone if a late one found no page. */
  requireRoom(): void {
    if (!this.hasRoom) throw refusals.arenaFull;
  }

  /** The cell's content starts undefined. */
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
    page.block.view.setUint8(offsetOf(ref), FREED);
    page.block.view.setInt32(offsetOf(ref) + NEXT_FREE_AT, page.firstFree, true);
    page.firstFree = offsetOf(ref);
    this.usedBytes -= page.cellBytes;
    if (page.used-- === page.capacity) page.openIndex = this.#openPages[page.sizeClass].push(page) - 1;
    if (page.used === 0) this.#noteEmpty(page);
  }

  /** Lets go of the empty pages that no size class has taken. */
  dropEmptyPages(): void {
    this.#emptyBlocks = [];
  }

  /** Closes the page with the most to spare, which goes as soon as the caller has moved its cells. */
  startDraining(): void {
    let sparsest: Page | undefined;
    for (const open of this.#openPages)
      for (const page of open) if (page.spareBytes > (sparsest?.spareBytes ?? 0)) sparsest = page;
    if (sparsest === undefined) return;
    this.#close(sparsest);
    this.#draining = sparsest;
    this.#drainedAddress = sparsest.number * PAGE_ADDRESSES;
    if (sparsest.used === 0) this.#noteEmpty(sparsest);
  }

  /** Adds those in use among the next `count` cells of the page that is draining. The caller must free them all. */
  collectDraining(count: number, refs: Ref[]): void {
    this.#drainedAddress = this.collect(this.#drainedAddress, count, refs);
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
    const page = new Page(number, sizeClass, this.#emptyBlocks.pop());
    this.#pages[number] = page;
    this.#blocks[number] = page.block;
    this.#openPages[sizeClass] = [page];
    return page;
  }

  #noteEmpty(page: Page): void {
    if (page === this.#draining) {
      this.#draining = undefined;
      this.#dropPage(page);
    } else if (this.#openPages[page.sizeClass].length > 1) {
      // The last open page stays, or one key coming and going would make a page each time.
      this.#close(page);
      this.#emptyBlocks.push(page.block);
      this.#dropPage(page);
    }
  }

  #close(page: Page): void {
    const open = this.#openPages[page.sizeClass];
    const last = open.pop() as Page;
    if (last === page) return;
    open[page.openIndex] = last;
    last.openIndex = page.openIndex;
  }

  #dropPage(page: Page): void {
    this.#pages[page.number] = undefined;
    this.#blocks[page.number] = EMPTY_BLOCK;
    this.#freeNumbers.push(page.number);
  }
}

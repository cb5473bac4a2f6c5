// The elements of a dictionary, by handle: a page's number and a slot in it.
import type { Block, Span } from '../../../protocol/bytes.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import { PAGE_SLOTS, Page, SLOT_BITS } from './page.ts';
import { PageCounts } from './page-counts.ts';

/** From 0 to 2^31 - 2. It names one element until that is removed, and the same element in a clone. */
export type Handle = number;
export const NO_HANDLE = -1;

const MAX_PAGES = 2 ** (31 - SLOT_BITS) - 1;
const SLOT_MASK = PAGE_SLOTS - 1;
/** Stands for every page that has been emptied. Nothing is added to it. */
const NO_PAGE = new Page();

export class Elements {
  count = 0;
  usedBytes = 0;
  #pages: Page[] = [];
  /** The numbers of the pages that have a free slot. The last is filled first. */
  #open: number[] = [];
  #counts = new PageCounts();

  /** Every handle is below this. */
  get endHandle(): number {
    return this.#pages.length << SLOT_BITS;
  }

  blockOf(handle: Handle): Block {
    return this.#pages[handle >> SLOT_BITS].blockOf(handle & SLOT_MASK);
  }

  placeOf(handle: Handle): number {
    return this.#pages[handle >> SLOT_BITS].placeOf(handle & SLOT_MASK);
  }

  add(member: Span, value: Span): Handle {
    if (this.#open.length === 0) this.#addPage();
    const number = this.#open[this.#open.length - 1];
    if (this.#pages[number] === NO_PAGE) this.#pages[number] = new Page();
    const page = this.#pages[number];
    const bytesBefore = page.usedBytes;
    const slot = page.add(member, value);
    this.usedBytes += page.usedBytes - bytesBefore;
    if (page.count === PAGE_SLOTS) this.#open.pop();
    this.#counts.change(number, 1);
    this.count++;
    return (number << SLOT_BITS) | slot;
  }

  replace(handle: Handle, member: Span, value: Span): void {
    const page = this.#pages[handle >> SLOT_BITS];
    const bytesBefore = page.usedBytes;
    page.replace(handle & SLOT_MASK, member, value);
    this.usedBytes += page.usedBytes - bytesBefore;
  }

  remove(handle: Handle): void {
    const number = handle >> SLOT_BITS;
    const page = this.#pages[number];
    if (page.count === PAGE_SLOTS) this.#open.push(number);
    this.usedBytes -= page.usedBytes;
    page.remove(handle & SLOT_MASK);
    // The page that fills next stays, or one element coming and going would allocate each time.
    if (page.count === 0 && number !== this.#open[this.#open.length - 1]) this.#pages[number] = NO_PAGE;
    else this.usedBytes += page.usedBytes;
    this.#counts.change(number, -1);
    this.count--;
  }

  after(handle: Handle): Handle {
    const pages = this.#pages;
    let slot = (handle + 1) & SLOT_MASK;
    for (let number = (handle + 1) >> SLOT_BITS; number < pages.length; number++, slot = 0) {
      const page = pages[number];
      for (; slot < page.slotCount; slot++) if (page.holds(slot)) return (number << SLOT_BITS) | slot;
    }
    return NO_HANDLE;
  }

  before(handle: Handle): Handle {
    let last = (handle - 1) & SLOT_MASK;
    for (let number = (handle - 1) >> SLOT_BITS; number >= 0; number--, last = SLOT_MASK) {
      const page = this.#pages[number];
      for (let slot = Math.min(last, page.slotCount - 1); slot >= 0; slot--) {
        if (page.holds(slot)) return (number << SLOT_BITS) | slot;
      }
    }
    return NO_HANDLE;
  }

  random(): Handle {
    const number = this.#counts.pageOf(Math.floor(Math.random() * this.count));
    return (number << SLOT_BITS) | this.#pages[number].randomSlot();
  }

  clone(): Elements {
    const copy = new Elements();
    copy.count = this.count;
    copy.usedBytes = this.usedBytes;
    copy.#pages = this.#pages.map((page) => (page === NO_PAGE ? page : page.clone()));
    copy.#open = this.#open.slice();
    copy.#counts = this.#counts.clone();
    return copy;
  }

  #addPage(): void {
    const pages = this.#pages;
    if (pages.length === MAX_PAGES) throw refusals.because('a collection holds at most 2,147,482,624 elements');
    const page = new Page();
    // Only once a spare page is a small share of the whole.
    if (pages.length >= 8) page.prepareLike(pages[pages.length - 1]);
    this.usedBytes += page.usedBytes;
    this.#open.push(pages.push(page) - 1);
    this.#counts.addPage();
  }
}

// Walks a stream's entries in either direction. It is void once an entry is added or removed.
import type { Slice } from '../../../protocol/bytes.ts';
import { readVarint, varintBytes } from '../../../protocol/varint.ts';
import { itemAt, itemEnd } from '../pack.ts';
import { ID_BYTES, StreamId, ZERO_ID } from './id.ts';
import type { Page } from './page.ts';
import * as segment from './segment.ts';

export class Cursor {
  /** Of the entry that it is on. */
  id = ZERO_ID;
  fieldCount = 0;
  pageIndex = 0;
  segmentAt = 0;
  entryAt = 0;
  readonly #pages: readonly Page[];
  #baseId = ZERO_ID;
  #segmentEnd = 0;
  /** Where a step forwards begins. */
  #nextAt = 0;
  #itemAt = 0;
  /** Zero if the entry has its own names. */
  #sharedNameAt = 0;
  /** The entries of the segment that steps backwards have yet to visit. */
  #earlier: number[] | undefined = undefined;

  /** It starts just before the first entry that is not less than the ID; without one, after the last entry. */
  constructor(pages: readonly Page[], from: StreamId | undefined) {
    this.#pages = pages;
    if (pages.length === 0 || pages[0].length === 0) return;
    let low = 0;
    for (let high = pages.length - 1; low < high; ) {
      const middle = (low + high + 1) >> 1;
      if (beginsAfter(pages[middle], pages[middle].start, from)) high = middle - 1;
      else low = middle;
    }
    const page = pages[low];
    let at = page.start;
    for (let next = segment.segmentEnd(page, at); next < page.end; next = segment.segmentEnd(page, at)) {
      if (beginsAfter(page, next, from)) break;
      at = next;
    }
    this.#enter(low, at);
    this.#nextAt = from ? segment.findEntry(page, at, from) : this.#segmentEnd;
  }

  get page(): Page {
    return this.#pages[this.pageIndex];
  }

  get startsSegment(): boolean {
    return this.entryAt === segment.firstEntryAt(this.page, this.segmentAt);
  }

  get endsSegment(): boolean {
    return this.#nextAt === this.#segmentEnd;
  }

  /** At least the bytes of the entry's names and values. */
  get entryBytes(): number {
    return this.#nextAt - this.entryAt + segment.firstEntryAt(this.page, this.segmentAt) - this.segmentAt;
  }

  next(): boolean {
    if (this.#nextAt === this.#segmentEnd) {
      if (this.#segmentEnd === 0) return false;
      if (this.#segmentEnd < this.page.end) this.#enter(this.pageIndex, this.#segmentEnd);
      else if (this.pageIndex + 1 === this.#pages.length) return false;
      else this.#enter(this.pageIndex + 1, this.#pages[this.pageIndex + 1].start);
      this.#nextAt = segment.firstEntryAt(this.page, this.segmentAt);
    }
    this.#land(this.#nextAt);
    return true;
  }

  /** A cursor keeps to the direction of its first step. */
  previous(): boolean {
    if (this.#segmentEnd === 0) return false;
    this.#earlier ??= this.#entriesBefore(this.#nextAt);
    if (this.#earlier.length === 0) {
      const isFirst = this.segmentAt === this.page.start;
      if (isFirst && this.pageIndex === 0) return false;
      const index = isFirst ? this.pageIndex - 1 : this.pageIndex;
      const page = this.#pages[index];
      this.#enter(index, segment.segmentBefore(page, isFirst ? page.end : this.segmentAt));
      this.#earlier = this.#entriesBefore(this.#segmentEnd);
    }
    this.#land(this.#earlier.pop() as number);
    return true;
  }

  /** Call this and `value` in turn, `fieldCount` times. */
  name(): Slice {
    if (this.#sharedNameAt === 0) return this.value();
    const name = itemAt(this.page.block, this.#sharedNameAt);
    this.#sharedNameAt = name.end;
    return name;
  }

  value(): Slice {
    const value = itemAt(this.page.block, this.#itemAt);
    this.#itemAt = value.end;
    return value;
  }

  #enter(pageIndex: number, segmentAt: number): void {
    this.pageIndex = pageIndex;
    this.segmentAt = segmentAt;
    this.#baseId = segment.baseIdOf(this.page, segmentAt);
    this.#segmentEnd = segment.segmentEnd(this.page, segmentAt);
  }

  #entriesBefore(end: number): number[] {
    const { page } = this;
    const places: number[] = [];
    for (let at = segment.firstEntryAt(page, this.segmentAt); at < end; at = itemEnd(page.block, at)) places.push(at);
    return places;
  }

  #land(entryAt: number): void {
    const { bytes, view } = this.page.block;
    const bodyBytes = readVarint(bytes, entryAt);
    let at = entryAt + varintBytes(bodyBytes);
    this.entryAt = entryAt;
    this.#nextAt = at + bodyBytes;
    const tag = readVarint(bytes, at);
    at += varintBytes(tag);
    if (tag & segment.HAS_WHOLE_ID) {
      this.id = StreamId.at(view, at);
      at += ID_BYTES;
    } else {
      this.id = this.#baseId.later(tag >> segment.FLAG_BITS, readVarint(bytes, at));
      at += varintBytes(this.id.sequenceLow);
    }
    const isShared = (tag & segment.SHARES_NAMES) !== 0;
    const countAt = isShared ? this.segmentAt + segment.SEGMENT_HEADER_BYTES : at;
    this.fieldCount = readVarint(bytes, countAt);
    const namesAt = countAt + varintBytes(this.fieldCount);
    this.#sharedNameAt = isShared ? namesAt : 0;
    this.#itemAt = isShared ? at : namesAt;
  }
}

function beginsAfter(page: Page, segmentAt: number, id: StreamId | undefined): boolean {
  return id !== undefined && segment.baseIdOf(page, segmentAt).compare(id) > 0;
}

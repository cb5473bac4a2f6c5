// A stream's entries and counters. Its methods change the value and log the step; `Groups` does the same for its groups.
import type { Span } from '../../../protocol/bytes.ts';
import type { Entry } from '../../engine/entry.ts';
import { HEAD_BYTES, Head, StreamBody } from './body.ts';
import { Cursor } from './cursor.ts';
import { StreamId, ZERO_ID } from './id.ts';
import { Page } from './page.ts';
import * as segment from './segment.ts';
import { bytesOfId, Step } from './steps.ts';

export const MAX_ENTRY_BYTES = 1 << 30;
export const MAX_ENTRY_FIELDS = 1 << 20;

const MAX_PACKED_BYTES = 4096;
/** A page takes no further segment once it is this long. */
const FULL_PAGE_BYTES = 32 << 10;
/** Whatever the settings say, since a deletion moves its segment's bytes. */
const MAX_SEGMENT_BYTES = 1 << 20;

export function totalBytes(items: readonly Span[]): number {
  let bytes = 0;
  for (let index = 0; index < items.length; index++) bytes += items[index].end - items[index].start;
  return bytes;
}

const NO_PAGES: Page[] = [];

/** A missing key reads as an empty stream, and is created by its first change. */
export class Stream {
  readonly entry: Entry;
  body: StreamBody | undefined;
  pages = NO_PAGES;

  constructor(entry: Entry) {
    this.entry = entry;
    this.body = entry.object as StreamBody | undefined;
    if (entry.exists) this.pages = this.body ? this.body.pages : [Page.within(entry, HEAD_BYTES)];
  }

  get length(): number {
    return this.entry.exists ? this.#head.getFloat64(this.#at(Head.length), true) : 0;
  }

  /** How many entries it has ever been given. */
  get addedCount(): number {
    return this.entry.exists ? this.#head.getFloat64(this.#at(Head.addedCount), true) : 0;
  }

  get segmentCount(): number {
    return this.entry.exists ? this.#head.getInt32(this.#at(Head.segmentCount), true) : 0;
  }

  /** New entries must be greater, though its entry may be gone. */
  get lastId(): StreamId {
    return this.entry.exists ? StreamId.at(this.#head, this.#at(Head.lastId)) : ZERO_ID;
  }

  get maxDeletedId(): StreamId {
    return this.entry.exists ? StreamId.at(this.#head, this.#at(Head.maxDeletedId)) : ZERO_ID;
  }

  /** Of the oldest entry; 0-0 if there is none. */
  get firstId(): StreamId {
    const cursor = this.from(ZERO_ID);
    return cursor.next() ? cursor.id : ZERO_ID;
  }

  /** Of the newest entry; 0-0 if there is none. */
  get topId(): StreamId {
    const cursor = this.after(undefined);
    return cursor.previous() ? cursor.id : ZERO_ID;
  }

  /** Its `next` gives the entries from this ID on. */
  from(id: StreamId): Cursor {
    return new Cursor(this.pages, id);
  }

  /** Its `next` gives the entries after this ID, and its `previous` the others. Without an ID it is after them all. */
  after(id: StreamId | undefined): Cursor {
    return new Cursor(this.pages, id?.next());
  }

  find(id: StreamId): Cursor | undefined {
    const cursor = this.from(id);
    return cursor.next() && cursor.id.compare(id) === 0 ? cursor : undefined;
  }

  /** Whether the settings leave no room in the last segment for these names and values. */
  needsSegment(items: readonly Span[]): boolean {
    if (this.length === 0) return true;
    const { streamNodeMaxEntries, streamNodeMaxBytes } = this.entry.keyspace.settings;
    const page = this.#lastPage;
    const tailBytes = this.#tailBytes;
    if (tailBytes + totalBytes(items) >= (streamNodeMaxBytes || MAX_SEGMENT_BYTES)) return true;
    return streamNodeMaxEntries > 0 && segment.addedCountOf(page, page.end - tailBytes) >= streamNodeMaxEntries;
  }

  /** The ID must be greater than `lastId`. The items are names and values in turn. */
  add(id: StreamId, items: readonly Span[], wantsSegment: boolean): void {
    this.#create();
    const bytes = totalBytes(items) + items.length;
    if (!this.body && this.entry.end - this.entry.start + bytes > MAX_PACKED_BYTES) this.unpack();
    const opensSegment = wantsSegment || this.length === 0 || this.#tailBytes + bytes > MAX_SEGMENT_BYTES;
    if (opensSegment) this.#openSegment(id, items);
    this.#tailBytes = segment.appendEntry(this.#lastPage, this.#tailBytes, id, items);
    id.write(this.#head, this.#at(Head.lastId));
    this.#head.setFloat64(this.#at(Head.addedCount), this.addedCount + 1, true);
    this.#count(1, 0);
    const operands = this.entry.log(opensSegment ? Step.addToNewSegment : Step.add);
    operands.bytes(bytesOfId(id)).count(items.length >> 1);
    for (let index = 0; index < items.length; index++) operands.bytes(items[index]);
  }

  /** Whether the entry was there. */
  delete(id: StreamId): boolean {
    const cursor = this.find(id);
    if (!cursor) return false;
    const { page, pageIndex } = cursor;
    this.#removeEntries(page, cursor.segmentAt, cursor.entryAt, 1);
    if (page.length === 0 && this.pages.length > 1) this.pages.splice(pageIndex, 1)[0].release();
    if (pageIndex >= this.pages.length - 1) this.#measureTail();
    if (id.compare(this.maxDeletedId) > 0) id.write(this.#head, this.#at(Head.maxDeletedId));
    this.entry.log(Step.delete).bytes(bytesOfId(id));
    return true;
  }

  /** Removes the oldest entries, of which there must be so many. */
  trim(count: number): void {
    const { pages } = this;
    let index = 0;
    for (let left = count; left > 0; ) {
      const page = pages[index];
      const removedCount = Math.min(left, segment.entryCountOf(page, page.start));
      this.#removeEntries(page, page.start, segment.firstEntryAt(page, page.start), removedCount);
      left -= removedCount;
      if (page.length === 0 && index < pages.length - 1) pages[index++].release();
    }
    if (index > 0) pages.splice(0, index);
    if (pages.length === 1) this.#measureTail();
    this.entry.log(Step.trim).number(count);
  }

  /** The last ID must not be less than any entry's. */
  setHistory(lastId: StreamId, maxDeletedId: StreamId, addedCount: number): void {
    this.#create();
    lastId.write(this.#head, this.#at(Head.lastId));
    maxDeletedId.write(this.#head, this.#at(Head.maxDeletedId));
    this.#head.setFloat64(this.#at(Head.addedCount), addedCount, true);
    this.entry.log(Step.setHistory).bytes(bytesOfId(lastId)).bytes(bytesOfId(maxDeletedId)).number(addedCount);
  }

  /** For a saved stream, whose last segment has lost entries. */
  restoreSegmentHistory(lastAddedId: StreamId, addedCount: number): void {
    segment.setHistory(this.#lastPage, this.#lastPage.end - this.#tailBytes, lastAddedId, addedCount);
  }

  /** Moves the stream out of its record, if it is still there. */
  unpack(): StreamBody {
    if (this.body) return this.body;
    this.#create();
    this.body = new StreamBody(this.entry, this.pages);
    this.pages = this.body.pages;
    this.entry.hold(this.body);
    return this.body;
  }

  get #head(): DataView {
    return (this.body ? this.body.head : this.entry.block).view;
  }

  #at(offset: number): number {
    return this.body ? offset : this.entry.start + offset;
  }

  get #lastPage(): Page {
    return this.pages[this.pages.length - 1];
  }

  get #tailBytes(): number {
    return this.#head.getInt32(this.#at(Head.tailBytes), true);
  }

  set #tailBytes(bytes: number) {
    this.#head.setInt32(this.#at(Head.tailBytes), bytes, true);
  }

  #create(): void {
    const { entry } = this;
    if (entry.exists) return;
    const at = entry.splice(entry.start, 0, HEAD_BYTES);
    entry.block.bytes.fill(0, at, at + HEAD_BYTES);
    this.pages = [Page.within(entry, HEAD_BYTES)];
  }

  #openSegment(id: StreamId, items: readonly Span[]): void {
    const { body, pages } = this;
    if (body && this.#lastPage.length >= FULL_PAGE_BYTES) {
      this.#lastPage.shrinkToFit();
      // A long stream will fill the page, and can afford to have it whole from the start.
      pages.push(Page.empty(body, Math.min(pages.length, 9) * (FULL_PAGE_BYTES / 8)));
    }
    this.#tailBytes = segment.openSegment(this.#lastPage, id, items);
    this.#count(0, 1);
  }

  #removeEntries(page: Page, segmentAt: number, entryAt: number, count: number): void {
    this.#count(-count, count === segment.entryCountOf(page, segmentAt) ? -1 : 0);
    segment.removeEntries(page, segmentAt, entryAt, count);
  }

  #measureTail(): void {
    const page = this.#lastPage;
    this.#tailBytes = page.length === 0 ? 0 : page.end - segment.segmentBefore(page, page.end);
  }

  #count(addedEntries: number, addedSegments: number): void {
    this.#head.setFloat64(this.#at(Head.length), this.length + addedEntries, true);
    this.#head.setInt32(this.#at(Head.segmentCount), this.segmentCount + addedSegments, true);
  }
}

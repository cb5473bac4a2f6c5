// A segment of a stream as the RDB format has it: an ID, and a listpack of
//   entries, deleted entries, count of names, the names, 0, and then for each entry
//   flags, its ID less the node's in two numbers, [count of names], its values [with their names], elements so far.
import { type Slice, type Span, sameBytes } from '../../protocol/bytes.ts';
import type { Int64 } from '../../protocol/integer.ts';
import type { Cursor } from '../types/stream/cursor.ts';
import { ID_BYTES, StreamId } from '../types/stream/id.ts';
import { entryCountOf } from '../types/stream/segment.ts';
import { bytesOfId } from '../types/stream/steps.ts';
import { MAX_ENTRY_FIELDS, totalBytes } from '../types/stream/stream.ts';
import { requireFormat, requireWithinLimit } from './format.ts';
import { ListpackReader, ListpackWriter } from './listpack.ts';
import type { RdbReader } from './reader.ts';
import type { RdbWriter } from './writer.ts';

const IS_DELETED = 1;
const SHARES_NAMES = 2;
/** The flags and the ID. */
const LEADING_ELEMENTS = 3;

export function idIn({ block, start, length }: Slice): StreamId {
  requireFormat(length === ID_BYTES, 'an ID has the wrong size');
  return StreamId.at(block.view, start);
}

function countIn(listpack: ListpackReader): number {
  const count = Number(listpack.integer());
  requireFormat(count >= 0, 'a count is negative');
  return count;
}

function readStrings(listpack: ListpackReader, perField: number): Slice[] {
  const fieldCount = countIn(listpack);
  const strings: Slice[] = [];
  while (strings.length < fieldCount * perField) {
    strings.push(listpack.next());
    requireWithinLimit(strings.length <= MAX_ENTRY_FIELDS * perField, `an entry has over ${MAX_ENTRY_FIELDS} fields`);
  }
  return strings;
}

const sum = (base: bigint, difference: Int64): bigint => BigInt.asUintN(64, base + BigInt(difference));

/** Visits the entries that are not marked as deleted, with their names and values in turn. */
export function readNode(reader: RdbReader, visit: (id: StreamId, items: Span[], isFirst: boolean) => void): void {
  const { exactMs, exactSequence } = idIn(reader.string());
  const listpack = new ListpackReader(reader.string());
  const [statedCount, deletedCount] = [countIn(listpack), countIn(listpack)];
  const names = readStrings(listpack, 1);
  requireFormat(countIn(listpack) === 0, "a node's names have no end");
  let count = 0;
  for (let left = statedCount + deletedCount; left > 0; left--) {
    const flags = countIn(listpack);
    const id = StreamId.of(sum(exactMs, listpack.integer()), sum(exactSequence, listpack.integer()));
    const items = flags & SHARES_NAMES ? [] : readStrings(listpack, 2);
    if (flags & SHARES_NAMES) for (const name of names) items.push(name, listpack.next());
    const elementCount = LEADING_ELEMENTS + (flags & SHARES_NAMES ? names.length : items.length + 1);
    requireFormat(countIn(listpack) === elementCount && items.length > 0, 'an entry is miscounted');
    if (flags & IS_DELETED) continue;
    reader.charge(ID_BYTES + totalBytes(items) + 4 * items.length);
    visit(id, items, count++ === 0);
  }
  requireFormat(count === statedCount && listpack.isAtEnd, 'a node is miscounted');
}

function itemsOf(cursor: Cursor): Span[] {
  return Array.from({ length: 2 * cursor.fieldCount }, (_, index) =>
    index % 2 === 0 ? cursor.name() : cursor.value(),
  );
}

/** Writes the segment whose first entry the cursor is on, and leaves it on the last. */
export function writeNode(writer: RdbWriter, cursor: Cursor): void {
  const base = cursor.id;
  let items = itemsOf(cursor);
  const names = items.filter((_, index) => index % 2 === 0);
  const listpack = new ListpackWriter(writer.limitBytes);
  listpack.integer(entryCountOf(cursor.page, cursor.segmentAt)).integer(0).integer(names.length);
  for (const name of names) listpack.string(name);
  listpack.integer(0);
  for (; ; items = itemsOf(cursor)) {
    const { id, fieldCount } = cursor;
    const isShared = fieldCount === names.length && names.every((name, index) => sameBytes(name, items[2 * index]));
    listpack.integer(isShared ? SHARES_NAMES : 0);
    listpack.integer(BigInt.asIntN(64, id.exactMs - base.exactMs));
    listpack.integer(BigInt.asIntN(64, id.exactSequence - base.exactSequence));
    if (!isShared) listpack.integer(fieldCount);
    for (const [index, item] of items.entries()) if (!isShared || index % 2 === 1) listpack.string(item);
    listpack.integer(LEADING_ELEMENTS + (isShared ? fieldCount : items.length + 1));
    if (cursor.endsSegment) break;
    cursor.next();
  }
  writer.string(bytesOfId(base)).string(listpack.finish());
}

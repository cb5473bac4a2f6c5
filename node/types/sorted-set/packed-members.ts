// A small sorted set in its key's record: [count: 2], and then in order each member and its score, as two items.
// A score takes 1, 2 or 4 bytes if it is a whole number that fits, and otherwise 8.
import { type Block, compareBytes, type Slice, type Span } from '../../../protocol/bytes.ts';
import type { Entry } from '../../engine/entry.ts';
import { MAX_PACKED_BYTES } from '../../engine/record.ts';
import { findItem, itemAt, itemBytes, itemEnd, NOT_FOUND, writeItem } from '../pack.ts';
import type { ChangeableMembers } from './members.ts';

const COUNT_BYTES = 2;
const SMALLEST_PAIR_BYTES = 3;
const LARGEST_SCORE_BYTES = 9;

/** Where the first members start in the set that was last read by rank, since items can only be walked forwards. */
const known = { places: new Int32Array(Math.ceil(MAX_PACKED_BYTES / SMALLEST_PAIR_BYTES)), count: 0, ticket: 0 };

function widthOf(score: number): number {
  if (!Object.is(score | 0, score)) return 8;
  return (score << 24) >> 24 === score ? 1 : (score << 16) >> 16 === score ? 2 : 4;
}

function readScore({ view }: Block, at: number): number {
  const width = view.getUint8(at);
  if (width === 1) return view.getInt8(at + 1);
  if (width === 2) return view.getInt16(at + 1, true);
  return width === 4 ? view.getInt32(at + 1, true) : view.getFloat64(at + 1, true);
}

function writeScore({ view }: Block, at: number, score: number): void {
  const width = widthOf(score);
  view.setUint8(at, width);
  if (width === 1) view.setInt8(at + 1, score);
  else if (width === 2) view.setInt16(at + 1, score, true);
  else if (width === 4) view.setInt32(at + 1, score, true);
  else view.setFloat64(at + 1, score, true);
}

const pairEnd = (block: Block, at: number): number => itemEnd(block, itemEnd(block, at));

export class PackedMembers implements ChangeableMembers, Span {
  readonly #entry: Entry;
  /** `known` is about this set as long as their tickets match. */
  #ticket = -1;

  constructor(entry: Entry) {
    this.#entry = entry;
  }

  get block(): Block {
    return this.#entry.block;
  }

  get start(): number {
    return this.#entry.start + COUNT_BYTES;
  }

  get end(): number {
    return this.#entry.end;
  }

  get size(): number {
    const { block, start, end } = this.#entry;
    return start === end ? 0 : block.view.getUint16(start, true);
  }

  /** Whether it could stay packed with this member, whatever its score. */
  hasRoomFor(member: Span): boolean {
    const { settings } = this.#entry.keyspace;
    if (!this.#entry.fits(COUNT_BYTES + itemBytes(member) + LARGEST_SCORE_BYTES)) return false;
    const isWithinLimits =
      this.size < settings.zsetMaxListpackEntries && member.end - member.start <= settings.zsetMaxListpackValue;
    return isWithinLimits || findItem(this, member, 2) !== NOT_FOUND;
  }

  memberAt(rank: number): Slice {
    return itemAt(this.block, this.#placeOf(rank));
  }

  scoreAt(rank: number): number {
    return readScore(this.block, itemEnd(this.block, this.#placeOf(rank)));
  }

  /** They lie together, and were touched with their key. */
  expect(): void {}

  scoreOf(member: Span): number {
    const at = findItem(this, member, 2);
    return at === NOT_FOUND ? Number.NaN : readScore(this.block, itemEnd(this.block, at));
  }

  countBefore(score: number, member: Span | undefined, orEqual: boolean): number {
    const { block, end } = this;
    let count = 0;
    for (let at = this.start; at < end; count++) {
      const scoreAt = itemEnd(block, at);
      const own = readScore(block, scoreAt);
      if (own > score) break;
      if (!(own < score) && (member ? compareBytes(itemAt(block, at), member) : 0) >= (orEqual ? 1 : 0)) break;
      at = itemEnd(block, scoreAt);
    }
    return count;
  }

  put(member: Span, score: number): number {
    const entry = this.#entry;
    const found = findItem(this, member, 2);
    const previous = found === NOT_FOUND ? Number.NaN : readScore(this.block, itemEnd(this.block, found));
    if (previous === score) return previous;
    if (found !== NOT_FOUND && widthOf(previous) === widthOf(score)) {
      this.#move(found, member, score);
      return previous;
    }
    if (entry.start === entry.end) {
      entry.splice(entry.start, 0, COUNT_BYTES);
      this.#resize(0);
    }
    if (!Number.isNaN(previous)) this.remove(member);
    const place = this.#placeOf(this.countBefore(score, member, false));
    const at = entry.splice(place, 0, itemBytes(member) + 1 + widthOf(score));
    writeScore(entry.block, writeItem(entry.block, at, member), score);
    this.#resize(this.size + 1);
    return previous;
  }

  remove(member: Span): boolean {
    const at = findItem(this, member, 2);
    if (at === NOT_FOUND) return false;
    this.#entry.splice(at, pairEnd(this.block, at) - at, 0);
    this.#resize(this.size - 1);
    return true;
  }

  removeRanks(first: number, count: number): void {
    const at = this.#placeOf(first);
    this.#entry.splice(at, this.#placeOf(first + count) - at, 0);
    this.#resize(this.size - count);
  }

  /** For a pair that keeps its size. */
  #move(from: number, member: Span, score: number): void {
    const { block } = this;
    const pairBytes = pairEnd(block, from) - from;
    const place = this.#placeOf(this.countBefore(score, member, false));
    const to = place > from ? place - pairBytes : place;
    if (to > from) block.bytes.copyWithin(from, from + pairBytes, place);
    else if (to < from) block.bytes.copyWithin(to + pairBytes, to, from);
    writeScore(block, writeItem(block, to, member), score);
    this.#ticket = -1;
  }

  #resize(size: number): void {
    this.block.view.setUint16(this.#entry.start, size, true);
    this.#ticket = -1;
  }

  #placeOf(rank: number): number {
    const { places } = known;
    if (this.#ticket !== known.ticket) {
      this.#ticket = ++known.ticket;
      places[0] = this.start;
      known.count = 1;
    }
    const { block } = this;
    for (; known.count <= rank; known.count++) places[known.count] = pairEnd(block, places[known.count - 1]);
    return places[rank];
  }
}

// SORT and SORT_RO. Text is ordered by its bytes, as Redis orders it in the C locale.
import { bufferOf, type Slice, type Span } from '../../../protocol/bytes.ts';
import type { SORT_COMMANDS } from '../../../protocol/commands/table.ts';
import { parseDouble } from '../../../protocol/double.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import type { Key } from '../../engine/key.ts';
import { Notice } from '../../engine/notices.ts';
import { LIST, SET, SORTED_SET } from '../../engine/record.ts';
import { List } from '../../types/list/list.ts';
import { MemberSet } from '../../types/set/member-set.ts';
import { SortedSet } from '../../types/sorted-set/sorted-set.ts';
import type { NodeCall, NodeHandlers } from '../call.ts';
import { deleteKey } from '../keys.ts';
import { Column, requireSortable } from './column.ts';
import { SortPattern } from './pattern.ts';

const LEAST_NORMAL_DOUBLE = 2 ** -1022;

interface Request {
  by: SortPattern | undefined;
  /** A BY pattern without a star turns sorting off. */
  isSorted: boolean;
  isAlpha: boolean;
  isDescending: boolean;
  offset: number;
  /** Negative for all. */
  count: number;
  readonly gets: SortPattern[];
  /** Only the last STORE counts. */
  destinationAt: number | undefined;
}

/** The collection that is sorted. */
interface Source {
  readonly size: number;
  /** A set has no order of its own. */
  readonly isOrdered: boolean;
  /** Adds some elements in the collection's order, or its reverse. `count` is at least 1. */
  read(column: Column, isReversed: boolean, skipped: number, count: number): void;
}

function patternAt({ args, node }: NodeCall, index: number, option: 'BY' | 'GET'): SortPattern {
  const pattern = new SortPattern(args.bytes(index));
  const isUsed = option === 'GET' || pattern.hasStar;
  if (node.keyspace.slotted && isUsed && !pattern.staysIn(args.key(1).slot)) {
    throw refusals.because(
      `${option} option of SORT denied in Cluster mode when keys formed by the pattern may be in different slots.`,
    );
  }
  return pattern;
}

function readRequest(call: NodeCall, mayStore: boolean): Request {
  const { args } = call;
  const request: Request = {
    by: undefined,
    isSorted: true,
    isAlpha: false,
    isDescending: false,
    offset: 0,
    count: -1,
    gets: [],
    destinationAt: undefined,
  };
  for (let at = 2; at < args.count; at++) {
    if (args.is(at, 'asc') || args.is(at, 'desc')) request.isDescending = args.is(at, 'desc');
    else if (args.is(at, 'alpha')) request.isAlpha = true;
    else if (args.is(at, 'get')) request.gets.push(patternAt(call, ++at, 'GET'));
    else if (args.is(at, 'store') && mayStore && at + 1 < args.count) request.destinationAt = ++at;
    else if (args.is(at, 'limit') && at + 2 < args.count) {
      request.offset = args.integer(++at);
      request.count = args.integer(++at);
    } else if (args.is(at, 'by')) {
      request.by = patternAt(call, ++at, 'BY');
      request.isSorted &&= request.by.hasStar;
    } else throw refusals.syntax;
  }
  return request;
}

function listSource(list: List): Source {
  return {
    size: list.length,
    isOrdered: true,
    read(column, isReversed, skipped, count) {
      const walk = list.walk(isReversed ? 'right' : 'left', skipped);
      while (column.count < count) column.add(walk.next());
    },
  };
}

function setSource(set: MemberSet): Source {
  return {
    size: set.size,
    isOrdered: false,
    read(column, _, skipped, count) {
      let toSkip = skipped;
      set.forEach((member) => {
        if (toSkip-- <= 0 && column.count < count) column.add(member);
      });
    },
  };
}

function sortedSetSource({ size, members }: SortedSet): Source {
  return {
    size,
    isOrdered: true,
    read(column, isReversed, skipped, count) {
      for (let rank = skipped; column.count < count; rank++)
        column.add(members.memberAt(isReversed ? size - 1 - rank : rank));
    },
  };
}

function sourceOf({ args, db }: NodeCall): Source {
  const key = args.key(1);
  const entry = db.readType(key, true) === undefined ? undefined : db.inspect(key);
  if (entry === undefined) return { size: 0, isOrdered: true, read: () => {} };
  if (entry.type === LIST) return listSource(new List(entry));
  if (entry.type === SET) return setSource(new MemberSet(entry));
  if (entry.type === SORTED_SET) return sortedSetSource(new SortedSet(entry));
  throw refusals.wrongType;
}

/** As C's `strtod` reads it: after any space, up to a zero byte, and with nothing at all for 0. */
function scoreOf(text: Slice): number {
  let score = parseDouble(text);
  if (score === undefined) {
    const zeroAt = bufferOf(text).indexOf(0);
    const end = zeroAt < 0 ? text.length : zeroAt;
    const start = bufferOf(text).findIndex((byte) => byte !== 0x20 && (byte < 0x09 || byte > 0x0d));
    score = end === 0 ? 0 : start < 0 ? undefined : parseDouble(text.part(start, end));
  }
  if (score !== undefined && (score === 0 || Math.abs(score) >= LEAST_NORMAL_DOUBLE)) return score;
  throw refusals.because("One or more scores can't be converted into double");
}

function comparatorOf({ db }: NodeCall, { by, isAlpha }: Request, elements: Column) {
  let weights = elements;
  if (by) {
    weights = new Column(elements.count);
    for (let index = 0; index < elements.count; index++) weights.add(by.lookUp(db, elements.at(index)));
  }
  if (isAlpha) return (one: number, other: number) => weights.compare(one, other);
  const scores = new Float64Array(elements.count).map((_, index) => scoreOf(weights.at(index)));
  // Equal infinities give NaN, which is as good as 0 here.
  return (one: number, other: number) => scores[one] - scores[other] || elements.compare(one, other);
}

/** The elements that the request picks, and their numbers in the order of the result. */
function select(call: NodeCall, asked: Request): { elements: Column; order: Uint32Array } {
  const source = sourceOf(call);
  // What is stored, or seen by a script, must not depend on where a set happens to keep its members.
  const needsOrder = !source.isOrdered && (asked.destinationAt !== undefined || call.origin === 'script');
  const request = !asked.isSorted && needsOrder ? { ...asked, isSorted: true, isAlpha: true, by: undefined } : asked;
  const { isSorted, isDescending } = request;
  const first = Math.min(Math.max(0, request.offset), source.size);
  const count = request.count < 0 ? source.size - first : Math.min(request.count, source.size - first);
  const readCount = isSorted ? source.size : count;
  const elements = new Column(readCount);
  if (readCount > 0) source.read(elements, isDescending && !isSorted, isSorted ? 0 : first, readCount);
  const order = new Uint32Array(readCount).map((_, index) => index);
  if (!isSorted) return { elements, order };
  const compare = comparatorOf(call, request, elements);
  order.sort(isDescending ? (one, other) => compare(other, one) : compare);
  return { elements, order: order.subarray(first, first + count) };
}

function store(call: NodeCall, key: Key, results: Column): void {
  const { db, reply } = call;
  if (results.count === 0) {
    deleteKey(db, key);
  } else {
    const list = new List(db.overwrite(key, LIST, results.usedBytes));
    for (let index = 0; index < results.count; index++) list.push('right', results.at(index));
    db.notify(Notice.list, 'sortstore', key);
  }
  reply.integer(results.count);
}

const sort = (mayStore: boolean) => (call: NodeCall) => {
  const { args, db, reply } = call;
  const request = readRequest(call, mayStore);
  const { gets, destinationAt } = request;
  const { elements, order } = select(call, request);
  const resultCount = order.length * Math.max(1, gets.length);
  requireSortable(resultCount);
  const produce = (take: (result: Span | undefined) => void): void => {
    for (const index of order) {
      if (gets.length === 0) take(elements.at(index));
      for (const pattern of gets) take(pattern.lookUp(db, elements.at(index)));
    }
  };
  if (destinationAt === undefined) {
    reply.array(resultCount);
    produce((result) => reply.bulk(result));
  } else {
    // Copied first, since the patterns may read the destination.
    const results = new Column(resultCount);
    produce((result) => results.add(result));
    store(call, args.key(destinationAt), results);
  }
};

export const sortHandlers: NodeHandlers<typeof SORT_COMMANDS> = { sort: sort(true), sort_ro: sort(false) };

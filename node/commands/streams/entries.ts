// The commands that add, remove and list a stream's entries.
import type { Span } from '../../../protocol/bytes.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import { Notice } from '../../engine/notices.ts';
import { STREAM } from '../../engine/record.ts';
import { StreamId, ZERO_ID } from '../../types/stream/id.ts';
import { MAX_ENTRY_BYTES, MAX_ENTRY_FIELDS, Stream, totalBytes } from '../../types/stream/stream.ts';
import { countToTrim, type TrimRule } from '../../types/stream/trimming.ts';
import type { NodeCall } from '../call.ts';
import { replyEntries, replyId } from './replies.ts';
import { boundAt, idAt, idsFrom, parseOpenId, requireExactCounter } from './syntax.ts';

const SEGMENTS_PER_TRIM = 100;
const NOT_GREATER = refusals.because('The ID specified in XADD is equal or smaller than the target stream top item');

const misuse = (how: string) => refusals.because(`syntax error, ${how}`);

/** The options of XADD and XTRIM. */
class Options implements TrimRule {
  trims = false;
  minId: StreamId | undefined = undefined;
  maxLength = 0;
  isApproximate = false;
  limit = 0;
  creates = true;
  /** XADD's ID, unless that is `*`. */
  id: StreamId | undefined = undefined;
  choosesSequence = false;
  /** XADD's first field. */
  itemsAt = 2;

  constructor({ args, node }: NodeCall, isAdd: boolean) {
    let hasLimit = false;
    let at = 2;
    for (; at < args.count && !(isAdd && args.is(at, '*')); at++) {
      const hasValue = at + 1 < args.count;
      if (hasValue && (args.is(at, 'maxlen') || args.is(at, 'minid'))) {
        at = this.#readThreshold(args, at);
      } else if (hasValue && args.is(at, 'limit')) {
        this.limit = args.integer(++at);
        if (this.limit < 0) throw refusals.because('The LIMIT argument must be >= 0.');
        hasLimit = true;
      } else if (!isAdd) {
        throw refusals.syntax;
      } else if (args.is(at, 'nomkstream')) {
        this.creates = false;
      } else {
        const openId = parseOpenId(args.bytes(at));
        this.choosesSequence = openId !== undefined;
        this.id = openId ?? idAt(args, at);
        break;
      }
    }
    this.itemsAt = at + 1;
    if (this.limit > 0 && !this.trims) throw misuse('LIMIT cannot be used without specifying a trimming strategy');
    if (!isAdd && !this.trims) throw misuse('XTRIM must be called with a trimming strategy');
    if (hasLimit && !this.isApproximate) throw misuse('LIMIT cannot be used without the special ~ option');
    if (hasLimit || !this.isApproximate) return;
    this.limit = SEGMENTS_PER_TRIM * Math.min(node.settings.streamNodeMaxEntries || 100, 10_000);
  }

  /** Returns the place of its last argument. */
  #readThreshold(args: NodeCall['args'], wordAt: number): number {
    if (this.trims) throw misuse('MAXLEN and MINID options at the same time are not compatible');
    const hasSign = wordAt + 2 < args.count && (args.is(wordAt + 1, '~') || args.is(wordAt + 1, '='));
    const at = wordAt + (hasSign ? 2 : 1);
    this.trims = true;
    this.isApproximate = hasSign && args.is(wordAt + 1, '~');
    if (args.is(wordAt, 'minid')) this.minId = idAt(args, at);
    else this.maxLength = args.integer(at);
    if (this.maxLength < 0) throw refusals.because('The MAXLEN argument must be >= 0.');
    return at;
  }
}

function trim({ db }: NodeCall, stream: Stream, rule: TrimRule): number {
  const count = countToTrim(stream, rule);
  if (count === 0) return 0;
  stream.trim(count);
  db.notify(Notice.stream, 'xtrim', stream.entry.key);
  return count;
}

function chooseId({ id, choosesSequence }: Options, lastId: StreamId, now: number): StreamId {
  const following = lastId.next();
  if (!following) throw refusals.because('The stream has exhausted the last possible ID, unable to add more items');
  const wanted = id ?? StreamId.of(now, 0);
  if (wanted.compare(lastId) > 0) return wanted;
  if (!id || (choosesSequence && following.msSince(id) === 0)) return following;
  throw NOT_GREATER;
}

export function xadd(call: NodeCall): void {
  const { args, db, reply } = call;
  const options = new Options(call, true);
  const itemCount = args.count - options.itemsAt;
  if (itemCount < 2 || itemCount % 2 === 1) throw refusals.arity('xadd');
  if (options.id?.isZero && !options.choosesSequence) {
    throw refusals.because('The ID specified in XADD must be greater than 0-0');
  }
  const stream = new Stream(db.write(args.key(1), STREAM));
  if (!stream.entry.exists && !options.creates) {
    reply.null();
    return;
  }
  const id = chooseId(options, stream.lastId, db.now);
  if (itemCount > 2 * MAX_ENTRY_FIELDS) throw refusals.because(`an entry has at most ${MAX_ENTRY_FIELDS} fields`);
  const items: Span[] = new Array(itemCount);
  for (let index = 0; index < itemCount; index++) items[index] = args.bytes(options.itemsAt + index);
  if (totalBytes(items) > MAX_ENTRY_BYTES) throw refusals.because('Elements are too large to be stored');
  replyId(reply, id);
  stream.add(id, items, stream.needsSegment(items));
  db.notify(Notice.stream, 'xadd', stream.entry.key);
  if (options.trims) trim(call, stream, options);
}

export function xtrim(call: NodeCall): void {
  const options = new Options(call, false);
  call.reply.integer(trim(call, new Stream(call.db.write(call.args.key(1), STREAM)), options));
}

export function xdel({ args, db, reply }: NodeCall): void {
  const stream = new Stream(db.write(args.key(1), STREAM));
  let count = 0;
  if (stream.entry.exists) for (const id of idsFrom(args, 2)) count += Number(stream.delete(id));
  if (count > 0) db.notify(Notice.stream, 'xdel', stream.entry.key);
  reply.integer(count);
}

export function xlen({ args, db, reply }: NodeCall): void {
  reply.integer(new Stream(db.read(args.key(1), STREAM)).length);
}

export function xrange({ args, db, reply }: NodeCall, isReverse: boolean): void {
  const start = boundAt(args, isReverse ? 3 : 2, 'start');
  const end = boundAt(args, isReverse ? 2 : 3, 'end');
  let limit = Number.POSITIVE_INFINITY;
  for (let at = 4; at < args.count; at += 2) {
    if (!args.is(at, 'count')) throw refusals.syntax;
    limit = args.integer(at + 1);
  }
  const stream = new Stream(db.read(args.key(1), STREAM));
  if (stream.entry.exists && limit <= 0) reply.nullArray();
  else if (isReverse) replyEntries(reply, stream.after(end), start, limit, true);
  else replyEntries(reply, stream.from(start), end, limit);
}

export function xsetid({ args, db, reply }: NodeCall): void {
  const smallerThan = (what: string) => refusals.because(`The ID specified in XSETID is smaller than ${what}`);
  const id = idAt(args, 2);
  let addedCount: number | undefined;
  let maxDeletedId = ZERO_ID;
  for (let at = 3; at < args.count; at += 2) {
    if (args.is(at, 'entriesadded')) addedCount = args.integer(at + 1);
    else if (args.is(at, 'maxdeletedid')) maxDeletedId = idAt(args, at + 1);
    else throw refusals.syntax;
    if (addedCount !== undefined && addedCount < 0) throw refusals.because('entries_added must be positive');
    if (id.compare(maxDeletedId) < 0) throw smallerThan('the provided max_deleted_entry_id');
  }
  const stream = new Stream(db.write(args.key(1), STREAM));
  if (!stream.entry.exists) throw refusals.noSuchKey;
  if (id.compare(stream.maxDeletedId) < 0) throw smallerThan('current max_deleted_entry_id');
  if (id.compare(stream.topId) < 0) throw smallerThan('the target stream top item');
  if (addedCount !== undefined && addedCount < stream.length) {
    throw refusals.because('The entries_added specified in XSETID is smaller than the target stream length');
  }
  requireExactCounter(addedCount ?? 0, 'ENTRIESADDED');
  stream.setHistory(id, maxDeletedId.isZero ? stream.maxDeletedId : maxDeletedId, addedCount ?? stream.addedCount);
  db.notify(Notice.stream, 'xsetid', stream.entry.key);
  reply.ok();
}

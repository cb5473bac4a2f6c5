// The keyspace as it was at one moment, produced without a fork or a pause: a walk saves keys in short slices, and a
// key that is about to change before the walk reaches it is saved first. It serves files, full syncs and moves.
import { Slice, sliceOfText } from '../../protocol/bytes.ts';
import { eachSlot, type Slots } from '../../protocol/slot-ranges.ts';
import { offsetOf, type Ref } from './arena.ts';
import { MemoryCourse, SlotCourse } from './courses.ts';
import { EffectWriter } from './effects.ts';
import { Entry } from './entry.ts';
import { Key } from './key.ts';
import type { Keyspace } from './keyspace.ts';
import {
  flagsOf,
  HEADER_BYTES,
  hasDeadline,
  hasObject,
  keyLengthOf,
  NO_DEADLINE,
  STRING,
  setFlags,
  typeOf,
  valueLengthOf,
} from './record.ts';
import type { Records } from './records.ts';
import type { Store, Walk } from './store.ts';
import type { ValueObject } from './value-type.ts';
import { VALUE_TYPES } from './value-types.ts';

const FRAME_BYTES = 128 * 1024;
const SLICE_MS = 0.5;
const CONGESTED_WAIT_MS = 1;
/** How long a write waits for a congested sink to take its collection. After that the pieces are buffered. */
const PATIENCE_MS = 1000;

/** Marks that full syncs and moves leave free, or the log could not be rewritten while they last. */
export const KEPT_MARKS = 1;

export interface SnapshotSink {
  /** May be called in the middle of a command, so it must not throw or touch the keyspace. */
  write(frame: Slice): void;
  /** While true the walk waits. Keys that are about to change still come. `isAwaited` is by a write. */
  isCongested(isAwaited: boolean): boolean;
  finished(): void;
  /** For one that wants them smaller than usual. */
  frameBytes?(): number;
}

interface StoreWalk extends Walk {
  readonly store: Store;
}

/** A big value that is being saved in pieces. */
interface Unfinished {
  readonly pieces: Iterator<void>;
  /** Since when a write has been waiting for it. */
  awaitedAt: number;
}

export class Snapshot {
  readonly keyCount: number;
  savedKeyCount = 0;
  readonly #keyspace: Keyspace;
  readonly #mark: number;
  readonly #effects = new EffectWriter();
  readonly #walks: StoreWalk[];
  readonly #unfinished = new Map<ValueObject, Unfinished>();
  readonly #isWhole: boolean;
  #sink: SnapshotSink | undefined;
  #frameCount = 0;
  #done = false;

  /**
   * Undefined if too many are in progress. The moment is now; frames come from the next turn on. One of some slots has
   * their keys and nothing else.
   */
  static start(keyspace: Keyspace, sink: SnapshotSink, slots?: Slots): Snapshot | undefined {
    const mark = keyspace.freeMarks.pop();
    return mark === undefined ? undefined : new Snapshot(keyspace, mark, sink, slots);
  }

  private constructor(keyspace: Keyspace, mark: number, sink: SnapshotSink, slots: Slots | undefined) {
    this.#keyspace = keyspace;
    this.#isWhole = slots === undefined;
    this.keyCount = slots
      ? [...eachSlot(slots)].reduce((sum, slot) => sum + keyspace.stores[0].records.countIn(slot), 0)
      : keyspace.keyCount;
    this.#mark = mark;
    this.#sink = sink;
    this.#walks = keyspace.stores.flatMap((store, database) => {
      if (store.records.count === 0) return [];
      const save = (ref: Ref): void => this.#save(store, database, ref);
      const hurry = (object: ValueObject): boolean => this.#hurry(object);
      const finish = (object: ValueObject): void => this.#finish(object);
      const course = slots ? new SlotCourse(store.records, slots) : new MemoryCourse(store.records);
      const walk = { store, mark, course, save, hurry, finish };
      store.walks.push(walk);
      return [walk];
    });
    if (this.#isWhole)
      for (const [name, source] of keyspace.libraries.sources) this.#effects.putLibrary(sliceOfText(name), source);
    setImmediate(() => this.#runSlice());
  }

  /** Hands over what has been saved so far, so that it precedes whatever the caller sends next. */
  flush(): void {
    this.#frameCount++;
    this.#effects.takeFrame((frame) => this.#sink?.write(frame));
  }

  /** The sink hears no more. The walk still runs to its end, since it must clear its marks. */
  abandon(): void {
    this.#sink = undefined;
    for (const object of this.#unfinished.keys()) this.#forget(object);
  }

  /** Does all that is left, at once. */
  complete(): void {
    while (!this.#done) this.step();
  }

  /** Saves a few keys, or ends the snapshot if none is left. */
  step(): void {
    const [walk] = this.#walks;
    const [unfinished] = this.#unfinished.keys();
    if (unfinished) {
      this.#savePiece(unfinished);
    } else if (walk) {
      this.#advance(walk);
    } else if (!this.#done) {
      this.#done = true;
      this.#keyspace.freeMarks.push(this.#mark);
      if (this.#isWhole) this.#effects.endSnapshot();
      this.flush();
      this.#sink?.finished();
    }
  }

  get #mustWait(): boolean {
    let firstAwaitedAt = Number.POSITIVE_INFINITY;
    for (const { awaitedAt } of this.#unfinished.values()) firstAwaitedAt = Math.min(firstAwaitedAt, awaitedAt);
    if (!this.#sink?.isCongested(Number.isFinite(firstAwaitedAt))) return false;
    return performance.now() <= firstAwaitedAt + PATIENCE_MS;
  }

  #runSlice(): void {
    const endsAt = performance.now() + SLICE_MS;
    while (!this.#done && !this.#mustWait && performance.now() < endsAt) this.step();
    if (this.#done) return;
    if (this.#mustWait) setTimeout(() => this.#runSlice(), CONGESTED_WAIT_MS);
    else setImmediate(() => this.#runSlice());
  }

  #advance(walk: StoreWalk): void {
    const { course, store } = walk;
    const { records, walks } = store;
    const refs: Ref[] = [];
    const next = course.collect(refs);
    const frameCount = this.#frameCount;
    for (let index = 0; index < refs.length; index++) {
      // A step ends with its frame, so that it stays short where values are large. The next meets these keys again.
      if (this.#frameCount !== frameCount || this.#unfinished.size > 0) {
        for (const ref of refs.slice(0, index)) this.#setMark(records, ref, true);
        return;
      }
      const ref = refs[index];
      if (flagsOf(records.viewOf(ref), offsetOf(ref)) & this.#mark) this.#setMark(records, ref, false);
      else walk.save(ref);
    }
    course.position = next;
    if (next < course.end || this.#unfinished.size > 0) return;
    walks.splice(walks.indexOf(walk), 1);
    this.#walks.shift();
  }

  #setMark(records: Records, ref: Ref, isSet: boolean): void {
    const flags = flagsOf(records.viewOf(ref), offsetOf(ref));
    setFlags(records.viewOf(ref), offsetOf(ref), isSet ? flags | this.#mark : flags & ~this.#mark);
  }

  #save(store: Store, database: number, ref: Ref): void {
    if (!this.#sink) return;
    this.savedKeyCount++;
    const { records } = store;
    const block = records.arena.blockOf(ref);
    const { view } = block;
    const at = offsetOf(ref);
    if (typeOf(view, at) !== STRING) this.#saveCollection(store, database, ref);
    else if (hasObject(view, at)) this.#saveBigString(store, database, ref);
    else if (hasDeadline(view, at))
      this.#effects.putString(database, records.nameOf(ref), store.stringOf(ref), records.deadlineOf(ref));
    else
      this.#effects.putAdjoinedString(
        database,
        block,
        at + HEADER_BYTES,
        keyLengthOf(view, at),
        valueLengthOf(view, at),
      );
    this.#flushIfFull();
  }

  #saveBigString(store: Store, database: number, ref: Ref): void {
    const [name, value, deadline] = [store.records.nameOf(ref), store.stringOf(ref), store.records.deadlineOf(ref)];
    if (value.length <= FRAME_BYTES) this.#effects.putString(database, name, value, deadline);
    else this.#begin(store.objectOf(ref) as ValueObject, this.#rangesOf(Slice.copyOf(name), value, database, deadline));
  }

  /** The last byte comes first, so that the reader makes room once. */
  *#rangesOf(name: Slice, value: Slice, database: number, deadline: number): Iterator<void> {
    const last = value.length - 1;
    this.#effects.writeRange(database, name, last, value.part(last, value.length));
    for (let at = 0; at < last; at += FRAME_BYTES)
      yield this.#effects.writeRange(database, name, at, value.part(at, Math.min(at + FRAME_BYTES, last)));
    if (deadline !== NO_DEADLINE) this.#effects.setDeadline(database, name, deadline);
  }

  #saveCollection(store: Store, database: number, ref: Ref): void {
    const object = store.objectOf(ref);
    const isBig = object !== undefined && object.usedBytes > FRAME_BYTES;
    const name = store.records.nameOf(ref);
    const { block, start, end } = isBig ? Slice.copyOf(name) : name;
    const entry = new Entry(this.#keyspace, store, new Key(block, start, end, 0, 0), store.typeOf(ref), ref);
    const pieces = this.#piecesOf(entry, database, store.records.deadlineOf(ref));
    if (isBig) this.#begin(object, pieces);
    else while (!pieces.next().done);
  }

  *#piecesOf(entry: Entry, database: number, deadline: number): Iterator<void> {
    yield* VALUE_TYPES[entry.type].save(entry, (code) => this.#effects.step(database, entry, code));
    if (deadline !== NO_DEADLINE) this.#effects.setDeadline(database, entry.key, deadline);
  }

  #begin(object: ValueObject, pieces: Iterator<void>): void {
    this.#unfinished.set(object, { pieces, awaitedAt: Number.POSITIVE_INFINITY });
  }

  #savePiece(object: ValueObject): void {
    if (this.#unfinished.get(object)?.pieces.next().done) this.#forget(object);
    this.#flushIfFull();
  }

  #hurry(object: ValueObject): boolean {
    const unfinished = this.#unfinished.get(object);
    if (unfinished) unfinished.awaitedAt = Math.min(unfinished.awaitedAt, performance.now());
    return unfinished !== undefined;
  }

  #finish(object: ValueObject): void {
    while (this.#unfinished.has(object)) this.#savePiece(object);
  }

  #forget(object: ValueObject): void {
    this.#unfinished.delete(object);
    this.#keyspace.onValueSaved();
  }

  #flushIfFull(): void {
    if (this.#effects.pendingBytes >= (this.#sink?.frameBytes?.() ?? FRAME_BYTES)) this.flush();
  }
}

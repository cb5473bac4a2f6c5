// The keyspace as it was at one moment, produced without a fork or a pause: a walk saves keys in short slices, and a
// key that is about to change before the walk reaches it is saved first. It serves files and full syncs alike.
// The walk follows memory and not the index, which would miss the cache at every key.
import { Slice, sliceOfText } from '../../protocol/bytes.ts';
import { addressOf, offsetOf, type Ref } from './arena.ts';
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
import type { Store, Walk } from './store.ts';
import type { ValueObject } from './value-type.ts';
import { VALUE_TYPES } from './value-types.ts';

const FRAME_BYTES = 128 * 1024;
const STEP_CELLS = 64;
/** Where cells are mostly free, a step looks at up to this many runs of them. */
const STEP_RUNS = 32;
const SLICE_MS = 0.5;
const CONGESTED_WAIT_MS = 1;
/** How long a write waits for a congested sink to take its collection. After that the pieces are buffered. */
const PATIENCE_MS = 1000;

export interface SnapshotSink {
  /** May be called in the middle of a command, so it must not throw or touch the keyspace. */
  write(frame: Slice): void;
  /** While true the walk waits. Keys that are about to change still come. */
  isCongested(): boolean;
  finished(): void;
}

interface StoreWalk extends Walk {
  readonly store: Store;
  address: number;
}

/** A big collection that is being saved in pieces. */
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
  #sink: SnapshotSink | undefined;
  #frameCount = 0;
  #done = false;

  /** Undefined if too many are in progress. The moment is now; frames come from the next turn on. */
  static start(keyspace: Keyspace, sink: SnapshotSink): Snapshot | undefined {
    const mark = keyspace.freeMarks.pop();
    return mark === undefined ? undefined : new Snapshot(keyspace, mark, sink);
  }

  private constructor(keyspace: Keyspace, mark: number, sink: SnapshotSink) {
    this.#keyspace = keyspace;
    this.keyCount = keyspace.keyCount;
    this.#mark = mark;
    this.#sink = sink;
    this.#walks = keyspace.stores.flatMap((store, database) => {
      if (store.records.count === 0) return [];
      const save = (ref: Ref): void => this.#save(store, database, ref);
      const hurry = (object: ValueObject): boolean => this.#hurry(object);
      const finish = (object: ValueObject): void => this.#finish(object);
      const walk = { store, mark, address: 0, endAddress: store.records.arena.endAddress, save, hurry, finish };
      store.walks.push(walk);
      return [walk];
    });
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
      this.#effects.endSnapshot();
      this.flush();
      this.#sink?.finished();
    }
  }

  get #mustWait(): boolean {
    if (!this.#sink?.isCongested()) return false;
    const now = performance.now();
    return ![...this.#unfinished.values()].some(({ awaitedAt }) => now > awaitedAt + PATIENCE_MS);
  }

  #runSlice(): void {
    const endsAt = performance.now() + SLICE_MS;
    while (!this.#done && !this.#mustWait && performance.now() < endsAt) this.step();
    if (this.#done) return;
    if (this.#mustWait) setTimeout(() => this.#runSlice(), CONGESTED_WAIT_MS);
    else setImmediate(() => this.#runSlice());
  }

  #advance(walk: StoreWalk): void {
    const { records, walks } = walk.store;
    const refs: Ref[] = [];
    let next = walk.address;
    for (let runs = 0; runs < STEP_RUNS && refs.length < STEP_CELLS && next < walk.endAddress; runs++)
      next = records.arena.collect(next, STEP_CELLS, refs);
    const frameCount = this.#frameCount;
    for (const ref of refs) {
      // A step ends with its frame, so that it stays short where values are large.
      if (this.#frameCount !== frameCount || this.#unfinished.size > 0) {
        walk.address = addressOf(ref);
        return;
      }
      const view = records.viewOf(ref);
      const flags = flagsOf(view, offsetOf(ref));
      if (flags & this.#mark) setFlags(view, offsetOf(ref), flags & ~this.#mark);
      else walk.save(ref);
    }
    walk.address = next;
    if (next < walk.endAddress || this.#unfinished.size > 0) return;
    walks.splice(walks.indexOf(walk), 1);
    this.#walks.shift();
  }

  #save(store: Store, database: number, ref: Ref): void {
    if (!this.#sink) return;
    this.savedKeyCount++;
    const { records } = store;
    const block = records.arena.blockOf(ref);
    const { view } = block;
    const at = offsetOf(ref);
    if (typeOf(view, at) !== STRING) this.#saveCollection(store, database, ref);
    else if (hasObject(view, at) || hasDeadline(view, at))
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

  #saveCollection(store: Store, database: number, ref: Ref): void {
    const object = store.objectOf(ref);
    const isBig = object !== undefined && object.usedBytes > FRAME_BYTES;
    const name = store.records.nameOf(ref);
    const { block, start, end } = isBig ? Slice.copyOf(name) : name;
    const entry = new Entry(this.#keyspace, store, new Key(block, start, end, 0, 0), store.typeOf(ref), ref);
    const pieces = this.#piecesOf(entry, database, store.records.deadlineOf(ref));
    if (isBig) this.#unfinished.set(object, { pieces, awaitedAt: Number.POSITIVE_INFINITY });
    else while (!pieces.next().done);
  }

  *#piecesOf(entry: Entry, database: number, deadline: number): Iterator<void> {
    yield* VALUE_TYPES[entry.type].save(entry, (code) => this.#effects.step(database, entry, code));
    if (deadline !== NO_DEADLINE) this.#effects.setDeadline(database, entry.key, deadline);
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
    if (this.#effects.pendingBytes >= FRAME_BYTES) this.flush();
  }
}

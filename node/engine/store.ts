// The values of one database, and every way to change them. Commands and replay both come through here, so this is
// where a snapshot in progress gets to save a key before it changes.
import { copyBytes, NO_BYTES, type Slice, type Span } from '../../protocol/bytes.ts';
import { defaultsOf } from '../../protocol/options.ts';
import { NO_REF, offsetOf, type Ref } from './arena.ts';
import { BigString } from './big-string.ts';
import type { Course } from './courses.ts';
import type { Key } from './key.ts';
import { NO_OBJECT, Objects } from './objects.ts';
import * as record from './record.ts';
import { Records } from './records.ts';
import { Usage } from './usage.ts';
import type { ValueObject } from './value-type.ts';

const OBJECT_NUMBER_BYTES = 4;

/** A snapshot's walk through one store. */
export interface Walk {
  readonly mark: number;
  readonly course: Course;
  /** A big collection is only begun, and the rest follows in pieces. */
  save(ref: Ref): void;
  /** Whether pieces of the value are still to come. If so they are hurried, since a write is waiting. */
  hurry(object: ValueObject): boolean;
  /** Saves at once whatever pieces of the value are still to come. */
  finish(object: ValueObject): void;
}

export class Store {
  readonly records: Records;
  readonly walks: Walk[] = [];
  /** Some collection here has, or had, a part with a deadline of its own. */
  hasPartDeadlines = false;
  readonly #objects = new Objects();

  constructor(slotted: boolean, usage = new Usage(defaultsOf('node'))) {
    this.records = new Records(slotted, usage);
  }

  /** Without the index. */
  get usedBytes(): number {
    return this.records.arena.usedBytes + this.#objects.usedBytes;
  }

  bytesIn(slot: number): number {
    return this.records.bytesIn(slot) + this.#objects.bytesIn(slot);
  }

  bytesOf(ref: Ref): number {
    return this.records.arena.cellBytesAt(ref) + (this.objectOf(ref)?.usedBytes ?? 0);
  }

  get hasObjects(): boolean {
    return !this.#objects.isEmpty;
  }

  typeOf(ref: Ref): number {
    return record.typeOf(this.records.viewOf(ref), offsetOf(ref));
  }

  /** Valid until this key next changes. */
  stringOf(ref: Ref): Slice {
    const object = this.objectOf(ref) as BigString | undefined;
    return object === undefined ? this.records.packedValueOf(ref) : object.bytes;
  }

  objectOf(ref: Ref): ValueObject | undefined {
    return this.#objects.at(this.#objectNumberOf(ref));
  }

  /** Starts saving the key for the snapshots that need it. True while a change would have to save much of it at once. */
  isBeingSaved(key: Key): boolean {
    const ref = this.walks.length > 0 ? this.records.find(key) : NO_REF;
    const object = this.objectOf(ref);
    if (object === undefined) return false;
    this.#beginSaving(ref);
    return this.walks.filter((walk) => walk.hurry(object)).length > 0;
  }

  /** Whether some snapshot has yet to begin saving the record. */
  awaitsSaving(ref: Ref): boolean {
    if (this.walks.length === 0) return false;
    const flags = record.flagsOf(this.records.viewOf(ref), offsetOf(ref));
    return this.walks.some((walk) => !(flags & walk.mark) && walk.course.isAhead(ref));
  }

  /** Must precede `splice`, `hold` and any change to the record's object. */
  willChange(ref: Ref): void {
    if (this.walks.length > 0) this.#saveAhead(ref);
    this.#objects.willChange(this.#objectNumberOf(ref));
  }

  splice(key: Key, old: Ref, type: number, offset: number, removedBytes: number, addedBytes: number): Ref {
    if (old === NO_REF) return this.#reshape(key, type, 0, addedBytes, 0, record.NO_DEADLINE);
    const ref = this.records.splice(key, old, offset, removedBytes, addedBytes);
    if (this.walks.length > 0 && ref !== old) this.#markAhead(ref);
    return ref;
  }

  /** Gives the key this object, or else an empty packed value, and keeps its deadline. */
  hold(key: Key, old: Ref, type: number, object: ValueObject | undefined): Ref {
    const deadline = old === NO_REF ? record.NO_DEADLINE : this.records.deadlineOf(old);
    return object ? this.#putObject(key, type, object, deadline) : this.#replace(key, type, 0, 0, deadline);
  }

  notePartDeadline(key: Key, deadline: number): void {
    if (deadline === Number.POSITIVE_INFINITY) return;
    this.records.tableOf(key.slot, key.hash).noteDeadline(key.hash, deadline);
    this.hasPartDeadlines = true;
  }

  putString(key: Key, value: Span, deadline: number): void {
    if (value.end - value.start > record.MAX_PACKED_BYTES)
      this.#putObject(key, record.STRING, new BigString(value), deadline);
    else this.#putPacked(key, record.STRING, value, deadline);
  }

  /** Overwrites part of a string, which is created, or extended with zeros, as far as needed. */
  writeRange(key: Key, offset: number, bytes: Span): void {
    const { records } = this;
    const old = records.find(key);
    const oldLength = old === NO_REF ? 0 : this.stringOf(old).length;
    const deadline = old === NO_REF ? record.NO_DEADLINE : records.deadlineOf(old);
    const length = Math.max(oldLength, offset + bytes.end - bytes.start);
    let target: Slice;
    if (old !== NO_REF && length === oldLength) {
      this.willChange(old);
      target = this.stringOf(old);
    } else if (length <= record.MAX_PACKED_BYTES) {
      target = records.packedValueOf(this.#reshape(key, record.STRING, 0, length, oldLength, deadline));
      if (offset > oldLength) target.block.bytes.fill(0, target.start + oldLength, target.start + offset);
    } else {
      const held = this.objectOf(old) as BigString | undefined;
      const object = held ?? new BigString(old === NO_REF ? NO_BYTES : records.packedValueOf(old));
      this.#putObject(key, record.STRING, object, deadline);
      object.extendTo(length);
      target = object.bytes;
    }
    copyBytes(bytes.block, bytes.start, bytes.end, target.block, target.start + offset);
  }

  /** The key must exist. */
  setDeadline(key: Key, deadline: number): void {
    const { records } = this;
    const ref = records.find(key);
    const flags = this.objectOf(ref) ? record.HAS_OBJECT : 0;
    const { length } = records.packedValueOf(ref);
    this.#reshape(key, this.typeOf(ref), flags, length, length, deadline);
  }

  remove(key: Key): void {
    this.#preserve(key);
    const number = this.#objectNumberAt(key);
    this.records.remove(key);
    this.#objects.release(number);
  }

  /** Copies or moves a key, which must exist, onto a different one. */
  transfer(key: Key, target: Store, targetKey: Key, keepSource: boolean): void {
    // Even for a copy: a replica that gets the snapshot and the log together needs the source before this effect.
    this.#preserve(key);
    const ref = this.records.find(key);
    const type = this.typeOf(ref);
    const deadline = this.records.deadlineOf(ref);
    const object = this.objectOf(ref);
    if (object) target.#putObject(targetKey, type, keepSource ? object.clone() : object, deadline);
    else target.#putPacked(targetKey, type, this.records.packedValueOf(ref), deadline);
    // The next sweep finds out whether this value has any.
    if (this.hasPartDeadlines && type !== record.STRING) target.notePartDeadline(targetKey, 0);
    if (keepSource) return;
    target.records.setUse(target.records.find(targetKey), this.records.usageOf(ref));
    this.remove(key);
  }

  #putPacked(key: Key, type: number, value: Span, deadline: number): void {
    const ref = this.#replace(key, type, 0, value.end - value.start, deadline);
    const at = offsetOf(ref) + record.HEADER_BYTES + key.end - key.start;
    copyBytes(value.block, value.start, value.end, this.records.arena.blockOf(ref), at);
  }

  #putObject(key: Key, type: number, object: ValueObject, deadline: number): Ref {
    const ref = this.#replace(key, type, record.HAS_OBJECT, OBJECT_NUMBER_BYTES, deadline);
    const { block, start } = this.records.packedValueOf(ref);
    block.view.setInt32(start, this.#objects.add(object, key.slot), true);
    return ref;
  }

  #replace(key: Key, type: number, flags: number, valueLength: number, deadline: number): Ref {
    const oldNumber = this.#objectNumberAt(key);
    const ref = this.#reshape(key, type, flags, valueLength, 0, deadline);
    this.#objects.release(oldNumber);
    return ref;
  }

  /** The new record is marked for each walk that will come upon it, since it is not of that walk's moment. */
  #reshape(key: Key, type: number, flags: number, valueLength: number, keptLength: number, deadline: number): Ref {
    this.#preserve(key);
    const ref = this.records.reshape(key, type, flags, valueLength, keptLength, deadline);
    if (this.walks.length > 0) this.#markAhead(ref);
    return ref;
  }

  #objectNumberOf(ref: Ref): number {
    if (ref === NO_REF) return NO_OBJECT;
    const view = this.records.viewOf(ref);
    const at = offsetOf(ref);
    return record.hasObject(view, at) ? view.getInt32(record.valueStartOf(view, at), true) : NO_OBJECT;
  }

  #objectNumberAt(key: Key): number {
    return this.#objects.isEmpty ? NO_OBJECT : this.#objectNumberOf(this.records.find(key));
  }

  /** Saves the key for each walk that has yet to reach it. */
  #preserve(key: Key): void {
    if (this.walks.length > 0) this.#saveAhead(this.records.find(key));
  }

  #saveAhead(ref: Ref): void {
    if (ref === NO_REF) return;
    this.#beginSaving(ref);
    const object = this.objectOf(ref);
    if (object) for (const walk of this.walks) walk.finish(object);
  }

  #beginSaving(ref: Ref): void {
    const flags = record.flagsOf(this.records.viewOf(ref), offsetOf(ref));
    for (const walk of this.walks) if (!(flags & walk.mark) && walk.course.isAhead(ref)) walk.save(ref);
    this.#markAhead(ref);
  }

  /** Tells the walks that will come upon the record to pass it by. No other may keep a mark, as none would clear it. */
  #markAhead(ref: Ref): void {
    const view = this.records.viewOf(ref);
    let flags = record.flagsOf(view, offsetOf(ref)) & ~record.ALL_SNAPSHOT_MARKS;
    for (const walk of this.walks) if (walk.course.isAhead(ref)) flags |= walk.mark;
    record.setFlags(view, offsetOf(ref), flags);
  }
}

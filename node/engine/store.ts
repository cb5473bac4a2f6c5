// The values of one database, and every way to change them. Commands and replay both come through here, so this is
// where a snapshot in progress gets to save a key before it changes.
import { copyBytes, NO_BYTES, type Slice, type Span } from '../../protocol/bytes.ts';
import { addressOf, NO_REF, offsetOf, type Ref } from './arena.ts';
import { BigString } from './big-string.ts';
import type { Key } from './key.ts';
import * as record from './record.ts';
import { Records } from './records.ts';

/** A value with a structure of its own. Big collections will be further kinds. */
type ValueObject = BigString;

const OBJECT_NUMBER_BYTES = 4;

/** A snapshot's walk through one store. */
export interface Walk {
  readonly mark: number;
  /** The addresses that it has yet to visit. Records before them are saved, and records after them are too new. */
  readonly address: number;
  readonly endAddress: number;
  save(ref: Ref): void;
}

function isAhead(ref: Ref, { address, endAddress }: Walk): boolean {
  return addressOf(ref) >= address && addressOf(ref) < endAddress;
}

export class Store {
  readonly records: Records;
  readonly walks: Walk[] = [];
  readonly #objects: (ValueObject | undefined)[] = [];
  readonly #freeObjectNumbers: number[] = [];
  #objectBytes = 0;

  constructor(slotted: boolean) {
    this.records = new Records(slotted);
  }

  get usedBytes(): number {
    return this.records.arena.usedBytes + this.#objectBytes;
  }

  typeOf(ref: Ref): number {
    return record.typeOf(this.records.viewOf(ref), offsetOf(ref));
  }

  /** Valid until this key next changes. */
  stringOf(ref: Ref): Slice {
    const object = this.#objectOf(ref);
    return object === undefined ? this.records.packedValueOf(ref) : object.bytes;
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
    if (length <= record.MAX_PACKED_BYTES) {
      target = records.packedValueOf(this.#reshape(key, record.STRING, 0, length, oldLength, deadline));
    } else {
      const object = this.#objectOf(old) ?? new BigString(old === NO_REF ? NO_BYTES : records.packedValueOf(old));
      this.#putObject(key, record.STRING, object, deadline);
      object.extendTo(length);
      this.#objectBytes += length - oldLength;
      target = object.bytes;
    }
    if (offset > oldLength) target.block.bytes.fill(0, target.start + oldLength, target.start + offset);
    copyBytes(bytes.block, bytes.start, bytes.end, target.block, target.start + offset);
  }

  /** The key must exist. */
  setDeadline(key: Key, deadline: number): void {
    const { records } = this;
    const ref = records.find(key);
    const flags = this.#objectOf(ref) ? record.HAS_OBJECT : 0;
    const { length } = records.packedValueOf(ref);
    this.#reshape(key, this.typeOf(ref), flags, length, length, deadline);
  }

  remove(key: Key): void {
    this.#preserve(key);
    const number = this.#objectNumberAt(key);
    this.records.remove(key);
    this.#releaseObject(number);
  }

  /** Copies or moves a key, which must exist, onto a different one. */
  transfer(key: Key, target: Store, targetKey: Key, keepSource: boolean): void {
    // Even for a copy: a replica that gets the snapshot and the log together needs the source before this effect.
    this.#preserve(key);
    const ref = this.records.find(key);
    const type = this.typeOf(ref);
    const deadline = this.records.deadlineOf(ref);
    const object = this.#objectOf(ref);
    if (object) target.#putObject(targetKey, type, keepSource ? object.clone() : object, deadline);
    else target.#putPacked(targetKey, type, this.records.packedValueOf(ref), deadline);
    if (!keepSource) this.remove(key);
  }

  #putPacked(key: Key, type: number, value: Span, deadline: number): void {
    const ref = this.#replace(key, type, 0, value.end - value.start, deadline);
    const at = offsetOf(ref) + record.HEADER_BYTES + key.end - key.start;
    copyBytes(value.block, value.start, value.end, this.records.arena.blockOf(ref), at);
  }

  #putObject(key: Key, type: number, object: ValueObject, deadline: number): void {
    const ref = this.#replace(key, type, record.HAS_OBJECT, OBJECT_NUMBER_BYTES, deadline);
    const number = this.#freeObjectNumbers.pop() ?? this.#objects.length;
    this.#objects[number] = object;
    this.#objectBytes += object.usedBytes;
    const { block, start } = this.records.packedValueOf(ref);
    block.view.setInt32(start, number, true);
  }

  #replace(key: Key, type: number, flags: number, valueLength: number, deadline: number): Ref {
    const oldNumber = this.#objectNumberAt(key);
    const ref = this.#reshape(key, type, flags, valueLength, 0, deadline);
    this.#releaseObject(oldNumber);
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
    if (ref === NO_REF) return -1;
    const view = this.records.viewOf(ref);
    const at = offsetOf(ref);
    return record.hasObject(view, at) ? view.getInt32(record.valueStartOf(view, at), true) : -1;
  }

  #objectNumberAt(key: Key): number {
    const noObjects = this.#objects.length === this.#freeObjectNumbers.length;
    return noObjects ? -1 : this.#objectNumberOf(this.records.find(key));
  }

  #objectOf(ref: Ref): ValueObject | undefined {
    const number = this.#objectNumberOf(ref);
    return number < 0 ? undefined : this.#objects[number];
  }

  #releaseObject(number: number): void {
    if (number < 0) return;
    this.#objectBytes -= (this.#objects[number] as ValueObject).usedBytes;
    this.#objects[number] = undefined;
    this.#freeObjectNumbers.push(number);
  }

  /** Saves the key for each walk that has yet to reach it. */
  #preserve(key: Key): void {
    if (this.walks.length > 0) this.#saveAhead(this.records.find(key));
  }

  #saveAhead(ref: Ref): void {
    if (ref === NO_REF) return;
    const flags = record.flagsOf(this.records.viewOf(ref), offsetOf(ref));
    for (const walk of this.walks) if (isAhead(ref, walk) && !(flags & walk.mark)) walk.save(ref);
    this.#markAhead(ref);
  }

  /** Tells those walks to pass the record by. */
  #markAhead(ref: Ref): void {
    const view = this.records.viewOf(ref);
    let flags = record.flagsOf(view, offsetOf(ref));
    for (const walk of this.walks) if (isAhead(ref, walk)) flags |= walk.mark;
    record.setFlags(view, offsetOf(ref), flags);
  }
}

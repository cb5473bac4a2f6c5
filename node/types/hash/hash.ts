// A hash, packed or big, and the steps by which it changes. For a command, fields that have expired are not there,
// whether or not they have been removed yet. Replay and snapshots have no clock, and see every field.
import type { Slice, Span } from '../../../protocol/bytes.ts';
import type { Entry } from '../../engine/entry.ts';
import { Notice } from '../../engine/notices.ts';
import type { OperandWriter } from '../../engine/operands.ts';
import { NO_DEADLINE } from '../../engine/record.ts';
import {
  allPositions,
  NO_POSITION,
  type Position,
  type Positions,
  randomBelow,
  type Visit,
  visitAll,
} from '../positions.ts';
import { BigHash } from './big-hash.ts';
import * as packed from './packed-hash.ts';

/** Stored on disk. The first operand of each is a field. */
export const HashStep = {
  /** Then its value. It loses its deadline. */
  put: 0,
  remove: 1,
  /** Then its deadline, or `NO_DEADLINE`. */
  setDeadline: 2,
} as const;

/** About as many fields as can be removed and logged in a third of a millisecond. */
const RECLAIMED_FIELDS = 1000;
const RANDOM_TRIES = 8;
const UNCOUNTED = -1;

/** Fields and values are valid until the hash changes, which a lookup of an expired field may do. */
export class Hash implements Positions {
  readonly entry: Entry;
  #hiddenCount = UNCOUNTED;
  #livePositions: Int32Array | undefined = undefined;

  constructor(entry: Entry) {
    this.entry = entry;
  }

  get size(): number {
    if (!this.isDue) return this.#storedCount;
    if (this.#hiddenCount === UNCOUNTED) {
      this.#hiddenCount = 0;
      this.#visitExpired(Number.POSITIVE_INFINITY, () => this.#hiddenCount++);
    }
    return this.#storedCount - this.#hiddenCount;
  }

  get encoding(): string {
    if (this.#big) return 'hashtable';
    return packed.isTimed(this.entry) ? 'listpackex' : 'listpack';
  }

  /** No field expires before this. */
  get earliest(): number {
    return this.#big?.earliest ?? packed.earliestOf(this.entry);
  }

  /** Whether some field may have expired. */
  get isDue(): boolean {
    const { earliest } = this;
    return earliest !== Number.POSITIVE_INFINITY && earliest < this.#now;
  }

  get #now(): number {
    return this.entry.database?.now ?? 0;
  }

  get #big(): BigHash | undefined {
    return this.entry.object as BigHash | undefined;
  }

  get #storedCount(): number {
    return this.#big?.fields.size ?? packed.countOf(this.entry);
  }

  /** A master logs the end of an expired field that it is asked for, so no later master brings it back. */
  find(field: Span): Position {
    const position = this.#findStored(field);
    if (position === NO_POSITION || !this.#isExpired(position)) return position;
    if (this.prepareReclaiming()) this.#removeExpired([position]);
    return NO_POSITION;
  }

  get(field: Span): Slice | undefined {
    const position = this.find(field);
    return position === NO_POSITION ? undefined : this.valueAt(position);
  }

  fieldAt(position: Position): Slice {
    return this.#big?.fields.memberOf(position) ?? packed.fieldAt(this.entry, position);
  }

  valueAt(position: Position): Slice {
    return this.#big?.fields.valueAt(position) ?? packed.valueAt(this.entry, position);
  }

  deadlineAt(position: Position): number {
    return this.#big?.deadlineAt(position) ?? packed.deadlineAt(this.entry, position);
  }

  after(position: Position): Position {
    let at = position;
    do at = this.#big?.fields.after(at) ?? packed.after(this.entry, at);
    while (at !== NO_POSITION && this.#isExpired(at));
    return at;
  }

  random(): Position {
    for (let tries = 0; tries < RANDOM_TRIES; tries++) {
      const position = this.#big?.fields.random() ?? packed.random(this.entry);
      if (!this.#isExpired(position)) return position;
    }
    this.#livePositions ??= allPositions(this);
    return this.#livePositions[randomBelow(this.#livePositions.length)];
  }

  /** Returns the cursor to go on from. A packed hash is visited whole. */
  scan(cursor: number, count: number, visit: Visit): number {
    if (this.#big) return this.#big.fields.scan(cursor, count, (handle) => this.#isExpired(handle) || visit(handle));
    visitAll(this, visit);
    return 0;
  }

  /** Spares a hash that is about to get this many fields the work of packing them first. */
  expect(count: number): void {
    if (!this.#big && count > this.entry.keyspace.settings.hashMaxListpackEntries) this.#unpack();
  }

  /** Tells whether the field is new. It ends up with this deadline, whatever it had. */
  set(field: Span, value: Span, deadline = NO_DEADLINE): boolean {
    const isNew = this.#big ? this.#putBig(this.#big, field, value) : this.#putPacked(field, value);
    this.#log(HashStep.put, field).bytes(value);
    if (deadline !== NO_DEADLINE) this.setDeadline(field, deadline);
    return isNew;
  }

  /** Keeps the field's deadline, if it has one. */
  update(field: Span, value: Span): void {
    const position = this.earliest === Number.POSITIVE_INFINITY ? NO_POSITION : this.find(field);
    this.set(field, value, position === NO_POSITION ? NO_DEADLINE : this.deadlineAt(position));
  }

  /** The field must be there. */
  setDeadline(field: Span, deadline: number): void {
    const { entry } = this;
    const staysPacked =
      !this.#big &&
      (packed.isTimed(entry) || packed.makeTimed(entry)) &&
      packed.setDeadline(entry, packed.find(entry, field), deadline);
    if (!staysPacked) {
      const big = this.#big ?? this.#unpack();
      big.setDeadline(big.fields.find(field), deadline);
    }
    if (deadline !== NO_DEADLINE) entry.noteDeadline(deadline);
    this.#log(HashStep.setDeadline, field).number(deadline);
  }

  remove(field: Span): boolean {
    const position = this.find(field);
    if (position !== NO_POSITION) this.#removeAt(position);
    return position !== NO_POSITION;
  }

  /** False unless this is a master, and a change would not have to save much of the hash at once. */
  prepareReclaiming(): boolean {
    const { entry } = this;
    if (!entry.keyspace.deletesExpired || entry.database?.store.isBeingSaved(entry.key)) return false;
    entry.prepare();
    return true;
  }

  /** Removes expired fields, or a first lot of them, and announces it. Only a master may. */
  reclaim(): void {
    const expired: Position[] = [];
    this.#visitExpired(RECLAIMED_FIELDS, (position) => expired.push(position));
    if (expired.length === 0) return;
    this.#removeExpired(expired);
    if (this.entry.exists) this.#visitExpired(1, () => {});
  }

  #removeExpired(expired: Position[]): void {
    const { entry } = this;
    entry.keyspace.isReclaiming = true;
    // From the last, since a packed hash moves what follows.
    for (const position of expired.reverse()) this.#removeAt(position);
    entry.keyspace.isReclaiming = false;
    entry.database?.notify(Notice.hash, 'hexpired', entry.key);
    if (!entry.exists) entry.database?.notify(Notice.generic, 'del', entry.key);
  }

  #findStored(field: Span): Position {
    return this.#big?.fields.find(field) ?? packed.find(this.entry, field);
  }

  #isExpired(position: Position): boolean {
    const deadline = this.deadlineAt(position);
    return deadline !== NO_DEADLINE && deadline < this.#now;
  }

  /** In the order of their positions. It also brings `earliest` up to date. */
  #visitExpired(wanted: number, visit: Visit): void {
    if (this.#big) this.#big.deadlines?.visitExpired(this.#now, wanted, visit);
    else if (packed.isTimed(this.entry))
      for (const position of packed.findExpired(this.entry, this.#now)) visit(position);
  }

  #log(code: number, field: Span): OperandWriter {
    this.#hiddenCount = UNCOUNTED;
    this.#livePositions = undefined;
    return this.entry.log(code).bytes(field);
  }

  #putPacked(field: Span, value: Span): boolean {
    const { entry } = this;
    const position = packed.find(entry, field);
    if (position === NO_POSITION) return packed.add(entry, field, value) || this.#putBig(this.#unpack(), field, value);
    if (!packed.setValue(entry, position, value)) return this.#putBig(this.#unpack(), field, value);
    const isNew = this.#isExpired(position);
    if (packed.isTimed(entry)) packed.setDeadline(entry, position, NO_DEADLINE);
    return isNew;
  }

  #putBig(big: BigHash, field: Span, value: Span): boolean {
    const { fields } = big;
    const { size } = fields;
    const handle = fields.findOrAdd(field, value);
    if (fields.size > size) return true;
    const isNew = this.#isExpired(handle);
    fields.setValue(handle, value);
    big.setDeadline(handle, NO_DEADLINE);
    return isNew;
  }

  #removeAt(position: Position): void {
    this.#log(HashStep.remove, this.fieldAt(position));
    if (this.#storedCount === 1) this.entry.drop();
    else if (this.#big) this.#big.removeAt(position);
    else packed.removeAt(this.entry, position);
  }

  #unpack(): BigHash {
    const { entry } = this;
    const big = new BigHash();
    for (let at = packed.after(entry, NO_POSITION); at !== NO_POSITION; at = packed.after(entry, at)) {
      big.setDeadline(big.fields.findOrAdd(this.fieldAt(at), this.valueAt(at)), this.deadlineAt(at));
    }
    entry.hold(big);
    return big;
  }
}

// A consumer group: how far it has read, its consumers, and the entries that they were given and have not acknowledged.
import type { Slice, Span } from '../../../protocol/bytes.ts';
import { ID_BYTES, type StreamId, ZERO_ID } from './id.ts';
import { IdTable, type Row } from './id-table.ts';
import type { Tally } from './page.ts';
import { keptName, Roster } from './roster.ts';

export const UNKNOWN_READ_COUNT = -1;
export const NEVER_ACTIVE = -1;
export const MAX_NAME_BYTES = 4096;
/** A stream's groups and consumers together, since each is an object on the heap. */
export const MAX_MEMBERS = 1_000_000;

const MEMBER_OVERHEAD_BYTES = 500;
const TIME_AT = ID_BYTES;
const DELIVERIES_AT = TIME_AT + 8;
const OWNER_AT = DELIVERIES_AT + 8;
const PENDING_ROW_BYTES = OWNER_AT + 4;

/** Of a row of `Group.pending`. */
export const deliveryTimeOf = (row: Row): number => row.view.getFloat64(row.at + TIME_AT, true);
export const deliveryCountOf = (row: Row): number => row.view.getFloat64(row.at + DELIVERIES_AT, true);

export interface MemberTally extends Tally {
  memberCount: number;
}

function countMember(tally: MemberTally, name: Slice, change: 1 | -1): void {
  tally.memberCount += change;
  tally.usedBytes += change * (MEMBER_OVERHEAD_BYTES + name.length);
}

export class Consumer {
  readonly name: Slice;
  /** How the group's rows name it. */
  readonly number: number;
  /** The IDs of its share of the group's pending entries. */
  readonly pending: IdTable;
  seenTime = 0;
  activeTime = NEVER_ACTIVE;

  constructor(tally: Tally, name: Slice, number: number) {
    this.name = name;
    this.number = number;
    this.pending = new IdTable(tally, ID_BYTES);
  }
}

export class Group {
  readonly name: Slice;
  readonly consumers = new Roster<Consumer>();
  readonly pending: IdTable;
  lastId = ZERO_ID;
  /** How many of the entries ever added are not after `lastId`. */
  readCount = UNKNOWN_READ_COUNT;
  readonly #tally: MemberTally;
  readonly #byNumber: (Consumer | undefined)[] = [];
  readonly #freeNumbers: number[] = [];

  constructor(tally: MemberTally, name: Span) {
    this.name = keptName(name);
    this.pending = new IdTable(tally, PENDING_ROW_BYTES);
    this.#tally = tally;
    countMember(tally, this.name, 1);
  }

  ownerOf(row: Row): Consumer {
    return this.#byNumber[row.view.getInt32(row.at + OWNER_AT, true)] as Consumer;
  }

  addConsumer(name: Span): Consumer {
    return this.#enrol(keptName(name), this.#freeNumbers.pop() ?? this.#byNumber.length);
  }

  removeConsumer(consumer: Consumer): void {
    for (const row = consumer.pending.seek(ZERO_ID); row.exists; row.advance()) {
      this.pending.remove(this.pending.seek(row.id));
    }
    this.consumers.remove(consumer);
    this.#byNumber[consumer.number] = undefined;
    this.#freeNumbers.push(consumer.number);
    this.#releaseConsumer(consumer);
  }

  /** Makes the entry pending for this consumer, whoever had it. */
  assign(id: StreamId, consumer: Consumer, time: number, deliveryCount: number): void {
    const row = this.pending.seek(id);
    const owner = row.has(id) ? this.ownerOf(row) : undefined;
    if (owner === undefined) this.pending.insert(row, id);
    if (owner !== consumer) {
      owner?.pending.remove(owner.pending.seek(id));
      consumer.pending.insert(consumer.pending.seek(id), id);
    }
    const { view, at } = row;
    view.setFloat64(at + TIME_AT, time, true);
    view.setFloat64(at + DELIVERIES_AT, deliveryCount, true);
    view.setInt32(at + OWNER_AT, consumer.number, true);
  }

  /** Whether the entry was pending. */
  acknowledge(id: StreamId): boolean {
    const row = this.pending.seek(id);
    if (!row.has(id)) return false;
    const { pending } = this.ownerOf(row);
    pending.remove(pending.seek(id));
    this.pending.remove(row);
    return true;
  }

  clone(tally: MemberTally): Group {
    const copy = new Group(tally, this.name);
    copy.lastId = this.lastId;
    copy.readCount = this.readCount;
    copy.pending.copyFrom(this.pending);
    for (const number of this.#freeNumbers) copy.#freeNumbers.push(number);
    copy.#byNumber.length = this.#byNumber.length;
    for (const { name, number, seenTime, activeTime, pending } of this.consumers.members) {
      Object.assign(copy.#enrol(name, number), { seenTime, activeTime }).pending.copyFrom(pending);
    }
    return copy;
  }

  release(): void {
    for (const consumer of this.consumers.members) this.#releaseConsumer(consumer);
    this.pending.release();
    countMember(this.#tally, this.name, -1);
  }

  #enrol(name: Slice, number: number): Consumer {
    const consumer = new Consumer(this.#tally, name, number);
    this.#byNumber[number] = consumer;
    this.consumers.add(consumer);
    countMember(this.#tally, name, 1);
    return consumer;
  }

  #releaseConsumer({ name, pending }: Consumer): void {
    pending.release();
    countMember(this.#tally, name, -1);
  }
}

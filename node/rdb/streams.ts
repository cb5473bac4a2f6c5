// Reads a stream in the forms of Redis 5 to 8.8, and writes it in that of 7.2.
import { compareBytes, type Slice } from '../../protocol/bytes.ts';
import { STREAM } from '../engine/record.ts';
import {
  deliveryCountOf,
  deliveryTimeOf,
  type Group,
  MAX_MEMBERS,
  MAX_NAME_BYTES,
  UNKNOWN_READ_COUNT,
} from '../types/stream/group.ts';
import { Groups } from '../types/stream/groups.ts';
import { ID_BYTES, StreamId, ZERO_ID } from '../types/stream/id.ts';
import { IdTable } from '../types/stream/id-table.ts';
import { Progress } from '../types/stream/progress.ts';
import { bytesOfId } from '../types/stream/steps.ts';
import { Stream } from '../types/stream/stream.ts';
import type { Decoded } from './decoded.ts';
import { requireFormat, requireWithinLimit, ValueForm } from './format.ts';
import type { RdbReader } from './reader.ts';
import { idIn, readNode, writeNode } from './stream-nodes.ts';
import type { RdbWriter } from './writer.ts';

const UNKNOWN_COUNTER = 2n ** 64n - 1n;
/** A pending entry that no consumer has owned up to yet: its ID, time and count of deliveries. */
const [TIME_AT, DELIVERIES_AT, UNOWNED_ROW_BYTES] = [ID_BYTES, ID_BYTES + 8, ID_BYTES + 16];

/** One pass over a stream's data. Without a target it only checks. */
class StreamPass {
  readonly #reader: RdbReader;
  readonly #form: number;
  readonly #target: Groups | undefined;
  #memberCount = 0;

  constructor(reader: RdbReader, form: number, target?: Groups) {
    this.#reader = reader;
    this.#form = form;
    this.#target = target;
  }

  run(): void {
    const progress = this.#readEntries();
    this.#readMembers((name) => this.#readGroup(name, progress));
    if (this.#form >= ValueForm.streamWithProducers) this.#skipProducers();
  }

  /** What Redis 8.6 remembers for XADD's IDMP option, which Picket does not have: two settings, IDs and two counters. */
  #skipProducers(): void {
    const reader = this.#reader;
    this.#skipNumbers(2);
    for (let producers = reader.count(); producers > 0; producers--) {
      reader.string();
      for (let left = reader.count(); left > 0; left--) {
        reader.string();
        this.#skipNumbers(2);
      }
    }
    this.#skipNumbers(2);
  }

  #skipNumbers(count: number): void {
    for (let left = count; left > 0; left--) this.#reader.uint64();
  }

  #readEntries(): Progress {
    const reader = this.#reader;
    const stream = this.#target?.stream;
    let [length, firstId, topId] = [0, ZERO_ID, ZERO_ID];
    for (let left = reader.count(); left > 0; left--) {
      readNode(reader, (id, items, isFirst) => {
        requireFormat(id.compare(topId) > 0, 'entries are out of order');
        if (length++ === 0) firstId = id;
        topId = id;
        stream?.add(id, items, isFirst);
      });
    }
    requireFormat(reader.length() === length, 'a stream is miscounted');
    const lastId = this.#readId();
    const hasCounters = this.#form !== ValueForm.firstStream;
    // The first ID is known already.
    if (hasCounters) this.#readId();
    const maxDeletedId = hasCounters ? this.#readId() : ZERO_ID;
    const addedCount = hasCounters ? this.#readCounter() : length;
    requireFormat(lastId.compare(topId) >= 0 && addedCount >= length, "a stream's counters are behind its entries");
    stream?.setHistory(lastId, maxDeletedId, addedCount);
    return new Progress({ length, addedCount, firstId, lastId, maxDeletedId });
  }

  /** Redis writes groups and consumers in the order of their names, which also shows that none is repeated. */
  #readMembers(readRest: (name: Slice) => void): void {
    let previous: Slice | undefined;
    for (let left = this.#reader.count(); left > 0; left--) {
      const name = this.#reader.string();
      requireFormat(!previous || compareBytes(previous, name) < 0, 'names are out of order');
      requireWithinLimit(name.length <= MAX_NAME_BYTES, `a name has over ${MAX_NAME_BYTES} bytes`);
      requireWithinLimit(++this.#memberCount <= MAX_MEMBERS, `it has over ${MAX_MEMBERS} groups and consumers`);
      this.#reader.charge(name.length);
      readRest(name);
      previous = name;
    }
  }

  #readGroup(groupName: Slice, progress: Progress): void {
    const reader = this.#reader;
    const target = this.#target;
    const lastId = this.#readId();
    const readCount = this.#form === ValueForm.firstStream ? progress.countUpTo(lastId) : this.#readCounter();
    const group = target?.put(groupName, lastId, readCount);
    const unowned = this.#readPending();
    this.#readMembers((name) => {
      const seenTime = reader.time();
      const activeTime = this.#form >= ValueForm.streamWithActiveTimes ? reader.time() : seenTime;
      const consumer = group && target?.putConsumer(group, name, seenTime, activeTime);
      reader.charge(groupName.length);
      for (let left = reader.count(); left > 0; left--) {
        const id = idIn(reader.raw(ID_BYTES));
        const row = unowned.seek(id);
        requireFormat(row.has(id), 'a consumer has an entry that is not pending for it');
        reader.charge(groupName.length + name.length + UNOWNED_ROW_BYTES);
        const [time, count] = [row.view.getFloat64(row.at + TIME_AT), row.view.getFloat64(row.at + DELIVERIES_AT)];
        if (group && consumer) target?.assign(group, consumer, id, time, count);
        unowned.remove(row);
      }
    });
    if (this.#form === ValueForm.streamWithReleases) {
      requireWithinLimit(reader.count() === 0, 'entries that XNACK released must first be claimed or acknowledged');
    }
    requireFormat(unowned.size === 0, 'a pending entry has no consumer');
  }

  #readPending(): IdTable {
    const reader = this.#reader;
    const pending = new IdTable({ usedBytes: 0 }, UNOWNED_ROW_BYTES);
    for (let left = reader.count(); left > 0; left--) {
      const id = idIn(reader.raw(ID_BYTES));
      const [time, count] = [reader.time(), this.#readCounter()];
      const row = pending.seek(id);
      requireFormat(!row.has(id) && count >= 0, 'a pending entry is repeated or uncounted');
      pending.insert(row, id);
      row.view.setFloat64(row.at + TIME_AT, time);
      row.view.setFloat64(row.at + DELIVERIES_AT, count);
    }
    return pending;
  }

  #readId(): StreamId {
    return StreamId.of(this.#reader.uint64(), this.#reader.uint64());
  }

  #readCounter(): number {
    const value = this.#reader.uint64();
    if (value === UNKNOWN_COUNTER) return UNKNOWN_READ_COUNT;
    requireWithinLimit(value <= 2 ** 53, 'a counter is over 2^53');
    return Number(value);
  }
}

export function readStream(reader: RdbReader, form: number): Decoded {
  const again = reader.fork();
  new StreamPass(reader, form).run();
  return (db, key) => new StreamPass(again, form, new Groups(new Stream(db.write(key, STREAM)))).run();
}

function writeId(writer: RdbWriter, id: StreamId): void {
  writer.length(id.exactMs).length(id.exactSequence);
}

function writeGroup(writer: RdbWriter, { name, lastId, readCount, pending, consumers }: Group): void {
  writeId(writer.string(name), lastId);
  writer.length(readCount === UNKNOWN_READ_COUNT ? UNKNOWN_COUNTER : readCount).length(pending.size);
  for (const row = pending.seek(ZERO_ID); row.exists; row.advance()) {
    writer.raw(bytesOfId(row.id)).integer(deliveryTimeOf(row), 8).length(deliveryCountOf(row));
  }
  writer.length(consumers.members.length);
  for (const consumer of consumers.members) {
    writer.string(consumer.name).integer(consumer.seenTime, 8).integer(consumer.activeTime, 8);
    writer.length(consumer.pending.size);
    for (const row = consumer.pending.seek(ZERO_ID); row.exists; row.advance()) writer.raw(bytesOfId(row.id));
  }
}

export function writeStream(writer: RdbWriter, stream: Stream): void {
  writer.byte(ValueForm.streamWithActiveTimes).length(stream.segmentCount);
  for (const cursor = stream.from(ZERO_ID); cursor.next(); ) writeNode(writer, cursor);
  writer.length(stream.length);
  for (const id of [stream.lastId, stream.firstId, stream.maxDeletedId]) writeId(writer, id);
  const { all } = new Groups(stream);
  writer.length(stream.addedCount).length(all.length);
  for (const group of all) writeGroup(writer, group);
}

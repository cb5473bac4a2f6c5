// A stream's consumer groups. Its methods change the value and log the step.
import type { Span } from '../../../protocol/bytes.ts';
import type { OperandWriter } from '../../engine/operands.ts';
import { type Consumer, Group, MAX_MEMBERS } from './group.ts';
import type { StreamId } from './id.ts';
import { bytesOfId, Step } from './steps.ts';
import type { Stream } from './stream.ts';

/** The most that a step on one pending entry logs besides the names. */
const PENDING_STEP_BYTES = 40;

export class Groups {
  readonly stream: Stream;

  constructor(stream: Stream) {
    this.stream = stream;
  }

  /** In the order of their names. */
  get all(): readonly Group[] {
    return this.stream.body?.groups.members ?? [];
  }

  /** Whether it can take no further group or consumer. */
  get isFull(): boolean {
    return (this.stream.body?.memberCount ?? 0) >= MAX_MEMBERS;
  }

  /** Call before changing so many pending entries, since the step for each repeats the names. */
  requireLogRoom(entryCount: number, nameBytes: number): void {
    this.stream.entry.keyspace.journal.requireRoom(entryCount * (PENDING_STEP_BYTES + nameBytes));
  }

  find(name: Span): Group | undefined {
    return this.stream.body?.groups.find(name);
  }

  /** Creates the group if it is missing. */
  put(name: Span, lastId: StreamId, readCount: number): Group {
    const makesKey = !this.stream.entry.exists;
    const body = this.stream.unpack();
    let group = body.groups.find(name);
    if (!group) {
      group = new Group(body, name);
      body.groups.add(group);
    }
    group.lastId = lastId;
    group.readCount = readCount;
    this.#log(Step.putGroup, group, makesKey).bytes(bytesOfId(lastId)).number(readCount);
    return group;
  }

  remove(group: Group): void {
    this.stream.unpack().groups.remove(group);
    group.release();
    // Its blocked consumers must hear of it.
    this.#log(Step.removeGroup, group, true);
  }

  /** Creates the consumer if it is missing. */
  putConsumer(group: Group, name: Span, seenTime: number, activeTime: number): Consumer {
    const known = group.consumers.find(name);
    if (known?.seenTime === seenTime && known.activeTime === activeTime) return known;
    const consumer = known ?? group.addConsumer(name);
    consumer.seenTime = seenTime;
    consumer.activeTime = activeTime;
    this.#log(Step.putConsumer, group).bytes(name).number(seenTime).number(activeTime);
    return consumer;
  }

  removeConsumer(group: Group, consumer: Consumer): void {
    group.removeConsumer(consumer);
    this.#log(Step.removeConsumer, group).bytes(consumer.name);
  }

  /** Makes up to `count` entries after the group's last ID pending, as first deliveries. */
  deliver(group: Group, consumer: Consumer, time: number, count: number): void {
    const cursor = this.stream.after(group.lastId);
    for (let left = count; left > 0 && cursor.next(); left--) group.assign(cursor.id, consumer, time, 1);
    this.#log(Step.deliver, group).bytes(consumer.name).number(time).number(count);
  }

  assign(group: Group, consumer: Consumer, id: StreamId, time: number, deliveryCount: number): void {
    group.assign(id, consumer, time, deliveryCount);
    this.#log(Step.assign, group).bytes(consumer.name).bytes(bytesOfId(id)).number(time).number(deliveryCount);
  }

  /** Whether the entry was pending. */
  acknowledge(group: Group, id: StreamId): boolean {
    const wasPending = group.acknowledge(id);
    if (wasPending) this.#log(Step.acknowledge, group).bytes(bytesOfId(id));
    return wasPending;
  }

  /** As in Redis, what consumers do spoils no transaction that watches the stream. */
  #log(code: number, group: Group, isObserved = false): OperandWriter {
    const { entry } = this.stream;
    return (isObserved ? entry.log(code) : entry.logQuietly(code)).bytes(group.name);
  }
}

// Saves a stream as steps, and replays them.
import type { Span } from '../../../protocol/bytes.ts';
import { requireSense } from '../../../protocol/frame.ts';
import type { OperandReader, OperandWriter } from '../../engine/operands.ts';
import type { ValueType } from '../../engine/value-type.ts';
import { deliveryCountOf, deliveryTimeOf, type Group, MAX_NAME_BYTES, UNKNOWN_READ_COUNT } from './group.ts';
import { Groups } from './groups.ts';
import { ZERO_ID } from './id.ts';
import { addedCountOf, entryCountOf, lastAddedIdOf } from './segment.ts';
import { bytesOfId, readId, Step } from './steps.ts';
import { MAX_ENTRY_BYTES, MAX_ENTRY_FIELDS, Stream, totalBytes } from './stream.ts';

type Stepper = (code: number) => OperandWriter;

const PENDING_PER_PIECE = 64;
/** A segment keeps its names once and each step repeats them, so a segment of long names is saved entry by entry. */
const LONG_ENTRY_BYTES = 256;

function* saveEntries(stream: Stream, step: Stepper): Iterable<void> {
  for (const cursor = stream.from(ZERO_ID); cursor.next(); ) {
    const operands = step(cursor.startsSegment ? Step.addToNewSegment : Step.add);
    operands.bytes(bytesOfId(cursor.id)).count(cursor.fieldCount);
    for (let left = cursor.fieldCount; left > 0; left--) operands.bytes(cursor.name()).bytes(cursor.value());
    if (!cursor.endsSegment) {
      if (cursor.entryBytes > LONG_ENTRY_BYTES) yield;
      continue;
    }
    const { page, segmentAt } = cursor;
    const addedCount = addedCountOf(page, segmentAt);
    if (addedCount > entryCountOf(page, segmentAt)) {
      step(Step.setSegmentHistory)
        .bytes(bytesOfId(lastAddedIdOf(page, segmentAt)))
        .count(addedCount);
    }
    yield;
  }
  step(Step.setHistory).bytes(bytesOfId(stream.lastId)).bytes(bytesOfId(stream.maxDeletedId)).number(stream.addedCount);
}

function* saveGroup(group: Group, step: Stepper): Iterable<void> {
  step(Step.putGroup).bytes(group.name).bytes(bytesOfId(group.lastId)).number(group.readCount);
  yield;
  for (const { name, seenTime, activeTime } of group.consumers.members) {
    step(Step.putConsumer).bytes(group.name).bytes(name).number(seenTime).number(activeTime);
    yield;
  }
  let count = 0;
  for (const row = group.pending.seek(ZERO_ID); row.exists; row.advance()) {
    const operands = step(Step.assign).bytes(group.name).bytes(group.ownerOf(row).name);
    operands.bytes(bytesOfId(row.id)).number(deliveryTimeOf(row)).number(deliveryCountOf(row));
    if (++count % PENDING_PER_PIECE === 0) yield;
  }
}

function readInteger(operands: OperandReader, least = -(2 ** 63)): number {
  const value = operands.number();
  requireSense(Number.isInteger(value) && value >= least && value <= 2 ** 63);
  return value;
}

function readName(operands: OperandReader): Span {
  const name = operands.bytes();
  requireSense(name.length <= MAX_NAME_BYTES);
  return name;
}

function present<Found>(found: Found | undefined): Found {
  requireSense(found !== undefined);
  return found as Found;
}

function replayAdd(stream: Stream, operands: OperandReader, wantsSegment: boolean): void {
  const id = readId(operands);
  const fieldCount = operands.count();
  requireSense(id.compare(stream.lastId) > 0 && fieldCount > 0 && fieldCount <= MAX_ENTRY_FIELDS);
  const items: Span[] = [];
  for (let left = 2 * fieldCount; left > 0; left--) items.push(operands.bytes());
  requireSense(totalBytes(items) <= MAX_ENTRY_BYTES);
  stream.add(id, items, wantsSegment);
}

function replayEntryStep(stream: Stream, code: number, operands: OperandReader): void {
  if (code === Step.add || code === Step.addToNewSegment) {
    replayAdd(stream, operands, code === Step.addToNewSegment);
  } else if (code === Step.delete) {
    requireSense(stream.delete(readId(operands)));
  } else if (code === Step.trim) {
    const count = readInteger(operands, 1);
    requireSense(count <= stream.length);
    stream.trim(count);
  } else if (code === Step.setHistory) {
    const lastId = readId(operands);
    requireSense(lastId.compare(stream.topId) >= 0);
    stream.setHistory(lastId, readId(operands), readInteger(operands, stream.length));
  } else {
    requireSense(stream.length > 0);
    stream.restoreSegmentHistory(readId(operands), operands.count());
  }
}

function replayGroupStep(groups: Groups, code: number, operands: OperandReader): void {
  if (code === Step.putGroup) {
    groups.put(readName(operands), readId(operands), readInteger(operands, UNKNOWN_READ_COUNT));
    return;
  }
  const group = present(groups.find(operands.bytes()));
  if (code === Step.removeGroup) {
    groups.remove(group);
  } else if (code === Step.acknowledge) {
    requireSense(groups.acknowledge(group, readId(operands)));
  } else if (code === Step.putConsumer) {
    groups.putConsumer(group, readName(operands), readInteger(operands), readInteger(operands));
  } else {
    const consumer = present(group.consumers.find(operands.bytes()));
    if (code === Step.removeConsumer) groups.removeConsumer(group, consumer);
    else if (code === Step.deliver) groups.deliver(group, consumer, readInteger(operands), readInteger(operands, 1));
    else groups.assign(group, consumer, readId(operands), readInteger(operands), readInteger(operands, 0));
  }
}

export const streamType: ValueType = {
  encodingOf: () => 'stream',

  *save(entry, step) {
    const stream = new Stream(entry);
    yield* saveEntries(stream, step);
    for (const group of new Groups(stream).all) yield* saveGroup(group, step);
  },

  replay(entry, code, operands) {
    requireSense(code <= Step.acknowledge);
    if (code < Step.putGroup) replayEntryStep(new Stream(entry), code, operands);
    else replayGroupStep(new Groups(new Stream(entry)), code, operands);
  },
};

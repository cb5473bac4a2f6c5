// The steps by which a stream changes. The numbers are stored on disk.
import { Block, Slice } from '../../../protocol/bytes.ts';
import { requireSense } from '../../../protocol/frame.ts';
import type { OperandReader } from '../../engine/operands.ts';
import { ID_BYTES, StreamId } from './id.ts';

export const Step = {
  /** ID, count of fields, names and values in turn. */
  add: 0,
  /** The same, in a new segment. The master decides that, so that `MAXLEN ~` would do the same after a failover. */
  addToNewSegment: 1,
  /** ID. */
  delete: 2,
  /** How many of the oldest entries go. */
  trim: 3,
  /** Last ID, greatest deleted ID, entries ever added. */
  setHistory: 4,
  /** Of the last segment: last ID added, entries ever added. */
  setSegmentHistory: 5,
  /** Group, last ID, entries read. */
  putGroup: 6,
  /** Group. */
  removeGroup: 7,
  /** Group, consumer, seen time, active time. */
  putConsumer: 8,
  /** Group, consumer. */
  removeConsumer: 9,
  /** Group, consumer, time, how many of the entries after the group's last ID become pending. */
  deliver: 10,
  /** Group, consumer, ID, time, deliveries. */
  assign: 11,
  /** Group, ID. */
  acknowledge: 12,
} as const;

const idBytes = new Slice(Block.allocate(ID_BYTES), 0, ID_BYTES);

/** Valid until the next call. */
export function bytesOfId(id: StreamId): Slice {
  id.write(idBytes.block.view, 0);
  return idBytes;
}

export function readId(operands: OperandReader): StreamId {
  const { block, start, length } = operands.bytes();
  requireSense(length === ID_BYTES);
  return StreamId.at(block.view, start);
}

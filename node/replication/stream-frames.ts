// The binary frames between a master and a replica.
import { Block, Slice } from '../../protocol/bytes.ts';
import { FIRST_BINARY_KIND } from '../../runtime/link.ts';
import type { Acknowledgement } from './follower.ts';

export const StreamFrame = {
  /** Whole frames of the log. */
  log: FIRST_BINARY_KIND,
  /** Whole frames of a snapshot. Each key comes before any log frame that changes it. */
  snapshot: FIRST_BINARY_KIND + 1,
  /** The master's time. Both ask for an acknowledgement; the second also for a lease. */
  question: FIRST_BINARY_KIND + 2,
  leaseRequest: FIRST_BINARY_KIND + 3,
  acknowledgement: FIRST_BINARY_KIND + 4,
  /** An offset that a client is waiting to see on the replica's disk. */
  syncRequest: FIRST_BINARY_KIND + 5,
} as const;

const scratch = Block.allocate(40);
const ONE_NUMBER = new Slice(scratch, 0, 8);
const FIVE_NUMBERS = new Slice(scratch, 0, 40);

/** Like `encodeAcknowledgement`, valid until the next call to either. */
export function encodeNumber(number: number): Slice {
  scratch.view.setFloat64(0, number, true);
  return ONE_NUMBER;
}

export function decodeNumber({ block, start, length }: Slice): number | undefined {
  return length === ONE_NUMBER.length ? block.view.getFloat64(start, true) : undefined;
}

export function encodeAcknowledgement(acknowledgement: Required<Acknowledgement>): Slice {
  const { view } = scratch;
  view.setFloat64(0, acknowledgement.offset, true);
  view.setFloat64(8, acknowledgement.answeredAt, true);
  view.setFloat64(16, acknowledgement.grantedAt, true);
  view.setFloat64(24, acknowledgement.syncedOffset, true);
  view.setFloat64(32, acknowledgement.busyBytes, true);
  return FIVE_NUMBERS;
}

export function decodeAcknowledgement({ block: { view }, start, length }: Slice): Acknowledgement | undefined {
  if (length !== FIVE_NUMBERS.length) return undefined;
  return {
    offset: view.getFloat64(start, true),
    answeredAt: view.getFloat64(start + 8, true),
    grantedAt: view.getFloat64(start + 16, true),
    syncedOffset: view.getFloat64(start + 24, true),
    busyBytes: view.getFloat64(start + 32, true),
  };
}

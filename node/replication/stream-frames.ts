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
} as const;

const scratch = Block.allocate(24);
const ONE_NUMBER = new Slice(scratch, 0, 8);
const THREE_NUMBERS = new Slice(scratch, 0, 24);

/** Like `encodeAcknowledgement`, valid until the next call to either. */
export function encodeTime(time: number): Slice {
  scratch.view.setFloat64(0, time, true);
  return ONE_NUMBER;
}

export function decodeTime({ block, start, length }: Slice): number | undefined {
  return length === ONE_NUMBER.length ? block.view.getFloat64(start, true) : undefined;
}

export function encodeAcknowledgement(offset: number, answeredAt: number, grantedAt: number): Slice {
  scratch.view.setFloat64(0, offset, true);
  scratch.view.setFloat64(8, answeredAt, true);
  scratch.view.setFloat64(16, grantedAt, true);
  return THREE_NUMBERS;
}

export function decodeAcknowledgement({ block: { view }, start, length }: Slice): Acknowledgement | undefined {
  if (length !== THREE_NUMBERS.length) return undefined;
  return {
    offset: view.getFloat64(start, true),
    answeredAt: view.getFloat64(start + 8, true),
    grantedAt: view.getFloat64(start + 16, true),
  };
}

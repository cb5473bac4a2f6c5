// What two masters say to each other over the link of one move.
import { Block, Slice } from '../../protocol/bytes.ts';
import { FIRST_BINARY_KIND } from '../../runtime/link.ts';

/** From the source, in place of a request to follow. */
export interface MoveGreeting {
  readonly type: 'move';
  readonly move: string;
  /** The source's incarnation. */
  readonly from: string;
  readonly deployment: string | null;
}

export const MoveFrame = {
  /** From the target: how much its in-sync set holds. The first says that the slots are clear. */
  held: FIRST_BINARY_KIND,
  /** A frame of the snapshot. Each key comes before any change to it. */
  snapshot: FIRST_BINARY_KIND + 1,
  /** A frame of the source's log, without the effects on other slots. */
  changes: FIRST_BINARY_KIND + 2,
  /** The source code of a function library. */
  library: FIRST_BINARY_KIND + 3,
  /** The source has paused the slots, and has sent everything: this volume. */
  end: FIRST_BINARY_KIND + 4,
} as const;

/** The bytes of each kind of frame so far. */
export interface Volume {
  readonly snapshot: number;
  readonly changes: number;
}

export const NO_VOLUME: Volume = { snapshot: 0, changes: 0 };
const VOLUME_BYTES = 16;

export function encodeVolume({ snapshot, changes }: Volume): Slice {
  const block = Block.allocate(VOLUME_BYTES);
  block.view.setFloat64(0, snapshot, true);
  block.view.setFloat64(8, changes, true);
  return new Slice(block, 0, VOLUME_BYTES);
}

export function decodeVolume({ block: { view }, start, length }: Slice): Volume | undefined {
  if (length !== VOLUME_BYTES) return undefined;
  return { snapshot: view.getFloat64(start, true), changes: view.getFloat64(start + 8, true) };
}

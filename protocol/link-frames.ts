// The binary frames between a node and a sentinel: signs of life, which are empty, and updates of the node's group.
import { Slice } from './bytes.ts';
import type { GroupPatch } from './group-patch.ts';
import type { Reign } from './link.ts';

export const LinkFrame = {
  /** From a node: a heartbeat that says the same as the last. */
  beat: 2,
  /** From a node, which has not heard from this sentinel lately: a beat that asks for `heard`. */
  question: 3,
  heard: 4,
  update: 5,
} as const;

export const NO_PAYLOAD = Slice.of(Buffer.alloc(0));

/** Names a group's content. Versions alone would not do, as a quorum that was rolled back gives them out again. */
export interface Edition {
  readonly version: number;
  readonly checksum: number;
}

/** The first line of an update, so that a node which has that edition need not read the patch after it. */
export interface UpdateHeader {
  readonly reign: Reign;
  /** Null if the patch holds the whole group. */
  readonly base: Edition | null;
  readonly edition: Edition;
}

export function updateFrame(header: UpdateHeader, patch: GroupPatch): Slice {
  return Slice.of(Buffer.from(`${JSON.stringify(header)}\n${JSON.stringify(patch)}`));
}

/** Neither part is checked. Throws if one is not JSON. */
export function readUpdate(payload: Buffer): { header: UpdateHeader; readPatch(): GroupPatch } {
  const headerBytes = payload.indexOf('\n');
  return {
    header: JSON.parse(payload.toString('utf8', 0, headerBytes)),
    readPatch: () => JSON.parse(payload.toString('utf8', headerBytes + 1)),
  };
}

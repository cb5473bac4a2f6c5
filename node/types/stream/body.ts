// A stream that has outgrown its key's record, or that has groups.
import { Block, copyBytes, Slice, type Span } from '../../../protocol/bytes.ts';
import type { ValueObject } from '../../engine/value-type.ts';
import type { Group, MemberTally } from './group.ts';
import { ID_BYTES } from './id.ts';
import { PAGE_OVERHEAD_BYTES, Page } from './page.ts';
import { Roster } from './roster.ts';

/** Where things lie in a stream's head. A packed stream is its head and then one page. */
export const Head = {
  lastId: 0,
  maxDeletedId: ID_BYTES,
  addedCount: 2 * ID_BYTES,
  length: 2 * ID_BYTES + 8,
  segmentCount: 2 * ID_BYTES + 16,
  /** The size of the last segment; zero if there is none. */
  tailBytes: 2 * ID_BYTES + 20,
} as const;
export const HEAD_BYTES = Head.tailBytes + 4;

export class StreamBody implements ValueObject, MemberTally {
  usedBytes = PAGE_OVERHEAD_BYTES + HEAD_BYTES;
  memberCount = 0;
  readonly head = Block.allocate(HEAD_BYTES);
  /** There is at least one, and only a sole page may be empty. */
  readonly pages: Page[];
  readonly groups = new Roster<Group>();

  constructor(head: Span, pages: readonly Span[]) {
    copyBytes(head.block, head.start, head.start + HEAD_BYTES, this.head, 0);
    this.pages = pages.map((page) => Page.copyOf(this, page));
  }

  clone(): StreamBody {
    const copy = new StreamBody(new Slice(this.head, 0, HEAD_BYTES), this.pages);
    for (const group of this.groups.members) copy.groups.add(group.clone(copy));
    return copy;
  }
}

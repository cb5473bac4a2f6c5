// The memory of a rank tree: numbered nodes of one size, in pages. A node is [slot count: 2][slot bytes: 2][slots].
// A leaf's slot is [score: 8][handle: 4]. A branch's starts the same, with the first member under one of its children,
// and goes on [child: 4][members under it: 4].
import { Block } from '../../../protocol/bytes.ts';

export const LEAF_SLOT_BYTES = 12;
export const BRANCH_SLOT_BYTES = 20;
export const HANDLE_AT = 8;
export const CHILD_AT = 12;
export const TOTAL_AT = 16;

const NODE_BYTES = 1024;
const HEADER_BYTES = 4;
const PAGE_SHIFT = 6;
const PAGE_NODES = 1 << PAGE_SHIFT;

const offsetOf = (node: number): number => (node & (PAGE_NODES - 1)) * NODE_BYTES;

/** Where a node's first slot lies in its page. */
export const slotsOf = (node: number): number => offsetOf(node) + HEADER_BYTES;

export class TreeNodes {
  /** The nodes in use are those below this number. */
  count = 0;
  /** The first page starts with room for one node, and doubles until it is whole. */
  #pages = [Block.allocate(NODE_BYTES)];

  get usedBytes(): number {
    return this.#pages.length * this.#pages[0].bytes.length;
  }

  clone(): TreeNodes {
    const copy = new TreeNodes();
    copy.count = this.count;
    copy.#pages = this.#pages.map((page) => resized(page, page.bytes.length));
    return copy;
  }

  /** Void after `add` and `dropLast`. */
  viewOf(node: number): DataView {
    return this.#pages[node >> PAGE_SHIFT].view;
  }

  lengthOf(node: number): number {
    return this.viewOf(node).getUint16(offsetOf(node), true);
  }

  slotBytesOf(node: number): number {
    return this.viewOf(node).getUint16(offsetOf(node) + 2, true);
  }

  capacityOf(node: number): number {
    return ((NODE_BYTES - HEADER_BYTES) / this.slotBytesOf(node)) | 0;
  }

  add(slotBytes: number): number {
    const node = this.count++;
    if (node * NODE_BYTES === this.usedBytes) {
      if (node < PAGE_NODES) this.#pages[0] = resized(this.#pages[0], 2 * this.usedBytes);
      else this.#pages.push(Block.allocate(PAGE_NODES * NODE_BYTES));
    }
    this.viewOf(node).setInt32(offsetOf(node), slotBytes << 16, true);
    return node;
  }

  /** Gives up the last node, whose content goes to `heir`. */
  dropLast(heir: number): void {
    const last = --this.count;
    this.#bytesOf(last).copy(this.#bytesOf(heir), offsetOf(heir), offsetOf(last), offsetOf(last) + NODE_BYTES);
    const pages = this.#pages;
    if (pages.length > 1) {
      if (last + 1.5 * PAGE_NODES <= pages.length * PAGE_NODES) pages.pop();
    } else if (4 * last * NODE_BYTES <= this.usedBytes) {
      pages[0] = resized(pages[0], this.usedBytes / 2);
    }
  }

  /** Makes room for slots before the one at `index`, or removes slots from there if `added` is negative. */
  shift(node: number, index: number, added: number): void {
    const length = this.lengthOf(node);
    const slotBytes = this.slotBytesOf(node);
    const firstKept = index - Math.min(added, 0);
    const from = slotsOf(node) + firstKept * slotBytes;
    const end = slotsOf(node) + length * slotBytes;
    if (from < end) this.#bytesOf(node).copyWithin(from + added * slotBytes, from, end);
    this.viewOf(node).setUint16(offsetOf(node), length + added, true);
  }

  moveSlots(source: number, index: number, count: number, target: number, targetIndex: number): void {
    const slotBytes = this.slotBytesOf(source);
    const from = slotsOf(source) + index * slotBytes;
    const to = slotsOf(target) + targetIndex * slotBytes;
    this.shift(target, targetIndex, count);
    this.#bytesOf(source).copy(this.#bytesOf(target), to, from, from + count * slotBytes);
    this.shift(source, index, -count);
  }

  #bytesOf(node: number): Buffer {
    return this.#pages[node >> PAGE_SHIFT].bytes;
  }
}

function resized(page: Block, size: number): Block {
  const copy = Block.allocate(size);
  page.bytes.copy(copy.bytes);
  return copy;
}

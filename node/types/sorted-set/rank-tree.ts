// The order of a big sorted set: a B+tree of scores and member handles, whose branches count the members under each
// child, so that a rank is found as quickly as a score.
import { compareBytes, type Span } from '../../../protocol/bytes.ts';
import { BRANCH_SLOT_BYTES, CHILD_AT, HANDLE_AT, LEAF_SLOT_BYTES, slotsOf, TOTAL_AT, TreeNodes } from './tree-nodes.ts';

export interface MemberNames {
  memberOf(handle: number): Span;
}

/** Branches have at least 17 children, so this is more than 2^31 members need. */
const MAX_LEVELS = 12;
/** The way that the last descent took, by level. Leaves are level 0. */
const pathNodes = new Int32Array(MAX_LEVELS);
const pathIndexes = new Int32Array(MAX_LEVELS);

const branchSlot = (branch: number, index: number): number => slotsOf(branch) + index * BRANCH_SLOT_BYTES;

export class RankTree {
  readonly #names: MemberNames;
  #nodes = new TreeNodes();
  #root = this.#nodes.add(LEAF_SLOT_BYTES);
  #height = 0;
  /** The leaf that was last read by rank, and the ranks that it holds. */
  #leaf = 0;
  #leafFirst = 0;
  #leafEnd = 0;

  constructor(names: MemberNames) {
    this.#names = names;
  }

  get usedBytes(): number {
    return this.#nodes.usedBytes;
  }

  clone(names: MemberNames): RankTree {
    const copy = new RankTree(names);
    copy.#nodes = this.#nodes.clone();
    copy.#root = this.#root;
    copy.#height = this.#height;
    return copy;
  }

  scoreAt(rank: number): number {
    const at = this.#seek(rank);
    return this.#nodes.viewOf(this.#leaf).getFloat64(at, true);
  }

  handleAt(rank: number): number {
    const at = this.#seek(rank);
    return this.#nodes.viewOf(this.#leaf).getInt32(at + HANDLE_AT, true);
  }

  countBefore(score: number, member: Span | undefined, orEqual: boolean): number {
    this.#descend(score, member, orEqual);
    let count = pathIndexes[0];
    for (let level = 1; level <= this.#height; level++) count += this.#totalOf(pathNodes[level], pathIndexes[level]);
    return count;
  }

  insert(score: number, member: Span, handle: number): void {
    const nodes = this.#nodes;
    this.#descend(score, member, true);
    while (this.#isFull(pathNodes[0])) {
      this.#splitOnPath();
      this.#descend(score, member, true);
    }
    const leaf = pathNodes[0];
    const at = slotsOf(leaf) + pathIndexes[0] * LEAF_SLOT_BYTES;
    nodes.shift(leaf, pathIndexes[0], 1);
    nodes.viewOf(leaf).setFloat64(at, score, true);
    nodes.viewOf(leaf).setInt32(at + HANDLE_AT, handle, true);
    this.#countAlongPath(1);
    if (pathIndexes[0] === 0) this.#passFirstUp(0);
  }

  /** It must be there, and still have its name. */
  remove(score: number, member: Span): void {
    this.#descend(score, member, true);
    pathIndexes[0]--;
    this.#removeAtPath(1);
  }

  /** Removes as many of these as share a leaf, and tells how many that was. Their handles go to `removed`. */
  removeRun(first: number, wanted: number, removed: Int32Array): number {
    this.#descendToRank(first);
    const count = Math.min(wanted, this.#leafEnd - first, removed.length);
    for (let index = 0; index < count; index++) removed[index] = this.handleAt(first + index);
    this.#removeAtPath(count);
    return count;
  }

  #seek(rank: number): number {
    if (rank < this.#leafFirst || rank >= this.#leafEnd) this.#descendToRank(rank);
    return slotsOf(this.#leaf) + (rank - this.#leafFirst) * LEAF_SLOT_BYTES;
  }

  #descendToRank(rank: number): void {
    let node = this.#root;
    let rest = rank;
    for (let level = this.#height; level > 0; level--) {
      const view = this.#nodes.viewOf(node);
      let index = 0;
      for (let at = slotsOf(node) + TOTAL_AT; rest >= view.getInt32(at, true); at += BRANCH_SLOT_BYTES, index++) {
        rest -= view.getInt32(at, true);
      }
      pathNodes[level] = node;
      pathIndexes[level] = index;
      node = this.#childOf(node, index);
    }
    pathNodes[0] = node;
    pathIndexes[0] = rest;
    this.#leaf = node;
    this.#leafFirst = rank - rest;
    this.#leafEnd = rank - rest + this.#nodes.lengthOf(node);
  }

  /** Ends after the last member that comes before these, or is equal to them if `orEqual`. */
  #descend(score: number, member: Span | undefined, orEqual: boolean): void {
    let node = this.#root;
    for (let level = this.#height; level >= 0; level--) {
      const view = this.#nodes.viewOf(node);
      const slotBytes = level > 0 ? BRANCH_SLOT_BYTES : LEAF_SLOT_BYTES;
      let low = level > 0 ? 1 : 0;
      for (let high = this.#nodes.lengthOf(node); low < high; ) {
        const middle = (low + high) >> 1;
        const at = slotsOf(node) + middle * slotBytes;
        const own = view.getFloat64(at, true);
        let order = own < score ? -1 : own > score ? 1 : 0;
        if (order === 0 && member)
          order = compareBytes(this.#names.memberOf(view.getInt32(at + HANDLE_AT, true)), member);
        if (order < 0 || (order === 0 && orEqual)) low = middle + 1;
        else high = middle;
      }
      pathNodes[level] = node;
      pathIndexes[level] = level > 0 ? low - 1 : low;
      if (level > 0) node = this.#childOf(node, low - 1);
    }
  }

  #childOf(branch: number, index: number): number {
    return this.#nodes.viewOf(branch).getInt32(branchSlot(branch, index) + CHILD_AT, true);
  }

  /** The members under a branch's first `length` children. */
  #totalOf(branch: number, length: number): number {
    const view = this.#nodes.viewOf(branch);
    let total = 0;
    for (let index = 0; index < length; index++) total += view.getInt32(branchSlot(branch, index) + TOTAL_AT, true);
    return total;
  }

  #countAlongPath(added: number): void {
    for (let level = 1; level <= this.#height; level++) {
      const view = this.#nodes.viewOf(pathNodes[level]);
      const at = branchSlot(pathNodes[level], pathIndexes[level]) + TOTAL_AT;
      view.setInt32(at, view.getInt32(at, true) + added, true);
    }
    this.#leafEnd = 0;
  }

  #copyFirst(child: number, branch: number, index: number): void {
    const from = this.#nodes.viewOf(child);
    const to = this.#nodes.viewOf(branch);
    const at = branchSlot(branch, index);
    to.setFloat64(at, from.getFloat64(slotsOf(child), true), true);
    to.setInt32(at + HANDLE_AT, from.getInt32(slotsOf(child) + HANDLE_AT, true), true);
  }

  /** A branch must not keep the handle of a member that has gone, so it always names the very first under each child. */
  #passFirstUp(from: number): void {
    for (let level = from + 1; level <= this.#height; level++) {
      this.#copyFirst(pathNodes[level - 1], pathNodes[level], pathIndexes[level]);
      if (pathIndexes[level] > 0) break;
    }
  }

  /** Fills in a branch's slot for this child. */
  #describe(child: number, branch: number, index: number): void {
    const nodes = this.#nodes;
    const length = nodes.lengthOf(child);
    const total = nodes.slotBytesOf(child) === LEAF_SLOT_BYTES ? length : this.#totalOf(child, length);
    this.#copyFirst(child, branch, index);
    nodes.viewOf(branch).setInt32(branchSlot(branch, index) + CHILD_AT, child, true);
    nodes.viewOf(branch).setInt32(branchSlot(branch, index) + TOTAL_AT, total, true);
  }

  #isFull(node: number): boolean {
    return this.#nodes.lengthOf(node) === this.#nodes.capacityOf(node);
  }

  /** Splits the lowest node whose parent has room. */
  #splitOnPath(): void {
    const nodes = this.#nodes;
    let level = 0;
    while (level < this.#height && this.#isFull(pathNodes[level + 1])) level++;
    const node = pathNodes[level];
    const length = nodes.lengthOf(node);
    // Scores often only rise, as times do, and halving would leave all their leaves half empty.
    const isAppending = level === 0 && pathIndexes[0] === length && this.#isPathLast();
    const moved = isAppending ? 1 : length >> 1;
    if (level === this.#height) {
      this.#root = nodes.add(BRANCH_SLOT_BYTES);
      nodes.shift(this.#root, 0, 1);
      pathNodes[++this.#height] = this.#root;
      pathIndexes[this.#height] = 0;
    }
    const parent = pathNodes[level + 1];
    const index = pathIndexes[level + 1];
    const sibling = nodes.add(nodes.slotBytesOf(node));
    nodes.moveSlots(node, length - moved, moved, sibling, 0);
    nodes.shift(parent, index + 1, 1);
    this.#describe(node, parent, index);
    this.#describe(sibling, parent, index + 1);
  }

  #isPathLast(): boolean {
    for (let level = 1; level <= this.#height; level++) {
      if (pathIndexes[level] < this.#nodes.lengthOf(pathNodes[level]) - 1) return false;
    }
    return true;
  }

  #removeAtPath(count: number): void {
    const nodes = this.#nodes;
    nodes.shift(pathNodes[0], pathIndexes[0], -count);
    this.#countAlongPath(-count);
    if (pathIndexes[0] === 0) this.#passFirstUp(0);
    if (!this.#isSparse(0)) return;
    const unused: number[] = [];
    for (let level = 0; this.#isSparse(level); level++) this.#refill(level, unused);
    if (nodes.lengthOf(this.#root) === 1) {
      unused.push(this.#root);
      this.#root = this.#childOf(this.#root, 0);
      this.#height--;
    }
    for (const node of unused.sort((one, other) => other - one)) this.#release(node);
  }

  #isSparse(level: number): boolean {
    const node = pathNodes[level];
    return level < this.#height && 3 * this.#nodes.lengthOf(node) < this.#nodes.capacityOf(node);
  }

  /** Joins the path's node with a neighbour, or evens them out if they are too many for one. */
  #refill(level: number, unused: number[]): void {
    const nodes = this.#nodes;
    const parent = pathNodes[level + 1];
    const index = Math.max(0, pathIndexes[level + 1] - 1);
    const left = this.#childOf(parent, index);
    const right = this.#childOf(parent, index + 1);
    const leftLength = nodes.lengthOf(left);
    const length = leftLength + nodes.lengthOf(right);
    const kept = length <= nodes.capacityOf(left) ? length : length >> 1;
    if (kept > leftLength) nodes.moveSlots(right, 0, kept - leftLength, left, leftLength);
    else nodes.moveSlots(left, kept, leftLength - kept, right, 0);
    if (kept < length) {
      this.#describe(right, parent, index + 1);
    } else {
      nodes.shift(parent, index + 1, -1);
      unused.push(right);
    }
    this.#describe(left, parent, index);
    if (index === 0) this.#passFirstUp(level + 1);
  }

  /** The last node takes its number, so that pages empty from the end. */
  #release(node: number): void {
    const nodes = this.#nodes;
    const last = nodes.count - 1;
    if (last === this.#root) {
      this.#root = node;
    } else if (last !== node) {
      const view = nodes.viewOf(last);
      const name = this.#names.memberOf(view.getInt32(slotsOf(last) + HANDLE_AT, true));
      this.#descend(view.getFloat64(slotsOf(last), true), name, true);
      const level = pathNodes.indexOf(last) + 1;
      nodes.viewOf(pathNodes[level]).setInt32(branchSlot(pathNodes[level], pathIndexes[level]) + CHILD_AT, node, true);
    }
    nodes.dropLast(node);
  }
}

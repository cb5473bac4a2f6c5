// Up to 1,024 elements of a dictionary in one block: a table of slots, then the elements, each a member and a value as
// two items. Only the slot knows where its element lies, so a page can be repacked without anyone else noticing.
import { Block, copyBytes, EMPTY_BLOCK, type Span } from '../../../protocol/bytes.ts';
import { itemBytes, itemEnd, writeItem } from '../pack.ts';

export const SLOT_BITS = 10;
export const PAGE_SLOTS = 1 << SLOT_BITS;
/** What a block's JavaScript objects weigh. */
export const BLOCK_OVERHEAD_BYTES = 320;

const SLOT_BYTES = 2;
const MAX_UNITS = 0xffff;
/** A longer element gets a block of its own, which keeps repacking short. */
const MAX_INLINE_BYTES = 2048;
const MIN_SLOTS = 16;
const MIN_SPARE_BYTES = 256;
const FREE = 0;
const OUTSIDE = 1;

export const slotPlaceOf = (handle: number): number => (handle & (PAGE_SLOTS - 1)) * SLOT_BYTES;

const elementEnd = (block: Block, at: number): number => itemEnd(block, itemEnd(block, at));

export class Page {
  count = 0;
  /** Slots from here on are free, and have no place in the table. */
  slotCount = 0;
  #block = EMPTY_BLOCK;
  /** A slot counts in units of 2^`shift` bytes, so that two bytes reach across any page. */
  #shift = 0;
  #end = 0;
  #inlineBytes = 0;
  #outside: (Block | undefined)[] | undefined = undefined;
  #outsideBytes = 0;
  /** No slot before this is free. */
  #firstFree = 0;
  /** Where the element that was removed last lay. The next is often as long, and then needs no new room. */
  #holeUnits = 0;
  #holeBytes = 0;

  get usedBytes(): number {
    return (this.slotCount === 0 ? 0 : BLOCK_OVERHEAD_BYTES + this.#block.bytes.length) + this.#outsideBytes;
  }

  holds(slot: number): boolean {
    return this.#unitsOf(slot) !== FREE;
  }

  blockOf(slot: number): Block {
    const outside = this.#outside;
    return outside === undefined ? this.#block : (outside[slot] ?? this.#block);
  }

  placeOf(slot: number): number {
    const units = this.#unitsOf(slot);
    return units === OUTSIDE ? 0 : units << this.#shift;
  }

  /** Makes room for as much as a full page holds, since the next page usually fills in the same way. */
  prepareLike(full: Page): void {
    this.#repack(PAGE_SLOTS, full.#inlineBytes + (full.#inlineBytes >> 4));
  }

  /** The page must not be full. Returns the slot. */
  add(member: Span, value: Span): number {
    let slot = this.#firstFree;
    while (slot < this.slotCount && this.holds(slot)) slot++;
    if (slot === this.slotCount) {
      const slotCount = Math.min(PAGE_SLOTS, slot + Math.max(MIN_SLOTS, slot >> 1));
      this.#repack(slotCount, Math.ceil((this.#inlineBytes / (slot + 1)) * (slotCount - slot)));
    }
    this.#write(slot, member, value);
    this.#firstFree = ++this.count === PAGE_SLOTS ? PAGE_SLOTS : slot + 1;
    if (this.count === PAGE_SLOTS) this.#trim(1);
    return slot;
  }

  /** The member must be the slot's own. */
  replace(slot: number, member: Span, value: Span): void {
    const block = this.blockOf(slot);
    const at = this.placeOf(slot);
    const valueAt = itemEnd(block, at);
    if (itemEnd(block, valueAt) - valueAt === itemBytes(value)) {
      writeItem(block, valueAt, value);
      return;
    }
    this.#vacate(slot);
    this.#write(slot, member, value);
    this.#trim(2);
  }

  remove(slot: number): void {
    const inlineBytes = this.#inlineBytes;
    this.#holeUnits = this.#unitsOf(slot);
    this.#vacate(slot);
    this.#holeBytes = inlineBytes - this.#inlineBytes;
    this.count--;
    this.#firstFree = Math.min(this.#firstFree, slot);
    this.#trim(2);
  }

  /** The page must not be empty. */
  randomSlot(): number {
    if (this.count * 16 < this.slotCount) {
      for (let slot = 0, left = Math.floor(Math.random() * this.count); ; slot++) {
        if (this.holds(slot) && left-- === 0) return slot;
      }
    }
    for (;;) {
      const slot = Math.floor(Math.random() * this.slotCount);
      if (this.holds(slot)) return slot;
    }
  }

  clone(): Page {
    const copy = new Page();
    copy.count = this.count;
    copy.slotCount = this.slotCount;
    copy.#block = this.slotCount === 0 ? EMPTY_BLOCK : copyOf(this.#block);
    copy.#shift = this.#shift;
    copy.#end = this.#end;
    copy.#inlineBytes = this.#inlineBytes;
    copy.#outside = this.#outside?.map((block) => block && copyOf(block));
    copy.#outsideBytes = this.#outsideBytes;
    return copy;
  }

  #unitsOf(slot: number): number {
    return this.#block.view.getUint16(slot * SLOT_BYTES, true);
  }

  #setUnits(slot: number, units: number): void {
    this.#block.view.setUint16(slot * SLOT_BYTES, units, true);
  }

  #write(slot: number, member: Span, value: Span): void {
    const bytes = itemBytes(member) + itemBytes(value);
    if (bytes > MAX_INLINE_BYTES) {
      const block = Block.allocate(bytes);
      writeItem(block, writeItem(block, 0, member), value);
      this.#outside ??= [];
      this.#outside[slot] = block;
      this.#outsideBytes += BLOCK_OVERHEAD_BYTES + bytes;
      this.#setUnits(slot, OUTSIDE);
      return;
    }
    if (bytes === this.#holeBytes) {
      writeItem(this.#block, writeItem(this.#block, this.#holeUnits << this.#shift, member), value);
      this.#setUnits(slot, this.#holeUnits);
      this.#holeBytes = 0;
      this.#inlineBytes += bytes;
      return;
    }
    if (this.#end + bytes > this.#block.bytes.length) {
      this.#repack(this.slotCount, bytes + Math.max(MIN_SPARE_BYTES, this.#inlineBytes >> 2));
    }
    this.#setUnits(slot, this.#end >> this.#shift);
    this.#end = this.#aligned(writeItem(this.#block, writeItem(this.#block, this.#end, member), value));
    this.#inlineBytes += bytes;
  }

  #vacate(slot: number): void {
    const at = this.placeOf(slot);
    const bytes = elementEnd(this.blockOf(slot), at) - at;
    if (this.#outside !== undefined && this.#unitsOf(slot) === OUTSIDE) {
      this.#outside[slot] = undefined;
      this.#outsideBytes -= BLOCK_OVERHEAD_BYTES + bytes;
      if (this.#outsideBytes === 0) this.#outside = undefined;
    } else {
      this.#inlineBytes -= bytes;
    }
    this.#setUnits(slot, FREE);
  }

  #aligned(at: number): number {
    const unit = 1 << this.#shift;
    return (at + unit - 1) & -unit;
  }

  /** Gives memory back if the block is more than about `factor` times what it needs to be. */
  #trim(factor: number): void {
    const neededBytes = this.slotCount * SLOT_BYTES + this.#inlineBytes + (this.count << this.#shift) - this.count;
    if (this.#block.bytes.length > factor * (neededBytes + (neededBytes >> 2)) + 2 * MIN_SPARE_BYTES) {
      this.#repack(this.slotCount, this.#inlineBytes >> 4);
    }
  }

  /** Always into a new block, so the bytes that a caller is copying from this page stay where they are. */
  #repack(slotCount: number, spareBytes: number): void {
    const old = this.#block;
    const oldShift = this.#shift;
    const sizeAt = (shift: number): number =>
      slotCount * SLOT_BYTES + this.#inlineBytes + spareBytes + (this.count + 2) * ((1 << shift) - 1) + (2 << shift);
    this.#shift = this.#holeBytes = 0;
    while (sizeAt(this.#shift) >> this.#shift >= MAX_UNITS) this.#shift++;
    this.#block = Block.allocate(sizeAt(this.#shift));
    this.#block.bytes.fill(FREE, 0, slotCount * SLOT_BYTES);
    let end = this.#aligned(Math.max(slotCount * SLOT_BYTES, (OUTSIDE + 1) << this.#shift));
    for (let slot = 0; slot < this.slotCount; slot++) {
      const units = old.view.getUint16(slot * SLOT_BYTES, true);
      this.#setUnits(slot, units > OUTSIDE ? end >> this.#shift : units);
      if (units <= OUTSIDE) continue;
      const from = units << oldShift;
      const to = elementEnd(old, from);
      copyBytes(old, from, to, this.#block, end);
      end = this.#aligned(end + to - from);
    }
    this.slotCount = slotCount;
    this.#end = end;
  }
}

function copyOf(block: Block): Block {
  const copy = Block.allocate(block.bytes.length);
  block.bytes.copy(copy.bytes);
  return copy;
}

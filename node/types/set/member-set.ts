// A set, packed or in a dictionary, and the steps by which it changes.
import { NO_BYTES, type Slice, type Span } from '../../../protocol/bytes.ts';
import type { Entry } from '../../engine/entry.ts';
import { Dictionary } from '../dictionary/dictionary.ts';
import { NO_POSITION, type Position, type Positions, type Visit, visitAll } from '../positions.ts';
import * as packed from './packed-set.ts';

/** Stored on disk. Each has one member as its operand. */
export const SetStep = { add: 0, remove: 1 } as const;

/** Members are valid until the set changes. */
export class MemberSet implements Positions {
  readonly entry: Entry;

  constructor(entry: Entry) {
    this.entry = entry;
  }

  get size(): number {
    return this.#big?.size ?? packed.countOf(this.entry);
  }

  get encoding(): string {
    if (this.#big) return 'hashtable';
    return packed.holdsIntegers(this.entry) ? 'intset' : 'listpack';
  }

  get #big(): Dictionary | undefined {
    return this.entry.object as Dictionary | undefined;
  }

  has(member: Span): boolean {
    return this.#find(member) !== NO_POSITION;
  }

  after(position: Position): Position {
    return this.#big?.after(position) ?? packed.after(this.entry, position);
  }

  random(): Position {
    return this.#big?.random() ?? packed.random(this.entry);
  }

  memberAt(position: Position): Slice {
    return this.#big?.memberOf(position) ?? packed.memberAt(this.entry, position);
  }

  forEach(visit: (member: Slice) => void): void {
    visitAll(this, (position) => visit(this.memberAt(position)));
  }

  /** Returns the cursor to go on from. A packed set is visited whole. */
  scan(cursor: number, count: number, visit: Visit): number {
    if (this.#big) return this.#big.scan(cursor, count, visit);
    visitAll(this, visit);
    return 0;
  }

  /** False if it was there already. */
  add(member: Span): boolean {
    const { entry } = this;
    if (this.#big === undefined && this.has(member)) return false;
    if (this.#big !== undefined || !packed.add(entry, member)) {
      const big = this.#big ?? this.#unpack();
      const { size } = big;
      big.findOrAdd(member, NO_BYTES);
      if (big.size === size) return false;
    }
    entry.log(SetStep.add).bytes(member);
    return true;
  }

  /** Gives a missing set these members. It may keep the dictionary. */
  adopt(members: Dictionary): void {
    const { entry } = this;
    const { setMaxIntsetEntries, setMaxListpackEntries } = entry.keyspace.settings;
    if (members.size <= Math.max(setMaxIntsetEntries, setMaxListpackEntries)) {
      visitAll(members, (handle) => this.add(members.memberOf(handle)));
      return;
    }
    entry.hold(members);
    visitAll(members, (handle) => entry.log(SetStep.add).bytes(members.memberOf(handle)));
  }

  remove(member: Span): boolean {
    const position = this.#find(member);
    if (position !== NO_POSITION) this.removeAt(position);
    return position !== NO_POSITION;
  }

  /** Earlier positions stay valid. */
  removeAt(position: Position): void {
    const { entry } = this;
    entry.log(SetStep.remove).bytes(this.memberAt(position));
    if (this.size === 1) entry.drop();
    else if (this.#big) this.#big.removeAt(position);
    else packed.removeAt(entry, position);
  }

  #find(member: Span): Position {
    return this.#big?.find(member) ?? packed.find(this.entry, member);
  }

  #unpack(): Dictionary {
    const big = new Dictionary();
    visitAll(this, (position) => big.findOrAdd(this.memberAt(position), NO_BYTES));
    this.entry.hold(big);
    return big;
  }
}

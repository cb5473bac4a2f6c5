// One key's sorted set, in whichever form it has. It is read through `members`, and its changes are logged as steps.
import type { Span } from '../../../protocol/bytes.ts';
import type { Entry } from '../../engine/entry.ts';
import { IndexedMembers } from './indexed-members.ts';
import type { Members } from './members.ts';
import { PackedMembers } from './packed-members.ts';

/** The numbers are stored on disk. */
export const Step = {
  /** Score, member. */
  put: 0,
  /** Member. */
  remove: 1,
  /** First rank, count. */
  removeRanks: 2,
} as const;

export class SortedSet {
  readonly entry: Entry;
  #members: PackedMembers | IndexedMembers;

  constructor(entry: Entry) {
    this.entry = entry;
    this.#members = (entry.object as IndexedMembers | undefined) ?? new PackedMembers(entry);
  }

  get members(): Members {
    return this.#members;
  }

  get size(): number {
    return this.#members.size;
  }

  /** In rising order. `visit` must change nothing. */
  forEach(visit: (member: Span, score: number) => void): void {
    const members = this.#members;
    for (let rank = 0; rank < members.size; rank++) visit(members.memberAt(rank), members.scoreAt(rank));
  }

  /** Spares packing members that are too many to stay packed. A missing key must then get at least one. */
  expect(count: number): void {
    if (!this.entry.object && count > this.entry.keyspace.settings.zsetMaxListpackEntries) this.#unpack();
  }

  /** Adds a member, or changes its score, which must not be NaN. Returns the score that it had, or else NaN. */
  add(member: Span, score: number): number {
    if (this.#members instanceof PackedMembers && !this.#members.hasRoomFor(member)) this.#unpack();
    // Redis's small sets lose the sign of a zero. A replica takes the master's word, whatever its own form.
    const kept = score === 0 && this.entry.database && !this.entry.object ? 0 : score;
    const previous = this.#members.put(member, kept);
    if (previous !== kept) this.#logPut(member, kept);
    return previous;
  }

  /** Fills a missing key with these members, which it may keep. */
  adopt(members: IndexedMembers): void {
    const { zsetMaxListpackEntries, zsetMaxListpackValue } = this.entry.keyspace.settings;
    let isBig = members.size > zsetMaxListpackEntries;
    for (let rank = 0; rank < members.size && !isBig; rank++)
      isBig = members.memberAt(rank).length > zsetMaxListpackValue;
    if (isBig) this.#hold(members);
    for (let rank = 0; rank < members.size; rank++) {
      if (isBig) this.#logPut(members.memberAt(rank), members.scoreAt(rank));
      else this.add(members.memberAt(rank), members.scoreAt(rank));
    }
  }

  remove(member: Span): boolean {
    if (!this.#members.remove(member)) return false;
    this.entry.log(Step.remove).bytes(member);
    if (this.size === 0) this.#drop();
    return true;
  }

  /** At least one. */
  removeRanks(first: number, count: number): void {
    this.entry.log(Step.removeRanks).count(first).count(count);
    if (count === this.size) this.#drop();
    else this.#members.removeRanks(first, count);
  }

  #logPut(member: Span, score: number): void {
    this.entry.log(Step.put).number(score).bytes(member);
  }

  #unpack(): void {
    this.#hold(IndexedMembers.copyOf(this.#members, 0, this.size));
  }

  #hold(members: IndexedMembers): void {
    this.entry.hold(members);
    this.#members = members;
  }

  #drop(): void {
    this.entry.drop();
    this.#members = new PackedMembers(this.entry);
  }
}

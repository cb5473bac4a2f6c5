// Who is interested in which keys. A change to any other key costs one lookup by its hash, and makes no string.
import { Slice, sameBytes } from '../../protocol/bytes.ts';
import { Key } from '../engine/key.ts';

export interface Interest<Party> {
  readonly database: number;
  readonly key: Key;
  /** In the order in which they came. */
  readonly parties: Set<Party>;
}

/** All this is on the JS heap, which ends the process when it is full. */
const MAX_BYTES = 512 << 20;
/** About what one party's interest in a key takes, besides the name. */
const INTEREST_BYTES = 1024;

const costOf = ({ start, end }: Key): number => INTEREST_BYTES + end - start;

export class KeyRegistry<Party> {
  readonly #byHash = new Map<number, Interest<Party>[]>();
  size = 0;
  #usedBytes = 0;

  /** Ask before `add`. */
  hasRoomFor(keys: readonly Key[]): boolean {
    return keys.reduce((bytes, key) => bytes + costOf(key), this.#usedBytes) <= MAX_BYTES;
  }

  find(database: number, key: Key): Interest<Party> | undefined {
    return this.#byHash.get(key.hash)?.find((one) => one.database === database && sameBytes(one.key, key));
  }

  add(database: number, key: Key, party: Party): Interest<Party> {
    const interest = this.find(database, key) ?? this.#create(database, key);
    if (!interest.parties.has(party)) this.#usedBytes += costOf(key);
    interest.parties.add(party);
    return interest;
  }

  remove(interest: Interest<Party>, party: Party): void {
    if (!interest.parties.delete(party)) return;
    this.#usedBytes -= costOf(interest.key);
    if (interest.parties.size > 0) return;
    const { hash } = interest.key;
    const others = this.#byHash.get(hash)?.filter((one) => one !== interest) ?? [];
    if (others.length > 0) this.#byHash.set(hash, others);
    else this.#byHash.delete(hash);
    this.size--;
  }

  all(): Interest<Party>[] {
    return [...this.#byHash.values()].flat();
  }

  inDatabase(database: number): Interest<Party>[] {
    return this.all().filter((one) => one.database === database);
  }

  #create(database: number, key: Key): Interest<Party> {
    const { block, end } = Slice.copyOf(key);
    const interest = { database, key: new Key(block, 0, end, key.hash, key.slot), parties: new Set<Party>() };
    this.#byHash.set(key.hash, [...(this.#byHash.get(key.hash) ?? []), interest]);
    this.size++;
    return interest;
  }
}

// A real keyspace and log under random commands: the source of valid frames, and of the states that they stand for.
import type { Ref } from '../../node/engine/arena.ts';
import { Key } from '../../node/engine/key.ts';
import { Keyspace } from '../../node/engine/keyspace.ts';
import { NO_DEADLINE, STRING } from '../../node/engine/record.ts';
import { Snapshot } from '../../node/engine/snapshot.ts';
import { Backlog } from '../../node/log/backlog.ts';
import { Log } from '../../node/log/log.ts';
import { bufferOf, Slice, sliceOfText, textOf } from '../../protocol/bytes.ts';
import type { Dice } from '../engine/dice.ts';
import { savedFormOf } from '../engine/saved-form.ts';
import { noise } from './damage.ts';

const FAR_FUTURE_MS = 4e12;
const DATABASES = [0, 0, 15];

export function emptyLog(): Log {
  const keyspace = new Keyspace(false);
  keyspace.journal.enabled = true;
  return new Log(keyspace, new Backlog(1 << 16));
}

export function entriesOf(keyspace: Keyspace): { database: number; key: string; deadline: number; value: Slice }[] {
  return keyspace.stores.flatMap((store, database) => {
    const { records } = store;
    const refs: Ref[] = [];
    for (let cursor = records.collect(0, 1000, refs); cursor !== 0; ) cursor = records.collect(cursor, 1000, refs);
    return refs.map((ref) => {
      return {
        database,
        key: textOf(records.nameOf(ref)),
        deadline: records.deadlineOf(ref),
        value: store.typeOf(ref) === STRING ? store.stringOf(ref) : sliceOfText(savedFormOf(keyspace, store, ref)),
      };
    });
  });
}

/** Equal for keyspaces with the same keys, values and deadlines. */
export function stateOf(keyspace: Keyspace): string {
  const lines = entriesOf(keyspace).map((entry) => JSON.stringify({ ...entry, value: textOf(entry.value) }));
  return lines.sort().join('\n');
}

export class Writer {
  readonly log = emptyLog();
  readonly frames: Buffer[] = [];
  /** Before the first frame, and after each. */
  readonly states = [''];
  readonly #dice: Dice;

  constructor(dice: Dice) {
    this.#dice = dice;
    this.log.file = {
      append: (frame) => {
        this.frames.push(Buffer.from(bufferOf(frame)));
        this.states.push(stateOf(this.log.keyspace));
      },
    };
  }

  /** Adds up to this many frames, and at least one. */
  write(mostFrames: number): void {
    const dice = this.#dice;
    for (const goal = this.frames.length + 1 + dice.below(mostFrames); this.frames.length < goal; this.log.seal())
      for (let count = dice.below(4); count >= 0; count--) this.#change();
  }

  snapshotFrames(): Buffer[] {
    const frames: Buffer[] = [];
    const write = (frame: Slice): unknown => frames.push(Buffer.from(bufferOf(frame)));
    const snapshot = Snapshot.start(this.log.keyspace, { write, isCongested: () => false, finished: () => {} });
    snapshot?.step();
    snapshot?.flush();
    snapshot?.complete();
    return frames;
  }

  #key(): Key {
    const { block, start, end } = sliceOfText(`key:${this.#dice.below(5)}`);
    return Key.at(block, start, end, false);
  }

  #change(): void {
    const dice = this.#dice;
    const [db, other] = [0, 1].map(() => this.log.keyspace.databases[dice.pick(DATABASES)]);
    const [key, otherKey] = [this.#key(), this.#key()];
    const value = Slice.of(noise(dice, dice.below(dice.pick([8, 8, 300]))));
    const put = () => db.setString(key, value, dice.oneIn(3) ? FAR_FUTURE_MS : NO_DEADLINE);
    const canTransfer = db.string(key) && textOf(key) !== textOf(otherKey);
    dice.pick([
      put,
      put,
      put,
      () => db.writeRange(key, dice.below(40), value),
      () => db.delete(key),
      () => db.string(key) && db.expireAt(key, FAR_FUTURE_MS + dice.below(1000)),
      () => canTransfer && db.transfer(key, other, otherKey, dice.oneIn(2)),
      () => (dice.oneIn(3) ? db.flush() : db.swapWith(other)),
    ])();
  }
}

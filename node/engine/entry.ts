// One key's collection, as the code of its type sees it: missing, packed in the key's record, or an object. Commands
// and replay change it through the same code, and only a command's changes are logged.
import { EMPTY_BLOCK, type Span } from '../../protocol/bytes.ts';
import { NO_REF, offsetOf, type Ref } from './arena.ts';
import type { Database } from './database.ts';
import type { Key } from './key.ts';
import type { Keyspace } from './keyspace.ts';
import { Notice } from './notices.ts';
import { NO_OPERANDS, type OperandWriter } from './operands.ts';
import { hasObject, MAX_PACKED_BYTES, valueLengthOf, valueStartOf } from './record.ts';
import type { Store } from './store.ts';
import type { ValueObject } from './value-type.ts';

/** As a span it is the packed value. It lasts for one command, and goes stale if its key is changed in any other way. */
export class Entry implements Span {
  readonly keyspace: Keyspace;
  readonly key: Key;
  readonly type: number;
  /** Absent in replay and in snapshots, where nothing is logged, announced or judged by the clock. */
  readonly database: Database | undefined;
  block = EMPTY_BLOCK;
  start = 0;
  end = 0;
  object: ValueObject | undefined = undefined;
  /** It takes the place of a value that the key had, so the key is not new. */
  isReplacement = false;
  readonly #store: Store;
  #ref = NO_REF;

  constructor(keyspace: Keyspace, store: Store, key: Key, type: number, ref: Ref, database?: Database) {
    this.keyspace = keyspace;
    this.key = key;
    this.type = type;
    this.database = database;
    this.#store = store;
    if (ref !== NO_REF) this.#point(ref);
  }

  get exists(): boolean {
    return this.#ref !== NO_REF;
  }

  /** Whether the packed value could grow by this much. */
  fits(addedBytes: number): boolean {
    return this.end - this.start + addedBytes <= MAX_PACKED_BYTES;
  }

  /** Must precede any change. `Database.write` and replay have called it; an entry from `Database.read` has not. */
  prepare(): this {
    this.#store.willChange(this.#ref);
    return this;
  }

  /** Logs a step, whose operands the caller then adds. It must say the same whichever way a replica keeps the value. */
  log(code: number): OperandWriter {
    return this.database === undefined ? NO_OPERANDS : this.database.logStep(this, code);
  }

  /** As `log`, for bookkeeping that concerns no client that watches, tracks or waits for the key. */
  logQuietly(code: number): OperandWriter {
    return this.database === undefined ? NO_OPERANDS : this.database.logQuietStep(this, code);
  }

  /**
   * Replaces `removedBytes` at `at`, a place in `block`, with `addedBytes` for the caller to fill, and returns their
   * place. It may move the value, so earlier places and slices are void. A missing key is created.
   */
  splice(at: number, removedBytes: number, addedBytes: number): number {
    const offset = at - this.start;
    this.#settle(this.#store.splice(this.key, this.#ref, this.type, offset, removedBytes, addedBytes));
    return this.start + offset;
  }

  /** Makes the object the value, and keeps the key's deadline. A missing key is created. */
  hold(object: ValueObject): void {
    this.#settle(this.#store.hold(this.key, this.#ref, this.type, object));
  }

  /** Makes the value a packed one with no bytes, in place of an object. */
  unhold(): void {
    this.#settle(this.#store.hold(this.key, this.#ref, this.type, undefined));
  }

  /** For a collection that has lost its last element. It logs nothing, since replaying that loss comes here too. */
  drop(): void {
    this.#store.remove(this.key);
    this.#ref = NO_REF;
    this.object = undefined;
    this.start = this.end = 0;
  }

  /** A part of the value now expires at this time. */
  noteDeadline(deadline: number): void {
    this.#store.notePartDeadline(this.key, deadline);
  }

  #settle(ref: Ref): void {
    if (!this.exists && !this.isReplacement) this.database?.notify(Notice.newKey, 'new', this.key);
    this.#point(ref);
  }

  #point(ref: Ref): void {
    const block = this.#store.records.arena.blockOf(ref);
    const at = offsetOf(ref);
    const isObject = hasObject(block.view, at);
    this.#ref = ref;
    this.object = isObject ? this.#store.objectOf(ref) : undefined;
    this.block = block;
    this.start = valueStartOf(block.view, at);
    this.end = isObject ? this.start : this.start + valueLengthOf(block.view, at);
  }
}

// The encoding of changes, for the log and for snapshots alike. An effect says what changed and never why, so replay
// needs no clock and no command. Each is [kind: 1][database: 1][key length: 2][payload length: 4][key][payload].
import { ByteQueue } from '../../protocol/byte-queue.ts';
import { type Block, bufferOf, copyBytes, NO_BYTES, Slice, type Span, sliceOfText } from '../../protocol/bytes.ts';
import { FRAME_HEADER_BYTES, sealFrame } from '../../protocol/frame.ts';
import type { Key } from './key.ts';
import { OperandWriter, type Stamper } from './operands.ts';
import { NO_DEADLINE } from './record.ts';

export const EFFECT_HEADER_BYTES = 8;
/** Some payloads start with a number, as a 64-bit float. */
export const NUMBER_BYTES = 8;

/** The kinds, with their payloads. These numbers are stored on disk. */
export const Effect = {
  /** value */
  putString: 1,
  /** deadline, value */
  putExpiringString: 2,
  remove: 3,
  /** deadline */
  setDeadline: 4,
  /** offset, bytes */
  writeRange: 5,
  /** target database, target key */
  copy: 6,
  /** target database, target key */
  move: 7,
  flush: 8,
  /** other database */
  swap: 9,
  /** epoch, writer; the key names the shard */
  beginEpoch: 10,
  /** The last effect of a snapshot, without which it is incomplete. */
  endSnapshot: 11,
  /** offset. Alone in a frame, in log files only: see `persistence/sync-mark.ts`. */
  synced: 12,
  /** The type of a collection, then steps: each a code and operands, which that type defines. */
  steps: 13,
  /** source code, or none to remove it; the key names the library */
  putLibrary: 14,
} as const;

interface Stepper {
  readonly key: Key;
  readonly type: number;
}

/** Collects effects into a frame, the unit that is checksummed, sent, written and applied whole. */
export class EffectWriter {
  readonly #frame = new ByteQueue(4 << 20);
  readonly #operands: OperandWriter;
  /** Whose steps the frame ends with. Further ones join them, and do not repeat the key. */
  #stepper: Stepper | undefined;

  constructor(stamper?: Stamper) {
    this.#operands = new OperandWriter(this.#frame, stamper);
  }

  /** The size that the frame would have now; 0 if it has no effect. */
  get pendingBytes(): number {
    return this.#frame.end;
  }

  putString(database: number, key: Span, value: Span, deadline: number): void {
    if (deadline === NO_DEADLINE) this.#add(Effect.putString, database, key, 0, value);
    else this.#addWithNumber(Effect.putExpiringString, database, key, deadline, value);
  }

  /** As `putString` with no deadline, in one copy, for a value that lies right after its key. */
  putAdjoinedString(database: number, source: Block, keyStart: number, keyLength: number, valueLength: number): void {
    const at = this.#begin(Effect.putString, database, keyLength, valueLength);
    copyBytes(source, keyStart, keyStart + keyLength + valueLength, this.#frame.block, at);
  }

  step(database: number, stepper: Stepper, code: number): OperandWriter {
    if (stepper !== this.#stepper) {
      const { key, type } = stepper;
      const payloadAt = this.#add(Effect.steps, database, key, 0, NO_BYTES);
      this.#operands.aim(payloadAt - (key.end - key.start) - 4, payloadAt, key.hash);
      this.#operands.count(type);
      this.#stepper = stepper;
    }
    return this.#operands.count(code);
  }

  /** For one that is encoded already. */
  copy(source: Block, start: number, end: number): void {
    const at = this.#reserve(end - start);
    copyBytes(source, start, end, this.#frame.block, at);
  }

  putLibrary(name: Span, source: Span): void {
    this.#add(Effect.putLibrary, 0, name, 0, source);
  }

  remove(database: number, key: Span): void {
    this.#add(Effect.remove, database, key, 0, NO_BYTES);
  }

  setDeadline(database: number, key: Span, deadline: number): void {
    this.#addWithNumber(Effect.setDeadline, database, key, deadline, NO_BYTES);
  }

  writeRange(database: number, key: Span, offset: number, bytes: Span): void {
    this.#addWithNumber(Effect.writeRange, database, key, offset, bytes);
  }

  transfer(database: number, key: Span, targetDatabase: number, targetKey: Span, keepSource: boolean): void {
    this.#addWithNumber(keepSource ? Effect.copy : Effect.move, database, key, targetDatabase, targetKey);
  }

  flush(database: number): void {
    this.#add(Effect.flush, database, NO_BYTES, 0, NO_BYTES);
  }

  swap(database: number, other: number): void {
    this.#addWithNumber(Effect.swap, database, NO_BYTES, other, NO_BYTES);
  }

  beginEpoch(epoch: number, writer: string, shard: string): void {
    this.#addWithNumber(Effect.beginEpoch, 0, sliceOfText(shard), epoch, sliceOfText(writer));
  }

  endSnapshot(): void {
    this.#add(Effect.endSnapshot, 0, NO_BYTES, 0, NO_BYTES);
  }

  /** Seals the frame and lends it to `use`, which must add no effect. Does nothing if the frame is empty. */
  takeFrame(use: (frame: Slice) => void): void {
    if (this.pendingBytes === 0) return;
    const frame = new Slice(this.#frame.block, 0, this.#frame.end);
    sealFrame(bufferOf(frame));
    this.#frame.clear();
    this.#stepper = undefined;
    use(frame);
  }

  #addWithNumber(kind: number, database: number, key: Span, number: number, bytes: Span): void {
    const at = this.#add(kind, database, key, NUMBER_BYTES, bytes);
    this.#frame.block.view.setFloat64(at, number, true);
  }

  /** Returns where the payload starts; its first `gap` bytes are left to the caller. */
  #add(kind: number, database: number, key: Span, gap: number, bytes: Span): number {
    const keyLength = key.end - key.start;
    const at = this.#begin(kind, database, keyLength, gap + bytes.end - bytes.start);
    const { block } = this.#frame;
    copyBytes(key.block, key.start, key.end, block, at);
    copyBytes(bytes.block, bytes.start, bytes.end, block, at + keyLength + gap);
    return at + keyLength;
  }

  /** Returns where the key starts, and leaves it and the payload to the caller. */
  #begin(kind: number, database: number, keyLength: number, payloadLength: number): number {
    const at = this.#reserve(EFFECT_HEADER_BYTES + keyLength + payloadLength);
    const { view } = this.#frame.block;
    view.setInt32(at, kind | (database << 8) | (keyLength << 16), true);
    view.setInt32(at + 4, payloadLength, true);
    return at + EFFECT_HEADER_BYTES;
  }

  #reserve(size: number): number {
    const frame = this.#frame;
    const frameHeader = frame.end === 0 ? FRAME_HEADER_BYTES : 0;
    const at = frame.reserve(frameHeader + size) + frameHeader;
    frame.end = at + size;
    this.#stepper = undefined;
    return at;
  }
}

// The one log. Frames come from this node's commands or from its master, and the same bytes go to the file, the backlog
// and the replicas. An offset counts the bytes of the frames.
import { bufferOf, Slice, type Span } from '../../protocol/bytes.ts';
import { FRAME_HEADER_BYTES, frameSize, isIntact } from '../../protocol/frame.ts';
import type { Position } from '../../protocol/topology.ts';
import type { Keyspace } from '../engine/keyspace.ts';
import { keysIn, type ReplayTarget, replayFrame } from '../engine/replay.ts';
import type { Backlog } from './backlog.ts';
import { type History, historyIn, isPrefix, positionAt, withEpoch } from './history.ts';

export interface FrameSink {
  /** One or more whole frames, valid only during the call. */
  append(frames: Span): void;
}

/** Undefined unless the bytes are whole frames with good checksums. */
export function splitFrames({ block, start, end }: Span): Slice[] | undefined {
  const frames: Slice[] = [];
  for (let at = start; at < end; ) {
    const size = at + FRAME_HEADER_BYTES <= end ? frameSize(block.bytes, at) : undefined;
    if (size === undefined || at + size > end) return undefined;
    const frame = new Slice(block, at, at + size);
    if (!isIntact(bufferOf(frame))) return undefined;
    frames.push(frame);
    at += size;
  }
  return frames;
}

export class Log {
  readonly keyspace: Keyspace;
  /** Absent on a standalone node, which has no replicas. */
  readonly backlog: Backlog | undefined;
  /** The shard that the node serves, once it knows. */
  shard: string | undefined;
  file: FrameSink | undefined;
  replicas: FrameSink | undefined;
  moves: FrameSink | undefined;
  readonly #live: ReplayTarget;
  /** One object for all frames, since V8 compiles replay anew for each shape of target. */
  readonly #adopting: ReplayTarget;
  #history: History = [];

  constructor(keyspace: Keyspace, backlog: Backlog | undefined) {
    this.keyspace = keyspace;
    this.backlog = backlog;
    const liveTarget = (): ReplayTarget => ({
      keyspace,
      stores: keyspace.stores,
      beginEpoch: (epoch, writer, shard) => this.#noteEpoch(epoch, writer, shard),
      endSnapshot: () => {},
      slotMask: undefined,
    });
    this.#live = liveTarget();
    this.#adopting = liveTarget();
  }

  get history(): History {
    return this.shard === undefined ? this.#history : historyIn(this.shard, this.#history);
  }

  get sealedOffset(): number {
    return this.keyspace.journal.sealedOffset;
  }

  /** With the effects that are not in a frame yet. */
  get endOffset(): number {
    return this.keyspace.journal.endOffset;
  }

  get position(): Position | null {
    return positionAt(this.history, this.endOffset);
  }

  canResume(position: Position | null): boolean {
    if (position === null || !this.backlog?.reaches(position.offset)) return false;
    return isPrefix(position, this.history, this.sealedOffset);
  }

  /** Makes a frame of the pending effects and passes it on. Replicas come first, so that they write while we do. */
  seal(): void {
    this.keyspace.journal.effects.takeFrame(this.#passOn);
  }

  /** Every key is stamped, so nothing that this node inherited is shown before its replicas hold it too. */
  beginEpoch(epoch: number, writer: string): void {
    const { journal } = this.keyspace;
    const shard = this.shard ?? '';
    this.seal();
    this.#noteEpoch(epoch, writer, shard);
    journal.effects.beginEpoch(epoch, writer, shard);
    journal.stampAll();
    this.seal();
  }

  /** For data that has left its deployment: from here on the log is no shard's, whichever it joins later. */
  disown(writer: string): void {
    if (this.#history.at(-1)?.shard) this.beginEpoch(0, writer);
  }

  /** Takes in a frame that is already on disk, or on its way there. */
  apply(frame: Span): void {
    replayFrame(frame, this.#live);
    this.#advance(frame);
  }

  /** Makes a frame of another shard's log part of this one. If it cannot be applied, the keys that it is on go. */
  adopt(frame: Slice, slotMask: Uint8Array): void {
    this.seal();
    try {
      replayFrame(frame, Object.assign(this.#adopting, { slotMask }));
    } catch (error) {
      // What was applied is in no log, so the replicas would keep keys that this node no longer knows of.
      for (const key of keysIn(slotMask, frame)) this.keyspace.databases[0].disown(key);
      throw error;
    }
    this.#passOn(frame);
  }

  /** Empties the keyspace, and returns the way to refill it from a snapshot that was taken at this point. */
  restartAt(offset: number, history: History, endSnapshot: () => void = () => {}): (frame: Span) => void {
    const { keyspace } = this;
    keyspace.clear(keyspace.slotted);
    keyspace.journal.restartAt(offset);
    this.backlog?.restartAt(offset);
    this.#history = history;
    const target = { ...this.#live, stores: [...keyspace.stores], endSnapshot };
    return (frame) => replayFrame(frame, target);
  }

  readonly #passOn = (frame: Slice): void => {
    this.#advance(frame);
    this.replicas?.append(frame);
    this.file?.append(frame);
    this.moves?.append(frame);
  };

  #advance(frame: Span): void {
    this.keyspace.journal.sealedOffset += frame.end - frame.start;
    this.backlog?.append(frame);
  }

  /** An epoch's first effect has a frame to itself. */
  #noteEpoch(epoch: number, writer: string, shard: string): void {
    this.#history = withEpoch(this.#history, { shard, epoch, writer, startOffset: this.sealedOffset });
  }
}

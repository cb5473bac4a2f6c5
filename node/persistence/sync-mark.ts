// A frame that says how much of the log was on disk when it was written. After a power cut it tells a block that was
// never synced from one that was, and has been lost since. It belongs to one file: no offset counts it, no replica gets it.
import { FRAME_HEADER_BYTES, frameOf } from '../../protocol/frame.ts';
import { containsFrame } from '../../runtime/frame-file.ts';
import { EFFECT_HEADER_BYTES, Effect, NUMBER_BYTES } from '../engine/effects.ts';

const MARK_BYTES = FRAME_HEADER_BYTES + EFFECT_HEADER_BYTES + NUMBER_BYTES;

export function syncMark(offset: number): Buffer {
  const effect = Buffer.alloc(EFFECT_HEADER_BYTES + NUMBER_BYTES);
  effect[0] = Effect.synced;
  effect.writeInt32LE(NUMBER_BYTES, 4);
  effect.writeDoubleLE(offset, EFFECT_HEADER_BYTES);
  return frameOf(effect);
}

export function isSyncMark(frame: Buffer): boolean {
  return frame.length === MARK_BYTES && frame[FRAME_HEADER_BYTES] === Effect.synced;
}

/** Whether a mark, from this position of the file on, says that the log was synced beyond the offset. */
export function showsSyncBeyond(path: string, position: number, offset: number): boolean {
  const isBeyond = (frame: Buffer): boolean =>
    isSyncMark(frame) && frame.readDoubleLE(MARK_BYTES - NUMBER_BYTES) > offset;
  return containsFrame(path, position, MARK_BYTES, isBeyond);
}

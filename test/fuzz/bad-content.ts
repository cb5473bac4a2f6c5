// Files whose checksums are right and whose content is wrong, as a faulty writer leaves them.
import assert from 'node:assert/strict';
import { Journal } from '../../control-plane/raft/journal.ts';
import { DEFAULT_SETTINGS } from '../../control-plane/raft/settings.ts';
import { bufferOf } from '../../protocol/bytes.ts';
import { FRAME_HEADER_BYTES, frameOf } from '../../protocol/frame.ts';
import type { Dice } from '../engine/dice.ts';
import { damage, distort } from './damage.ts';
import { makeFile, recoverFrom } from './data-files.ts';
import { jsonFrame, makeRaftLog, readSpoilt } from './raft-log.ts';
import type { Target } from './target.ts';
import { entriesOf } from './writer.ts';

const MAX_STRING_BYTES = 512 << 20;

const payloadOf = (frame: Buffer): Buffer => frame.subarray(FRAME_HEADER_BYTES);

function spoilJson(dice: Dice, frame: Buffer): Buffer {
  const payload = payloadOf(frame);
  return dice.oneIn(5) ? frameOf(damage(dice, payload)) : jsonFrame(distort(dice, JSON.parse(`${payload}`)));
}

/** Other content may be valid too, but no value may be made of bytes from outside the file. */
export const effects: Target = (dice, lab) => {
  const kind = dice.pick(['log', 'snapshot'] as const);
  const { frames } = makeFile(dice, kind);
  const place = 1 + dice.below(frames.length - 1);
  const bytes = Buffer.concat(frames.with(place, frameOf(damage(dice, payloadOf(frames[place])))));
  const log = recoverFrom(lab, kind, bytes, 'clean');
  if (!log) return 'refused';
  for (const { key, deadline, value } of entriesOf(log.keyspace)) {
    // A range that is written past the end leaves zeros, so only the other bytes must have come from the file.
    const head = bufferOf(value.part(0, Math.min(value.length, 1 << 16)));
    assert.ok(key.length + head.filter(Boolean).length <= bytes.length, 'a value is larger than its file');
    assert.ok(value.length <= MAX_STRING_BYTES, 'a value is longer than any command can make one');
    assert.ok(Number.isFinite(deadline), 'a deadline is not a number');
  }
  return 'taken';
};
effects.allowedBytes = 2 * MAX_STRING_BYTES;

export const fileHeaders: Target = (dice, lab) => {
  const kind = dice.pick(['log', 'snapshot'] as const);
  const { frames } = makeFile(dice, kind);
  const log = recoverFrom(lab, kind, Buffer.concat(frames.with(0, spoilJson(dice, frames[0]))), 'clean');
  if (!log) return 'refused';
  const { epoch, offset } = log.position ?? { epoch: 0, offset: log.endOffset };
  assert.ok(
    [epoch, offset].every((count) => Number.isInteger(count) && count >= 0),
    `position ${epoch}, ${offset}`,
  );
  return 'taken';
};

export const raftRecords: Target = (dice, lab) => {
  const { path, frames } = makeRaftLog(dice, lab);
  const place = dice.below(frames.length);
  const content = readSpoilt(path, Buffer.concat(frames.with(place, spoilJson(dice, frames[place]))));
  if (!content) return 'refused';
  const { ballot, commitIndex } = new Journal(content.writes, DEFAULT_SETTINGS);
  assert.ok([ballot.term, commitIndex].every(Number.isInteger), `term ${ballot.term}, commit index ${commitIndex}`);
  return 'taken';
};

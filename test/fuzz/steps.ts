// The steps of collections, spoilt under good checksums. What is taken must be a value that can be saved and loaded.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Snapshot } from '../../node/engine/snapshot.ts';
import type { Log } from '../../node/log/log.ts';
import { splitFrames } from '../../node/log/log.ts';
import { bufferOf, Slice } from '../../protocol/bytes.ts';
import { FRAME_HEADER_BYTES, frameOf, MalformedFrame } from '../../protocol/frame.ts';
import type { Target } from './target.ts';
import { emptyLog, stateOf } from './writer.ts';

const SAMPLES = ['log', 'snapshot'].map((kind) => {
  const bytes = readFileSync(new URL(`../node/samples/format-1-collections/00000002.${kind}`, import.meta.url));
  const frames = splitFrames(Slice.of(bytes)) as Slice[];
  return bufferOf(frames.reduce((longest, frame) => (frame.length > longest.length ? frame : longest)));
});

function copyOf({ keyspace }: Log): Log {
  const copy = emptyLog();
  Snapshot.start(keyspace, {
    write: (frame) => copy.apply(frame),
    isCongested: () => false,
    finished() {},
  })?.complete();
  return copy;
}

export const steps: Target = (dice) => {
  // In place, since a shifted byte would only spoil the lengths around it.
  const payload = Buffer.from(dice.pick(SAMPLES).subarray(FRAME_HEADER_BYTES));
  for (let count = dice.below(3); count >= 0; count--)
    payload[dice.below(payload.length)] = dice.pick([0, 1, 2, dice.below(16), dice.below(256), 255]);
  const log = emptyLog();
  try {
    log.apply(Slice.of(frameOf(payload)));
  } catch (error) {
    if (error instanceof MalformedFrame) return 'refused';
    throw error;
  }
  assert.equal(stateOf(copyOf(log).keyspace), stateOf(log.keyspace));
  return 'taken';
};

// A sentinel's Raft log, spoilt and then read as at a start.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { foundingWrite, type Write } from '../../control-plane/raft/records.ts';
import { createStore, readStore, type StoreContent } from '../../control-plane/raft/store.ts';
import { splitFrames } from '../../node/log/log.ts';
import { bufferOf, Slice } from '../../protocol/bytes.ts';
import { frameOf } from '../../protocol/frame.ts';
import { StartupError } from '../../runtime/startup-error.ts';
import type { Dice } from '../engine/dice.ts';
import type { Lab } from '../harness/lab.ts';
import { damageInPlace, intactCount, noise, several } from './damage.ts';
import type { Target } from './target.ts';

const OWNER = { id: 'a'.repeat(40), host: '127.0.0.1', port: 1 };

export const jsonFrame = (value: unknown): Buffer => frameOf(Buffer.from(JSON.stringify(value)));

/** A valid file's frames, its header first. The store's own appends wait for the disk, which a case cannot. */
export function makeRaftLog(dice: Dice, lab: Lab): { path: string; writes: Write[]; frames: Buffer[] } {
  const path = join(lab.folder(), 'raft.log');
  const first = foundingWrite([OWNER]);
  createStore(path, { owner: OWNER.id, lineage: 'b'.repeat(40), joinedIndex: 1 }, first);
  const later = several(dice, 6, (place): Write => {
    const [index, term, command] = [place + 2, place + 1, noise(dice, dice.below(100)).toString('hex')];
    const entries = [{ index, term, type: 'command', command } as const];
    return { ballot: { term, votedFor: OWNER.id }, commitIndex: index - 1, entries };
  });
  const created = splitFrames(Slice.of(readFileSync(path)))?.map(bufferOf) ?? [];
  return { path, writes: [first, ...later], frames: [...created, ...later.map(jsonFrame)] };
}

/** Undefined if the file is refused, which must name it. */
export function readSpoilt(path: string, bytes: Buffer): StoreContent | undefined {
  writeFileSync(path, bytes);
  try {
    return readStore(path);
  } catch (error) {
    if (error instanceof StartupError && error.message.includes(path)) return undefined;
    throw error;
  }
}

/** Reading gives exactly the writes before the first damaged one, or refuses. */
export const raftLog: Target = (dice, lab) => {
  const { path, writes, frames } = makeRaftLog(dice, lab);
  const whole = Buffer.concat(frames);
  const bytes = damageInPlace(dice, whole);
  const content = readSpoilt(path, bytes);
  const intact = intactCount(frames, bytes);
  const isTornAppend = intact >= 2 && bytes.equals(whole.subarray(0, bytes.length));
  assert.ok(content || !isTornAppend, 'a log that was only cut short was refused');
  if (!content) return 'refused';
  assert.deepEqual(content.writes, writes.slice(0, intact - 1));
  assert.equal(content.intactBytes, Buffer.concat(frames.slice(0, intact)).length);
  assert.equal(content.isTorn, content.intactBytes < bytes.length);
  const isFollowed = frames.slice(intact + 1).some((frame) => bytes.includes(frame));
  assert.ok(!isFollowed, 'damage before a later write was dropped as if it were an unfinished one');
  return 'taken';
};

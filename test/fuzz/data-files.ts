// A node's log and snapshot, spoilt and then recovered as at a start.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { pino } from 'pino';
import type { Log } from '../../node/log/log.ts';
import { DataFiles, LOG_FILE, SNAPSHOT_FILE } from '../../node/persistence/data-files.ts';
import { Identity } from '../../node/persistence/identity.ts';
import { recover } from '../../node/persistence/recovery.ts';
import { headerFrame } from '../../runtime/frame-file.ts';
import { StartupError } from '../../runtime/startup-error.ts';
import type { Dice } from '../engine/dice.ts';
import type { Lab } from '../harness/lab.ts';
import { damageInPlace, intactCount } from './damage.ts';
import type { Target } from './target.ts';
import { emptyLog, stateOf, Writer } from './writer.ts';

export const SILENT = pino({ level: 'silent' });

export type DataFile = 'log' | 'snapshot';

/** A valid file's frames, its header first. */
export function makeFile(dice: Dice, kind: DataFile): { writer: Writer; frames: Buffer[] } {
  const writer = new Writer(dice);
  const { log } = writer;
  log.beginEpoch(1, 'a'.repeat(40));
  writer.write(8);
  const frames =
    kind === 'log'
      ? [headerFrame(LOG_FILE, { startOffset: 0 }), ...writer.frames]
      : [headerFrame(SNAPSHOT_FILE, { offset: log.sealedOffset, history: log.history }), ...writer.snapshotFrames()];
  return { writer, frames };
}

/** Undefined if the file is refused, which must name it and leave it as it was. */
export function recoverFrom(lab: Lab, kind: DataFile, bytes: Buffer, lastStop: Identity['lastStop']): Log | undefined {
  const files = new DataFiles(lab.folder());
  lab.defer(() => files.close());
  const path = files.pathOf(1, kind);
  writeFileSync(path, bytes);
  const identity = Object.defineProperty(new Identity(files.dir, 'everysec'), 'lastStop', { value: lastStop });
  const log = emptyLog();
  try {
    recover(files, log, identity, SILENT);
    return log;
  } catch (error) {
    if (!(error instanceof StartupError && error.message.includes(path))) throw error;
    assert.ok(readFileSync(path).equals(bytes), 'a refused file was changed');
    return undefined;
  }
}

/** Recovery gives exactly the state before the first damaged frame, or refuses. */
export const logFile: Target = (dice, lab) => {
  const { writer, frames } = makeFile(dice, 'log');
  const whole = Buffer.concat(frames);
  const bytes = damageInPlace(dice, whole);
  const lastStop = dice.pick(['clean', 'crash', 'power'] as const);
  const log = recoverFrom(lab, 'log', bytes, lastStop);
  const isOnlyCut = bytes.equals(whole.subarray(0, bytes.length));
  assert.ok(log || !isOnlyCut, 'a log that was only cut short was refused');
  if (!log) return 'refused';
  const intact = intactCount(frames, bytes);
  assert.equal(stateOf(log.keyspace), writer.states[Math.max(0, intact - 1)]);
  // Only a power cut can spoil what had been written in full.
  const isLossExplained = lastStop === 'power' || bytes.length < whole.length || intact === frames.length;
  assert.ok(isLossExplained, 'damage was dropped as if it were an unfinished write');
  return 'taken';
};

export const snapshotFile: Target = (dice, lab) => {
  const { writer, frames } = makeFile(dice, 'snapshot');
  const whole = Buffer.concat(frames);
  const bytes = dice.oneIn(10) ? whole : damageInPlace(dice, whole);
  const log = recoverFrom(lab, 'snapshot', bytes, dice.pick(['clean', 'crash', 'power'] as const));
  assert.equal(log !== undefined, bytes.equals(whole), 'a snapshot is taken if it is whole, and only then');
  if (!log) return 'refused';
  assert.deepEqual([stateOf(log.keyspace), log.position], [writer.states.at(-1), writer.log.position]);
  return 'taken';
};

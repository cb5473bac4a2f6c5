// Rebuilds the keyspace from disk. What a crash can leave at the end of the log is cut off; anything else is refused.
import { renameSync, rmSync, truncateSync } from 'node:fs';
import { dirname } from 'node:path';
import { Slice } from '../../protocol/bytes.ts';
import { requireSense } from '../../protocol/frame.ts';
import { isCount, isHistory } from '../../protocol/shapes.ts';
import { DamageError, syncPath } from '../../runtime/durable-file.ts';
import { damageError, type ReadOutcome, readFrameFile } from '../../runtime/frame-file.ts';
import type { Logger } from '../../runtime/logger.ts';
import type { Log } from '../log/log.ts';
import { type DataFiles, LOG_FILE, type LogHeader, SNAPSHOT_FILE, type SnapshotHeader } from './data-files.ts';
import type { Identity } from './identity.ts';
import { isSyncMark, showsSyncBeyond } from './sync-mark.ts';
import { isYoungerThanItsContent } from './witness.ts';

/** The snapshot that the log starts from. All zeros if there is none. */
export interface Base {
  readonly generation: number;
  readonly offset: number;
  readonly sizeBytes: number;
}

export interface Recovered {
  readonly base: Base;
  /** The log file to go on appending to. */
  readonly lastLog: string | undefined;
}

function loadSnapshot(path: string, log: Log): number {
  let load: (frame: Slice) => void;
  let complete = false;
  const { ending, intactBytes } = readFrameFile<SnapshotHeader>(path, SNAPSHOT_FILE, {
    header({ offset, history }) {
      requireSense(isCount(offset) && isHistory(history));
      load = log.restartAt(offset, history, () => {
        complete = true;
      });
    },
    frame: (frame) => load(Slice.of(frame)),
  });
  if (ending !== 'whole' || !complete) throw damageError(path, intactBytes);
  return intactBytes;
}

/** Only the end of the log can be unfinished, and only a power cut can lose anything but its last bytes. */
function isUnfinished(path: string, outcome: ReadOutcome, later: string[], log: Log, identity: Identity): boolean {
  const { ending, intactBytes, isHole } = outcome;
  if (ending === 'cut' && later.length === 0) return true;
  if (identity.lastStop !== 'power' || (ending === 'damaged' && !isHole)) return false;
  const offset = log.sealedOffset;
  return !showsSyncBeyond(path, intactBytes, offset) && !later.some((next) => showsSyncBeyond(next, 0, offset));
}

/** Returns the last file that is kept. */
function replayLogs(paths: string[], log: Log, identity: Identity, logger: Logger): string | undefined {
  for (const [index, path] of paths.entries()) {
    let follows = true;
    const outcome = readFrameFile<LogHeader>(path, LOG_FILE, {
      header({ startOffset }) {
        follows = startOffset === log.sealedOffset;
      },
      frame: (frame) => follows && !isSyncMark(frame) && log.apply(Slice.of(frame)),
    });
    const { ending, intactBytes, isHole } = outcome;
    if (follows && ending === 'whole') {
      // A killed process leaves writes that can be read but were never synced.
      syncPath(path);
      continue;
    }

    const later = paths.slice(follows ? index + 1 : index);
    if (follows && !isUnfinished(path, outcome, later, log, identity)) throw damageError(path, intactBytes);
    if (!follows) {
      const wasSynced = later.some((next) => showsSyncBeyond(next, 0, log.sealedOffset));
      if (identity.lastStop !== 'power' || index === 0 || wasSynced)
        throw new DamageError(`${path} does not continue the files before it`);
    }
    // A write that was cut short, or never reached the disk, was not synced. Of anything else that cannot be shown.
    const isLastWrite = later.length === 0 && (ending === 'cut' || isHole);
    if (!isLastWrite || identity.lastStop === 'clean') identity.setDoubt(true);
    logger.warn({ path, intactBytes }, 'the log ends in an unfinished write, which is dropped');
    for (const orphan of later.reverse()) renameSync(orphan, `${orphan}.dropped`);
    // Or another power cut could bring them back, behind a file that has gone on differently.
    if (later.length > 0) syncPath(dirname(path));
    if (follows && intactBytes > 0) {
      truncateSync(path, intactBytes);
      syncPath(path);
      return path;
    }
    rmSync(path, { force: true });
    return paths[index - 1];
  }
  return paths.at(-1);
}

export function recover(files: DataFiles, log: Log, identity: Identity, logger: Logger): Recovered {
  const generation = files.generations('snapshot').at(-1) ?? 0;
  log.restartAt(0, []);
  const sizeBytes = generation > 0 ? loadSnapshot(files.pathOf(generation, 'snapshot'), log) : 0;
  const base = { generation, offset: log.sealedOffset, sizeBytes };
  const paths = files.generations('log').flatMap((number) => (number < generation ? [] : files.pathOf(number, 'log')));
  const isRestored = paths.some(isYoungerThanItsContent);
  const lastLog = replayLogs(paths, log, identity, logger);
  if (isRestored || (lastLog === undefined && identity.deployment !== null)) identity.setDoubt(true);
  for (const extension of ['log.tmp', 'snapshot.tmp'] as const) {
    for (const number of files.generations(extension)) rmSync(files.pathOf(number, extension));
  }
  return { base, lastLog };
}

// Rebuilds the keyspace from disk. What a crash can leave at the end of the log is cut off; anything else is refused.
import { renameSync, rmSync, truncateSync } from 'node:fs';
import { Slice } from '../../protocol/bytes.ts';
import { syncPath } from '../../runtime/durable-file.ts';
import { damageError, readFrameFile } from '../../runtime/frame-file.ts';
import type { Logger } from '../../runtime/logger.ts';
import { StartupError } from '../../runtime/startup-error.ts';
import type { Log } from '../log/log.ts';
import { type DataFiles, LOG_FILE, type LogHeader, SNAPSHOT_FILE, type SnapshotHeader } from './data-files.ts';
import type { Identity } from './identity.ts';

export interface Recovered {
  readonly snapshotBytes: number;
  readonly snapshotOffset: number;
  /** The log file to go on appending to. */
  readonly lastLog: string | undefined;
}

function loadSnapshot(path: string, log: Log): number {
  let load: (frame: Slice) => void;
  let complete = false;
  const { ending, intactBytes } = readFrameFile<SnapshotHeader>(path, SNAPSHOT_FILE, {
    header({ offset, history }) {
      load = log.restartAt(offset, history, () => {
        complete = true;
      });
    },
    frame: (frame) => load(Slice.of(frame)),
  });
  if (ending !== 'whole' || !complete) throw damageError(path, intactBytes);
  return intactBytes;
}

/** Returns the last file that is kept. */
function replayLogs(paths: string[], log: Log, identity: Identity, logger: Logger): string | undefined {
  const { lastStop } = identity;
  for (const [index, path] of paths.entries()) {
    let follows = true;
    const { ending, intactBytes } = readFrameFile<LogHeader>(path, LOG_FILE, {
      header({ startOffset }) {
        follows = startOffset === log.sealedOffset;
      },
      frame: (frame) => follows && log.apply(Slice.of(frame)),
    });
    syncPath(path);
    if (follows && ending === 'whole') continue;

    const later = paths.slice(follows ? index + 1 : index);
    const isTornTail = ending === 'cut' && later.length === 0;
    if (!follows && (lastStop !== 'power' || index === 0)) {
      throw new StartupError(`${path} does not continue the files before it; restore the directory from a copy`);
    }
    if (follows && !isTornTail && (ending === 'damaged' || lastStop !== 'power')) throw damageError(path, intactBytes);
    // A write that a crash cut short was never acknowledged. After anything else, that cannot be shown.
    if (!isTornTail || lastStop === 'clean') identity.setDoubt(true);
    logger.warn({ path, intactBytes }, 'the log ends in an unfinished write, which is dropped');
    for (const orphan of later.reverse()) renameSync(orphan, `${orphan}.dropped`);
    if (follows && intactBytes > 0) {
      truncateSync(path, intactBytes);
      return path;
    }
    rmSync(path, { force: true });
    return paths[index - 1];
  }
  return paths.at(-1);
}

export function recover(files: DataFiles, log: Log, identity: Identity, logger: Logger): Recovered {
  const base = files.generations('snapshot').at(-1) ?? 0;
  log.restartAt(0, []);
  const snapshotBytes = base > 0 ? loadSnapshot(files.pathOf(base, 'snapshot'), log) : 0;
  const snapshotOffset = log.sealedOffset;
  const paths = files
    .generations('log')
    .flatMap((generation) => (generation < base ? [] : files.pathOf(generation, 'log')));
  const lastLog = replayLogs(paths, log, identity, logger);
  if (lastLog === undefined && identity.deployment !== null) identity.setDoubt(true);
  for (const extension of ['log.tmp', 'snapshot.tmp'] as const) {
    for (const generation of files.generations(extension)) rmSync(files.pathOf(generation, extension));
  }
  return { snapshotBytes, snapshotOffset, lastLog };
}

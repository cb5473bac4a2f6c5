// How far a node's log is on its disk, which replicas report and WAITAOF counts.
import type { Log } from '../log/log.ts';
import { LogFile } from '../persistence/log-file.ts';
import type { Storage } from '../persistence/storage.ts';

/** Negative without a log file, and until a full sync's files would be found by a restart. */
export function syncedOffsetOf({ log: { file }, storage }: { readonly log: Log; readonly storage: Storage }): number {
  return file instanceof LogFile && storage.safeOffset(false) >= 0 ? file.syncedOffset : -1;
}

// Raft's timing, and the bounds on what it sends and holds. Lengths are those of command strings.

export interface Settings {
  readonly heartbeatMs: number;
  readonly electionMinMs: number;
  /** Also how long a leader goes on without hearing from a majority. */
  readonly electionMaxMs: number;
  /** How long the disk must be idle before a write is spent on the commit index alone. */
  readonly commitRecordDelayMs: number;
  readonly batchEntries: number;
  /** Bounds one message of entries, and one piece of a snapshot. */
  readonly batchLength: number;
  /** A command that is longer than a batch travels alone. */
  readonly commandLength: number;
  readonly batchesInFlight: number;
  readonly uncommittedEntries: number;
  /** Either this many applied entries, or this much text in them, calls for a snapshot. */
  readonly snapshotEntries: number;
  readonly snapshotLength: number;
}

export const DEFAULT_SETTINGS: Settings = {
  heartbeatMs: 50,
  electionMinMs: 300,
  electionMaxMs: 600,
  commitRecordDelayMs: 500,
  batchEntries: 512,
  batchLength: 256 * 1024,
  commandLength: 1280 * 1024,
  batchesInFlight: 8,
  uncommittedEntries: 8192,
  snapshotEntries: 1024,
  snapshotLength: 4 * 1024 * 1024,
};

/** How many of the leading items fit in one message; never none of some. */
export function batchCount<Item>(items: readonly Item[], lengthOf: (item: Item) => number, settings: Settings): number {
  const limit = Math.min(items.length, settings.batchEntries);
  let length = 0;
  for (let count = 0; count < limit; count++) {
    length += lengthOf(items[count]);
    if (length > settings.batchLength && count > 0) return count;
  }
  return limit;
}

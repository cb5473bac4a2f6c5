// What Raft keeps on disk: log entries, a snapshot, the ballot, and the writes that carry them there.
import type { Configuration, Member, Membership } from './configuration.ts';

export interface LogPosition {
  readonly index: number;
  readonly term: number;
}

/** A command is opaque text, so that Raft knows its size and every member applies the very same value. */
export type Payload =
  | { readonly type: 'command'; readonly command: string }
  | { readonly type: 'configuration'; readonly configuration: Configuration }
  | { readonly type: 'no-op' };

export type Entry = LogPosition & Payload;

/** Stands for every entry up to `last`. The state is opaque text, as commands are. */
export interface Snapshot {
  readonly last: LogPosition;
  readonly membership: Membership;
  readonly state: string;
}

export interface Ballot {
  readonly term: number;
  readonly votedFor?: string;
}

/** One atomic step of the disk. Its entries replace whatever is stored from the first one's index on. */
export interface Write {
  readonly ballot: Ballot;
  /** May lag. It lets a restarted member replay its log before it has found a leader. */
  readonly commitIndex: number;
  /** With one, this write replaces all the earlier ones. */
  readonly snapshot?: Snapshot;
  readonly entries: readonly Entry[];
}

/** Every founder stores this same write, so its entry is committed from the start. */
export function foundingWrite(voters: readonly Member[]): Write {
  return {
    ballot: { term: 0 },
    commitIndex: 1,
    entries: [{ index: 1, term: 0, type: 'configuration', configuration: { voters, learners: [] } }],
  };
}

/** A member that joins later knows nothing, not even the configuration, until a leader tells it. */
export const JOINING_WRITE: Write = { ballot: { term: 0 }, commitIndex: 0, entries: [] };

/** Starts a quorum of one from a state that another quorum reached. */
export function secedingWrite(self: Member, state: string): Write {
  const membership = { index: 1, voters: [self], learners: [] };
  const snapshot = { last: { index: 1, term: 0 }, membership, state };
  return { ballot: { term: 0 }, commitIndex: 1, snapshot, entries: [] };
}

export const lengthOf = (entry: Entry): number => (entry.type === 'command' ? entry.command.length : 0);

/** Positive if a log that ends at `left` is more up to date than one that ends at `right`. */
export function comparePositions(left: LogPosition, right: LogPosition): number {
  return left.term - right.term || left.index - right.index;
}

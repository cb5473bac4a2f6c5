// What Raft keeps on disk: log entries, the ballot, and the writes that carry them there.
import type { Address } from '../../protocol/address.ts';

export interface Member extends Address {
  readonly id: string;
}

export interface Configuration {
  readonly voters: readonly Member[];
}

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

export interface Ballot {
  readonly term: number;
  readonly votedFor?: string;
}

/** One atomic step of the disk. Its entries replace whatever is stored from the first one's index on. */
export interface Write {
  readonly ballot: Ballot;
  /** May lag. It lets a restarted member replay its log before it has found a leader. */
  readonly commitIndex: number;
  readonly entries: readonly Entry[];
}

/** Every founder stores this same write, so its entry is committed from the start. */
export function foundingWrite(voters: readonly Member[]): Write {
  return {
    ballot: { term: 0 },
    commitIndex: 1,
    entries: [{ index: 1, term: 0, type: 'configuration', configuration: { voters } }],
  };
}

export function majorityOf({ voters }: Configuration): number {
  return Math.floor(voters.length / 2) + 1;
}

/** Positive if a log that ends at `left` is more up to date than one that ends at `right`. */
export function comparePositions(left: LogPosition, right: LogPosition): number {
  return left.term - right.term || left.index - right.index;
}

// What Raft members say to each other. Any message may be lost, repeated or delayed.
import type { Configuration, Membership } from './configuration.ts';
import type { Entry, LogPosition } from './records.ts';

/** A pre-vote names the term that its sender would stand in, and moves nobody to that term. */
export interface VoteRequest {
  readonly type: 'pre-vote' | 'vote';
  readonly term: number;
  readonly last: LogPosition;
  /** The leader asked for this election, so having a live leader is no reason to refuse. */
  readonly isInvited?: boolean;
}

/** A grant repeats the request's term; a refusal carries the voter's own. */
export interface VoteReply {
  readonly type: 'pre-vote-reply' | 'vote-reply';
  readonly term: number;
  readonly granted: boolean;
  readonly isUnsure?: boolean;
}

/** With no entries it is a heartbeat, or a probe for the place where two logs agree. */
export interface Append {
  readonly type: 'append';
  readonly term: number;
  readonly previous: LogPosition;
  readonly entries: readonly Entry[];
  readonly commitIndex: number;
}

export interface Accepted {
  readonly type: 'accepted';
  readonly term: number;
  /** Up to here the follower's log is the leader's, and is on its disk. */
  readonly matchIndex: number;
  readonly isUnsure: boolean;
}

export interface Rejected {
  readonly type: 'rejected';
  readonly term: number;
  readonly previousIndex: number;
  /** The follower's last entry that could still be in the leader's log. */
  readonly hint: LogPosition;
}

/** Not answered: the next heartbeat makes up for a lost one. */
export interface Commit {
  readonly type: 'commit';
  readonly term: number;
  readonly commitIndex: number;
}

/** Part of a snapshot's state. With no text it is a heartbeat. */
export interface Piece {
  readonly type: 'piece';
  readonly term: number;
  readonly last: LogPosition;
  readonly membership: Membership;
  readonly offset: number;
  readonly text: string;
  readonly totalLength: number;
}

/** The last piece is answered with `accepted` instead, once the snapshot is on disk. */
export interface PieceTaken {
  readonly type: 'piece-taken';
  readonly term: number;
  readonly index: number;
  readonly length: number;
}

/** Does nothing unless the configuration is still the one made at `basisIndex`. */
export interface Reconfigure {
  readonly type: 'reconfigure';
  readonly basisIndex: number;
  readonly configuration: Configuration;
}

/** What any member may ask of the leader. */
export type Request =
  | { readonly type: 'forward'; readonly commands: readonly string[] }
  | { readonly type: 'read'; readonly token: string }
  | { readonly type: 'hand-over'; readonly to?: string }
  | Reconfigure;

/** What a follower answers the leader. */
export type Answer =
  | Accepted
  | Rejected
  | PieceTaken
  | { readonly type: 'confirmed'; readonly term: number; readonly round: number; readonly isUnsure: boolean };

/** What only the leader of a term sends. */
export type Order =
  | Append
  | Piece
  | Commit
  /** Asks whether the sender still leads, on behalf of the reads that wait. */
  | { readonly type: 'confirm'; readonly term: number; readonly round: number }
  | { readonly type: 'read-index'; readonly term: number; readonly token: string; readonly index: number }
  | { readonly type: 'take-over'; readonly term: number };

export type Message = VoteRequest | VoteReply | Order | Answer | (Request & { readonly term: number });

export interface Envelope {
  readonly to: string;
  readonly message: Message;
}

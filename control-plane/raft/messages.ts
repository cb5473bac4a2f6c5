// What Raft members say to each other. Any message may be lost, repeated or delayed.
import type { Entry, LogPosition } from './records.ts';

/** A pre-vote names the term that its sender would stand in, and moves nobody to that term. */
export interface VoteRequest {
  readonly type: 'pre-vote' | 'vote';
  readonly term: number;
  readonly last: LogPosition;
}

/** A grant repeats the request's term; a refusal carries the voter's own. */
export interface VoteReply {
  readonly type: 'pre-vote-reply' | 'vote-reply';
  readonly term: number;
  readonly granted: boolean;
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

export interface Forward {
  readonly type: 'forward';
  readonly term: number;
  readonly commands: readonly string[];
}

export type Message = VoteRequest | VoteReply | Append | Accepted | Rejected | Commit | Forward;

export interface Envelope {
  readonly to: string;
  readonly message: Message;
}

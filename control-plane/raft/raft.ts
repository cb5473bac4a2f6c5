// One Raft member as a pure state machine: events and the time go in, and `takeEffects` says what to do about them.
// This file holds the roles and the moves between them.
import { invariant } from '../../runtime/invariant.ts';
import { Campaign } from './campaign.ts';
import { Following } from './following.ts';
import { Journal } from './journal.ts';
import { Leadership } from './leadership.ts';
import type { Append, Envelope, Message, VoteReply, VoteRequest } from './messages.ts';
import { Outbox } from './outbox.ts';
import { type Configuration, comparePositions, type Entry, type LogPosition, type Write } from './records.ts';
import { DEFAULT_SETTINGS, type Settings } from './settings.ts';

export interface RaftOptions {
  readonly id: string;
  /** Every write that reached the disk, in order, from the founding write on. */
  readonly stored: Iterable<Write>;
  /** Uniform in [0, 1). */
  readonly random: () => number;
  readonly settings?: Settings;
}

export interface Effects {
  /** To send now, without waiting for the write. */
  readonly messages: readonly Envelope[];
  /** To make durable, and then report with `persisted`. No other write is issued until then. */
  readonly write: Write | undefined;
  /** To apply, in order. */
  readonly committed: readonly Entry[];
}

export class Raft {
  readonly id: string;
  readonly #random: () => number;
  readonly #settings: Settings;
  readonly #journal: Journal;
  readonly #outbox: Outbox;
  /** Undefined for a follower that knows no leader. */
  #role: Leadership | Following | Campaign | undefined;
  #deadlineMs = 0;
  /** After backing another member, this one leaves it time to win. */
  #defersUntilMs = Number.NEGATIVE_INFINITY;
  #appliedIndex = 0;

  constructor({ id, stored, random, settings = DEFAULT_SETTINGS }: RaftOptions, nowMs: number) {
    this.id = id;
    this.#random = random;
    this.#settings = settings;
    this.#journal = new Journal(stored, settings);
    this.#outbox = new Outbox(this.#journal);
    this.#restartElectionTimer(nowMs);
    if (this.configuration.voters.length === 1) this.#campaign('pre-vote', nowMs);
  }

  get term(): number {
    return this.#journal.ballot.term;
  }

  get configuration(): Configuration {
    return this.#journal.log.configuration;
  }

  get leader(): string | undefined {
    if (this.#role instanceof Leadership) return this.id;
    return this.#role instanceof Following ? this.#role.leader : undefined;
  }

  /** Leader, and every entry that earlier leaders committed has been handed out. */
  get isLeading(): boolean {
    return this.#role instanceof Leadership && this.#appliedIndex >= this.#role.firstIndex;
  }

  /** When `tick` is next due. Any event may move it. */
  get deadlineMs(): number {
    return this.#deadlineMs;
  }

  tick(nowMs: number): void {
    if (nowMs < this.#deadlineMs) return;
    if (!this.#journal.isBallotDurable) {
      // Nobody has heard this member's vote yet, and starting over would only queue another behind a slow disk.
      this.#restartElectionTimer(nowMs);
    } else if (!(this.#role instanceof Leadership)) {
      this.#campaign('pre-vote', nowMs);
    } else if (this.#role.hasQuorum) {
      this.#role.heartbeat();
      this.#deadlineMs = nowMs + this.#settings.heartbeatMs;
    } else {
      this.#standDown(nowMs);
    }
  }

  /** True promises nothing: the command is committed only when it comes out of `takeEffects`. */
  propose(command: string): boolean {
    if (command.length > this.#settings.batchLength || this.#role instanceof Campaign) return false;
    return this.#role?.propose(command) ?? false;
  }

  /** A pre-vote disturbs nobody, so a member without a leader asks as soon as it has someone to ask. */
  connected(id: string, nowMs: number): void {
    if (this.#role instanceof Leadership) this.#role.reconnected(id);
    else this.#canvass(id, nowMs);
  }

  /** If the leader is alive and only this link broke, the others refuse the pre-vote. */
  disconnected(id: string, nowMs: number): void {
    if (this.#role instanceof Following && this.#role.leader === id) this.#campaign('pre-vote', nowMs);
  }

  persisted(nowMs: number): void {
    const wasBallotDurable = this.#journal.isBallotDurable;
    this.#journal.finishWrite();
    if (!wasBallotDurable) this.#restartElectionTimer(nowMs);
    if (this.#role instanceof Leadership) this.#role.advanceCommit();
    else if (this.#role instanceof Following) this.#role.persisted();
    else this.#advanceCampaign(nowMs);
  }

  receive(from: string, message: Message, nowMs: number): void {
    switch (message.type) {
      case 'pre-vote':
        this.#answerPreVote(from, message, nowMs);
        return;
      case 'vote':
        this.#answerVote(from, message, nowMs);
        return;
      case 'pre-vote-reply':
      case 'vote-reply':
        this.#countVote(from, message, nowMs);
        return;
    }
    this.#observeTerm(message.term, nowMs);
    if (message.type === 'append') {
      this.#takeAppend(from, message, nowMs);
      return;
    }
    if (message.term < this.term) return;
    const role = this.#role;
    if (role instanceof Following && message.type === 'commit') role.commit(message.commitIndex);
    if (!(role instanceof Leadership)) return;
    if (message.type === 'accepted') role.accepted(from, message);
    else if (message.type === 'rejected') role.rejected(from, message);
    else if (message.type === 'forward') for (const command of message.commands) role.propose(command);
  }

  /** Call after any run of events. All that happened since the last call shares its messages and its write. */
  takeEffects(nowMs: number): Effects {
    if (this.#role instanceof Leadership) this.#role.replicate();
    else if (this.#role instanceof Following) this.#role.forwardProposals();
    const { log, commitIndex } = this.#journal;
    const committed = log.range(this.#appliedIndex + 1, commitIndex);
    this.#appliedIndex = commitIndex;
    return { messages: this.#outbox.take(), write: this.#journal.beginWrite(nowMs), committed };
  }

  #takeAppend(from: string, append: Append, nowMs: number): void {
    if (append.term < this.term) {
      // Only the term matters: it deposes the sender. Index 0 keeps it harmless if the sender leads that term by then.
      this.#outbox.send(from, { type: 'rejected', term: this.term, previousIndex: 0, hint: this.#journal.log.last });
      return;
    }
    invariant((this.leader ?? from) === from, 'a term has one leader');
    if (!(this.#role instanceof Following)) {
      this.#role = new Following(from, this.#journal, this.#outbox, this.#settings);
    }
    this.#role.heardAtMs = nowMs;
    this.#role.append(append);
    this.#restartElectionTimer(nowMs);
  }

  #answerPreVote(from: string, { term, last }: VoteRequest, nowMs: number): void {
    const lead = comparePositions(last, this.#journal.log.last);
    const granted = term > this.term && lead >= 0 && !this.#hasLiveLeader(nowMs);
    this.#outbox.send(from, { type: 'pre-vote-reply', term: granted ? term : this.term, granted });
    if (!granted) {
      // The asker has no leader and cannot win here, so it will back this member's better log.
      if (lead < 0) this.#canvass(from, nowMs);
      return;
    }
    // Members that lose a leader together ask together. All but one give way, or they would split the vote.
    if (this.#role instanceof Campaign) {
      if (this.#outranks(from, last)) {
        this.#role.ask(from);
        return;
      }
      if (this.#role.isPreVote) this.#standDown(nowMs);
    }
    this.#defersUntilMs = nowMs + this.#settings.electionMinMs;
  }

  #answerVote(from: string, { term, last }: VoteRequest, nowMs: number): void {
    if (this.#hasLiveLeader(nowMs)) return;
    this.#observeTerm(term, nowMs);
    const { ballot, log } = this.#journal;
    const granted = term === ballot.term && (ballot.votedFor ?? from) === from && comparePositions(last, log.last) >= 0;
    if (granted) {
      if (ballot.votedFor === undefined) this.#journal.ballot = { term, votedFor: from };
      this.#standDown(nowMs);
      this.#defersUntilMs = nowMs + this.#settings.electionMinMs;
    } else if (this.#role instanceof Campaign && this.#role.term === term && this.#outranks(from, last)) {
      this.#role.hasLesserRival = true;
      this.#restartElectionTimer(nowMs);
    }
    this.#outbox.send(from, { type: 'vote-reply', term: this.term, granted });
  }

  #countVote(from: string, reply: VoteReply, nowMs: number): void {
    const role = this.#role;
    if (!reply.granted && reply.term > this.term) {
      this.#observeTerm(reply.term, nowMs);
      // Refused for its old term alone, this member may still hold the only log that can win.
      if (role instanceof Campaign && role.isPreVote) this.#campaign('pre-vote', nowMs);
    } else if (role instanceof Campaign) {
      role.count(from, reply);
      this.#advanceCampaign(nowMs);
    }
  }

  #canvass(id: string, nowMs: number): void {
    if (this.#role instanceof Campaign) this.#role.ask(id);
    else if (this.#role === undefined && nowMs >= this.#defersUntilMs) this.#campaign('pre-vote', nowMs);
  }

  #campaign(type: VoteRequest['type'], nowMs: number): void {
    if (type === 'vote') this.#journal.ballot = { term: this.term + 1, votedFor: this.id };
    this.#role = new Campaign(type, this.id, this.#journal, this.#outbox);
    this.#restartElectionTimer(nowMs);
    this.#advanceCampaign(nowMs);
  }

  #advanceCampaign(nowMs: number): void {
    if (!(this.#role instanceof Campaign && this.#role.isWon)) return;
    if (this.#role.isPreVote) {
      this.#campaign('vote', nowMs);
    } else {
      this.#role = new Leadership(this.id, this.#journal, this.#outbox, this.#settings);
      this.#deadlineMs = nowMs + this.#settings.heartbeatMs;
    }
  }

  #observeTerm(term: number, nowMs: number): void {
    if (term <= this.term) return;
    this.#journal.ballot = { term };
    this.#standDown(nowMs);
  }

  #standDown(nowMs: number): void {
    this.#role = undefined;
    this.#restartElectionTimer(nowMs);
  }

  #outranks(rival: string, rivalLast: LogPosition): boolean {
    const lead = comparePositions(this.#journal.log.last, rivalLast);
    return lead > 0 || (lead === 0 && this.id < rival);
  }

  #hasLiveLeader(nowMs: number): boolean {
    if (this.#role instanceof Following) return nowMs - this.#role.heardAtMs < this.#settings.electionMinMs;
    return this.#role instanceof Leadership;
  }

  #restartElectionTimer(nowMs: number): void {
    const { heartbeatMs, electionMinMs, electionMaxMs } = this.#settings;
    // Two candidates may split the vote. The better one tries again soon, while the other waits out its timeout.
    if (this.#role instanceof Campaign && this.#role.hasLesserRival) this.#deadlineMs = nowMs + heartbeatMs;
    else this.#deadlineMs = nowMs + electionMinMs + this.#random() * (electionMaxMs - electionMinMs);
  }
}

// One Raft member as a pure state machine: events and the time go in, and `takeEffects` says what to do about them.
import { Campaign } from './campaign.ts';
import type { Configuration, Membership } from './configuration.ts';
import { Following } from './following.ts';
import { Journal } from './journal.ts';
import { Leadership } from './leadership.ts';
import type { Envelope, Message, Order, Request } from './messages.ts';
import { Outbox } from './outbox.ts';
import { Reads } from './reads.ts';
import { type Entry, lengthOf, type Write } from './records.ts';
import { Roles } from './roles.ts';
import { DEFAULT_SETTINGS, type Settings } from './settings.ts';

/** A larger state is written out less often, so that it does not add to a storm of failovers. */
const CHEAP_SNAPSHOT_LENGTH = 128 * 1024;

export interface RaftOptions {
  readonly id: string;
  /** Every write that reached the disk, in order. */
  readonly stored: Iterable<Write>;
  /** Uniform in [0, 1). */
  readonly random: () => number;
  /** For how long `stored` is suspected of being an old copy, unless the member catches up with a leader sooner. */
  readonly unsureMs?: number;
  readonly settings?: Settings;
}

export interface Effects {
  /** To send now, without waiting for the write. */
  readonly messages: readonly Envelope[];
  /** To make durable, and then report with `persisted`. No other write is issued until then. */
  readonly write: Write | undefined;
  /** A snapshot's state, to take the place of all that was applied so far. */
  readonly restored: string | undefined;
  /** To apply after that, in order. */
  readonly committed: readonly Entry[];
}

export class Raft {
  readonly id: string;
  readonly #settings: Settings;
  readonly #journal: Journal;
  readonly #outbox: Outbox;
  readonly #reads: Reads;
  readonly #roles: Roles;
  readonly #unsureUntilMs: number;
  #appliedIndex = 0;
  /** Of the commands applied since the snapshot. */
  #appliedLength = 0;

  constructor({ id, stored, random, unsureMs = 0, settings = DEFAULT_SETTINGS }: RaftOptions, nowMs: number) {
    this.id = id;
    this.#settings = settings;
    const journal = new Journal(stored, settings);
    this.#journal = journal;
    this.#outbox = new Outbox(journal);
    this.#reads = new Reads(`${random()}`);
    this.#roles = new Roles({ id, journal, outbox: this.#outbox, reads: this.#reads, settings, random });
    this.#unsureUntilMs = nowMs + unsureMs;
    journal.isUnsure = unsureMs > 0;
    // Once any read of this run is ready, the member holds everything that it can have forgotten.
    if (journal.isUnsure) this.read();
    this.#roles.restartElectionTimer(nowMs);
    if (this.configuration.voters.length === 1) this.#roles.campaign('pre-vote', nowMs);
  }

  get term(): number {
    return this.#journal.ballot.term;
  }

  get configuration(): Membership {
    return this.#journal.log.configuration;
  }

  get committedConfiguration(): Membership {
    return this.#journal.log.configurationAt(this.#journal.commitIndex);
  }

  get leader(): string | undefined {
    const role = this.#roles.current;
    if (role instanceof Leadership) return this.id;
    return role instanceof Following ? role.leader : undefined;
  }

  /** Leader, and every entry that earlier leaders committed has been handed out. */
  get isLeading(): boolean {
    const role = this.#roles.current;
    return role instanceof Leadership && this.#appliedIndex >= role.firstIndex;
  }

  get isUnsure(): boolean {
    return this.#journal.isUnsure;
  }

  /** The member cannot go on: the leader lacks entries that it has applied. */
  get hasDiverged(): boolean {
    return this.#roles.current instanceof Following && this.#roles.current.hasDiverged;
  }

  /** When `tick` is next due. Any event may move it. */
  get deadlineMs(): number {
    return this.#roles.deadlineMs;
  }

  get wantsSnapshot(): boolean {
    const { snapshotEntries, snapshotLength } = this.#settings;
    const { baseIndex, snapshot } = this.#journal.log;
    const dearness = 1 + Math.floor(snapshot.state.length / CHEAP_SNAPSHOT_LENGTH);
    return this.#appliedIndex - baseIndex >= dearness * snapshotEntries || this.#appliedLength >= snapshotLength;
  }

  /** `state` is the result of everything that `takeEffects` has handed out. */
  compact(state: string): void {
    if (this.#appliedIndex < this.#journal.log.baseIndex) return;
    this.#journal.compact(this.#appliedIndex, state);
    this.#appliedLength = 0;
  }

  /** Returns a ticket, which is higher than any before it. */
  read(): number {
    return this.#reads.begin();
  }

  /** Everything that was committed when this ticket was given has been handed out. */
  get readyTicket(): number {
    return this.#reads.readyTicket;
  }

  /** True promises nothing: the command is committed only when it comes out of `takeEffects`. */
  propose(command: string): boolean {
    const role = this.#roles.current;
    if (command.length > this.#settings.commandLength || role instanceof Campaign) return false;
    return role?.propose(command) ?? false;
  }

  /** Best effort. The leader takes one voter more or fewer at a time, and a new one only once it has caught up. */
  reconfigure(basisIndex: number, configuration: Configuration): void {
    this.#request({ type: 'reconfigure', basisIndex, configuration });
  }

  /** Best effort. Without `to`, the leader picks the voter that is furthest on. */
  handOver(to?: string): void {
    this.#request({ type: 'hand-over', to });
  }

  tick(nowMs: number): void {
    const roles = this.#roles;
    if (nowMs >= this.#unsureUntilMs) this.#journal.isUnsure = false;
    if (nowMs < roles.deadlineMs) return;
    if (!this.#journal.isBallotDurable) {
      // Nobody has heard this member's vote yet, and starting over would only queue another behind a slow disk.
      roles.restartElectionTimer(nowMs);
    } else if (!(roles.current instanceof Leadership)) {
      roles.campaign('pre-vote', nowMs);
    } else if (roles.current.hasQuorum && !roles.current.isRemoved) {
      roles.current.heartbeat();
      roles.deadlineMs = nowMs + this.#settings.heartbeatMs;
    } else {
      roles.standDown(nowMs);
    }
  }

  /** A pre-vote disturbs nobody, so a member without a leader asks as soon as it has someone to ask. */
  connected(id: string, nowMs: number): void {
    if (this.#roles.current instanceof Leadership) this.#roles.current.reconnected(id);
    else this.#roles.canvass(id, nowMs);
  }

  /** If the leader is alive and only this link broke, the others refuse the pre-vote. */
  disconnected(id: string, nowMs: number): void {
    const role = this.#roles.current;
    if (role instanceof Campaign) role.discount(id);
    else if (role instanceof Following && role.leader === id) this.#roles.campaign('pre-vote', nowMs);
  }

  persisted(nowMs: number): void {
    const role = this.#roles.current;
    const wasBallotDurable = this.#journal.isBallotDurable;
    this.#journal.finishWrite();
    if (!wasBallotDurable) this.#roles.restartElectionTimer(nowMs);
    if (role instanceof Leadership) role.advanceCommit();
    else if (role instanceof Following) role.persisted();
    else this.#roles.advanceCampaign(nowMs);
  }

  receive(from: string, message: Message, nowMs: number): void {
    const roles = this.#roles;
    switch (message.type) {
      case 'pre-vote':
        roles.answerPreVote(from, message, nowMs);
        return;
      case 'vote':
        roles.answerVote(from, message, nowMs);
        return;
      case 'pre-vote-reply':
      case 'vote-reply':
        roles.countVote(from, message, nowMs);
        return;
    }
    roles.observeTerm(message.term, nowMs);
    const leadership = roles.current instanceof Leadership && message.term === this.term ? roles.current : undefined;
    switch (message.type) {
      case 'accepted':
      case 'rejected':
      case 'piece-taken':
      case 'confirmed':
        leadership?.answered(from, message);
        return;
      case 'forward':
      case 'read':
      case 'reconfigure':
      case 'hand-over':
        leadership?.request(from, message);
        return;
      default:
        this.#obey(from, message, nowMs);
    }
  }

  /** Call after any run of events. All that happened since the last call shares its messages and its write. */
  takeEffects(nowMs: number): Effects {
    const journal = this.#journal;
    const { log, commitIndex } = journal;
    const restored = this.#appliedIndex < log.baseIndex ? log.snapshot.state : undefined;
    const committed = log.range(Math.max(this.#appliedIndex, log.baseIndex) + 1, commitIndex);
    this.#appliedIndex = commitIndex;
    for (const entry of committed) this.#appliedLength += lengthOf(entry);
    // Before the flush, so that the next question leaves with it; and after, for a leader that needs nobody's answer.
    this.#reads.applied(commitIndex);
    this.#askForRead(this.#reads.ask());
    if (!(this.#roles.current instanceof Campaign)) this.#roles.current?.flush();
    this.#reads.applied(commitIndex);
    if (this.#reads.readyTicket > 0 && journal.durableIndex >= commitIndex) journal.isUnsure = false;
    return { messages: this.#outbox.take(), write: journal.beginWrite(nowMs), restored, committed };
  }

  #obey(from: string, order: Order, nowMs: number): void {
    if (order.term < this.term) {
      // Only the term matters: it deposes the sender. Index 0 keeps it harmless if the sender leads that term by then.
      this.#outbox.send(from, { type: 'rejected', term: this.term, previousIndex: 0, hint: this.#journal.log.last });
      return;
    }
    if ((this.leader ?? from) !== from) {
      // Only a vote that was forgotten unnoticed gives a term two leaders. A new term deposes both.
      this.#roles.observeTerm(this.term + 1, nowMs);
      return;
    }
    const following = this.#roles.follow(from, nowMs);
    if (order.type === 'append') following.append(order);
    else if (order.type === 'piece') following.takePiece(order);
    else if (order.type === 'commit') following.commit(order.commitIndex);
    else if (order.type === 'confirm') following.confirm(order.round);
    else if (order.type === 'read-index') this.#reads.answered(order.token, order.index);
    else this.#roles.campaign('vote', nowMs, true);
    // The question or its answer may have been lost.
    if (order.type === 'append' && order.entries.length === 0) this.#askForRead(this.#reads.unansweredToken);
  }

  #askForRead(token: string | undefined): void {
    if (token !== undefined) this.#request({ type: 'read', token });
  }

  #request(request: Request): void {
    const role = this.#roles.current;
    if (role instanceof Leadership) role.request(this.id, request);
    else if (role instanceof Following) role.request(request);
  }
}

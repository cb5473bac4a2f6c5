// A member's role, and the elections that change it.
import { Campaign } from './campaign.ts';
import { isVoter } from './configuration.ts';
import { Following } from './following.ts';
import type { Journal } from './journal.ts';
import { Leadership } from './leadership.ts';
import type { VoteReply, VoteRequest } from './messages.ts';
import type { Outbox } from './outbox.ts';
import type { Reads } from './reads.ts';
import { comparePositions, type LogPosition } from './records.ts';
import type { Settings } from './settings.ts';

export interface RoleParts {
  readonly id: string;
  readonly journal: Journal;
  readonly outbox: Outbox;
  readonly reads: Reads;
  readonly settings: Settings;
  readonly random: () => number;
}

export class Roles {
  /** Undefined for a follower that knows no leader. */
  current: Leadership | Following | Campaign | undefined;
  deadlineMs = 0;
  readonly #id: string;
  readonly #journal: Journal;
  readonly #outbox: Outbox;
  readonly #reads: Reads;
  readonly #settings: Settings;
  readonly #random: () => number;
  /** After backing another member, this one leaves it time to win. */
  #defersUntilMs = Number.NEGATIVE_INFINITY;

  constructor({ id, journal, outbox, reads, settings, random }: RoleParts) {
    this.#id = id;
    this.#journal = journal;
    this.#outbox = outbox;
    this.#reads = reads;
    this.#settings = settings;
    this.#random = random;
  }

  /** Call when the leader of the current term is heard from. */
  follow(leader: string, nowMs: number): Following {
    if (!(this.current instanceof Following)) {
      this.current = new Following(leader, this.#journal, this.#outbox, this.#settings);
      this.#reads.repeat();
    }
    const following = this.current;
    following.heardAtMs = nowMs;
    this.restartElectionTimer(nowMs);
    return following;
  }

  answerPreVote(from: string, { term, last }: VoteRequest, nowMs: number): void {
    const lead = comparePositions(last, this.#journal.log.last);
    const granted = term > this.#term && lead >= 0 && !this.#hasLiveLeader(nowMs);
    this.#outbox.send(from, {
      type: 'pre-vote-reply',
      term: granted ? term : this.#term,
      granted,
      isUnsure: this.#journal.isUnsure,
    });
    if (!granted) {
      // The asker has no leader and cannot win here, so it will back this member's better log.
      if (lead < 0) this.canvass(from, nowMs);
      return;
    }
    // Members that lose a leader together ask together. All but one give way, or they would split the vote.
    if (this.current instanceof Campaign) {
      if (this.#outranks(from, last)) {
        this.current.ask(from);
        return;
      }
      if (this.current.isPreVote) this.standDown(nowMs);
    }
    this.#defersUntilMs = nowMs + this.#settings.electionMinMs;
  }

  answerVote(from: string, { term, last, isInvited }: VoteRequest, nowMs: number): void {
    if (this.#hasLiveLeader(nowMs) && !(isInvited && term > this.#term)) return;
    this.observeTerm(term, nowMs);
    const { ballot, log } = this.#journal;
    const granted = term === ballot.term && (ballot.votedFor ?? from) === from && comparePositions(last, log.last) >= 0;
    if (granted) {
      if (ballot.votedFor === undefined) this.#journal.ballot = { term, votedFor: from };
      this.standDown(nowMs);
      this.#defersUntilMs = nowMs + this.#settings.electionMinMs;
    } else if (this.current instanceof Campaign && this.current.term === term && this.#outranks(from, last)) {
      this.current.hasLesserRival = true;
      this.restartElectionTimer(nowMs);
    }
    this.#outbox.send(from, { type: 'vote-reply', term: this.#term, granted, isUnsure: this.#journal.isUnsure });
  }

  countVote(from: string, reply: VoteReply, nowMs: number): void {
    const role = this.current;
    if (!reply.granted && reply.term > this.#term) {
      this.observeTerm(reply.term, nowMs);
      // Refused for its old term alone, this member may still hold the only log that can win.
      if (role instanceof Campaign && role.isPreVote) this.campaign('pre-vote', nowMs);
    } else if (role instanceof Campaign) {
      role.count(from, reply);
      this.advanceCampaign(nowMs);
    }
  }

  canvass(id: string, nowMs: number): void {
    if (this.current instanceof Campaign) this.current.ask(id);
    else if (this.current === undefined && nowMs >= this.#defersUntilMs) this.campaign('pre-vote', nowMs);
  }

  campaign(type: VoteRequest['type'], nowMs: number, isInvited = false): void {
    if (!this.#mayStand) {
      this.standDown(nowMs);
      return;
    }
    if (type === 'vote') this.#journal.ballot = { term: this.#term + 1, votedFor: this.#id };
    this.current = new Campaign(type, this.#id, this.#journal, this.#outbox, isInvited);
    this.restartElectionTimer(nowMs);
    this.advanceCampaign(nowMs);
  }

  advanceCampaign(nowMs: number): void {
    if (!(this.current instanceof Campaign && this.current.isWon)) return;
    if (this.current.isPreVote) {
      this.campaign('vote', nowMs);
    } else {
      this.current = new Leadership(this.#id, this.#journal, this.#outbox, this.#settings, this.#reads);
      this.#reads.repeat();
      this.deadlineMs = nowMs + this.#settings.heartbeatMs;
    }
  }

  observeTerm(term: number, nowMs: number): void {
    if (term <= this.#term) return;
    this.#journal.ballot = { term };
    this.standDown(nowMs);
  }

  standDown(nowMs: number): void {
    this.current = undefined;
    this.restartElectionTimer(nowMs);
  }

  get #term(): number {
    return this.#journal.ballot.term;
  }

  /** A member whose removal has not committed may hold the only log that can win. Its own vote then does not count. */
  get #mayStand(): boolean {
    const { log, commitIndex } = this.#journal;
    return isVoter(log.configuration, this.#id) || isVoter(log.configurationAt(commitIndex), this.#id);
  }

  #outranks(rival: string, rivalLast: LogPosition): boolean {
    const lead = comparePositions(this.#journal.log.last, rivalLast);
    return lead > 0 || (lead === 0 && this.#id < rival);
  }

  #hasLiveLeader(nowMs: number): boolean {
    if (this.current instanceof Following) return nowMs - this.current.heardAtMs < this.#settings.electionMinMs;
    return this.current instanceof Leadership;
  }

  restartElectionTimer(nowMs: number): void {
    const { heartbeatMs, electionMinMs, electionMaxMs } = this.#settings;
    // Two candidates may split the vote. The better one tries again soon, while the other waits out its timeout.
    if (this.current instanceof Campaign && this.current.hasLesserRival) this.deadlineMs = nowMs + heartbeatMs;
    else this.deadlineMs = nowMs + electionMinMs + this.#random() * (electionMaxMs - electionMinMs);
  }
}

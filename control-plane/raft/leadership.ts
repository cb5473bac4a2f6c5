// One term as leader: what is committed, which reads are confirmed, changes of membership, and handing over.
import { type Backers, changedVoters, isQuorum, isVoter, majorityOf, membersOf } from './configuration.ts';
import type { Journal } from './journal.ts';
import type { Answer, Reconfigure, Request } from './messages.ts';
import type { Outbox } from './outbox.ts';
import { Progress } from './progress.ts';
import type { Reads } from './reads.ts';
import type { Payload } from './records.ts';
import type { Settings } from './settings.ts';

interface PendingRead {
  readonly token: string;
  readonly index: number;
  /** The first round of confirmation that started after the read arrived. */
  readonly round: number;
}

export class Leadership {
  /** The index of this term's no-op. Once that is committed, so is everything that earlier leaders committed. */
  readonly firstIndex: number;
  readonly #id: string;
  readonly #term: number;
  readonly #journal: Journal;
  readonly #outbox: Outbox;
  readonly #settings: Settings;
  readonly #ownReads: Reads;
  readonly #followers = new Map<string, Progress>();
  /** By the member that asked. */
  readonly #reads = new Map<string, PendingRead>();
  #round = 0;
  #handover: { readonly to: Progress; heartbeatsLeft: number; isTold: boolean } | undefined;

  constructor(id: string, journal: Journal, outbox: Outbox, settings: Settings, reads: Reads) {
    this.#id = id;
    this.#term = journal.ballot.term;
    this.#journal = journal;
    this.#outbox = outbox;
    this.#settings = settings;
    this.#ownReads = reads;
    this.firstIndex = journal.log.lastIndex + 1;
    this.#append({ type: 'no-op' });
  }

  get hasQuorum(): boolean {
    const { configuration } = this.#journal.log;
    const { electionMaxMs } = this.#settings;
    return (
      configuration.voters.filter(({ id }) => this.#isHeard(id, electionMaxMs)).length >= majorityOf(configuration)
    );
  }

  /** Its own removal has committed. */
  get isRemoved(): boolean {
    const { log, commitIndex } = this.#journal;
    return log.configuration.index <= commitIndex && !isVoter(log.configuration, this.#id);
  }

  propose(command: string): boolean {
    const { log, commitIndex } = this.#journal;
    if (this.#handover || log.lastIndex - commitIndex >= this.#settings.uncommittedEntries) return false;
    this.#append({ type: 'command', command });
    return true;
  }

  request(from: string, request: Request): void {
    if (request.type === 'forward') for (const command of request.commands) this.propose(command);
    else if (request.type === 'reconfigure') this.#reconfigure(request);
    else if (request.type === 'hand-over') this.#handOver(request.to);
    else if (this.#reads.get(from)?.token !== request.token) {
      // The last index and not the commit index: it covers the no-op, and all that an unsure member once acknowledged.
      this.#reads.set(from, { token: request.token, index: this.#journal.log.lastIndex, round: this.#round + 1 });
    }
  }

  answered(from: string, answer: Answer): void {
    const follower = this.#followers.get(from);
    if (!follower) return;
    follower.silentHeartbeats = 0;
    if (answer.type === 'rejected') follower.rejected(answer);
    else if (answer.type === 'piece-taken') follower.pieceTaken(answer);
    else {
      follower.isUnsure = answer.isUnsure;
      if (answer.type === 'accepted') follower.accepted(answer);
      else follower.confirmedRound = Math.max(follower.confirmedRound, answer.round);
      this.advanceCommit();
    }
  }

  heartbeat(): void {
    for (const follower of this.#followers.values()) {
      follower.silentHeartbeats++;
      follower.probe();
    }
    if (this.#reads.size > 0) this.#startRound();
    if (this.#handover) this.#handover.isTold = false;
    if (this.#handover && --this.#handover.heartbeatsLeft <= 0) this.#handover = undefined;
  }

  reconnected(id: string): void {
    this.#followers.get(id)?.reconnected();
  }

  advanceCommit(): void {
    const { log, durableIndex, commitIndex } = this.#journal;
    const held = [durableIndex, ...Array.from(this.#followers.values(), ({ matchIndex }) => matchIndex)];
    // An earlier term's entry can be on a majority and still be overwritten (figure 8 of the Raft paper).
    for (const index of held.filter((each) => each >= this.firstIndex && each > commitIndex)) {
      const holders = this.#backers(durableIndex >= index, ({ matchIndex }) => matchIndex >= index);
      if (isQuorum(log.configuration, holders)) this.#journal.commit(index);
    }
  }

  /** Sends all that the events since the last call have made due. */
  flush(): void {
    for (const follower of this.#followers.values()) follower.replicate();
    this.#confirmReads();
    if (this.isRemoved) this.#handOver(undefined);
    const handover = this.#handover;
    if (!handover || handover.isTold || handover.to.matchIndex < this.#journal.log.lastIndex) return;
    handover.isTold = true;
    this.#outbox.send(handover.to.id, { type: 'take-over', term: this.#term });
  }

  #confirmReads(): void {
    if ([...this.#reads.values()].some(({ round }) => round > this.#round)) this.#startRound();
    for (const [from, { token, index, round }] of this.#reads) {
      const confirmers = this.#backers(true, ({ confirmedRound }) => confirmedRound >= round);
      if (!isQuorum(this.#journal.log.configuration, confirmers)) continue;
      this.#reads.delete(from);
      if (from === this.#id) this.#ownReads.answered(token, index);
      else this.#outbox.send(from, { type: 'read-index', term: this.#term, token, index });
    }
  }

  #startRound(): void {
    const round = ++this.#round;
    for (const id of this.#followers.keys()) this.#outbox.send(id, { type: 'confirm', term: this.#term, round });
  }

  #reconfigure({ basisIndex, configuration }: Reconfigure): void {
    const { log, commitIndex } = this.#journal;
    const current = log.configuration;
    // Without an entry of its own term committed, a change could rival one that an earlier leader left half done.
    const isSettled = commitIndex >= Math.max(current.index, this.firstIndex);
    const changed = changedVoters(current, configuration);
    if (this.#handover || !isSettled || basisIndex !== current.index || changed.length > 1) return;
    const isCaughtUp = (id: string): boolean => (this.#followers.get(id)?.matchIndex ?? 0) >= current.index;
    if (changed.some(({ id }) => !isVoter(current, id) && !isCaughtUp(id))) return;
    // A configuration counts as soon as it is appended, so one without a live majority could never be undone.
    const live = configuration.voters.filter(({ id }) => this.#isHeard(id, this.#settings.electionMinMs));
    if (live.length >= majorityOf(configuration)) this.#append({ type: 'configuration', configuration });
  }

  #handOver(to: string | undefined): void {
    const { electionMinMs, heartbeatMs } = this.#settings;
    const [best] = [...this.#followers.values()]
      .filter(({ id }) => id === (to ?? id) && isVoter(this.#journal.log.configuration, id))
      .filter(({ id }) => this.#isHeard(id, electionMinMs))
      .sort((left, right) => right.matchIndex - left.matchIndex || left.silentHeartbeats - right.silentHeartbeats);
    if (best) this.#handover ??= { to: best, heartbeatsLeft: electionMinMs / heartbeatMs, isTold: false };
  }

  #isHeard(id: string, withinMs: number): boolean {
    const silentHeartbeats = id === this.#id ? 0 : this.#followers.get(id)?.silentHeartbeats;
    return silentHeartbeats !== undefined && silentHeartbeats * this.#settings.heartbeatMs < withinMs;
  }

  #backers(includesSelf: boolean, agrees: (follower: Progress) => boolean): Backers {
    const backers = new Map<string, boolean>();
    for (const follower of this.#followers.values()) if (agrees(follower)) backers.set(follower.id, follower.isUnsure);
    return includesSelf ? backers.set(this.#id, this.#journal.isUnsure) : backers;
  }

  #append(payload: Payload): void {
    const index = this.#journal.log.lastIndex + 1;
    this.#journal.put([{ index, term: this.#term, ...payload }]);
    if (payload.type === 'command') return;
    const others = membersOf(this.#journal.log.configuration).flatMap(({ id }) => (id === this.#id ? [] : [id]));
    for (const id of this.#followers.keys()) if (!others.includes(id)) this.#followers.delete(id);
    for (const id of others.filter((other) => !this.#followers.has(other)))
      this.#followers.set(id, new Progress(id, index, this.#journal, this.#outbox, this.#settings));
  }
}

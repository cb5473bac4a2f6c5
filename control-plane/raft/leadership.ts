// One term as leader: what each follower holds, what to send it next, and what is committed.
import type { Journal } from './journal.ts';
import type { Accepted, Rejected } from './messages.ts';
import type { Outbox } from './outbox.ts';
import { type Entry, majorityOf, type Payload } from './records.ts';
import { batchCount, type Settings } from './settings.ts';

interface Progress {
  readonly id: string;
  matchIndex: number;
  nextIndex: number;
  /** While the place where the logs agree is unknown, no entries are sent. */
  isProbing: boolean;
  /** The last index of each batch that is not yet acknowledged. */
  inFlight: number[];
  toldCommitIndex: number;
  /** Counted in heartbeats and not in time, so a leader that was stalled does not blame its followers. */
  silentHeartbeats: number;
}

const lengthOf = (entry: Entry): number => (entry.type === 'command' ? entry.command.length : 0);

export class Leadership {
  /** The index of this term's no-op. Once that is committed, so is everything that earlier leaders committed. */
  readonly firstIndex: number;
  readonly #id: string;
  readonly #term: number;
  readonly #journal: Journal;
  readonly #outbox: Outbox;
  readonly #settings: Settings;
  readonly #followers = new Map<string, Progress>();

  constructor(id: string, journal: Journal, outbox: Outbox, settings: Settings) {
    this.#id = id;
    this.#term = journal.ballot.term;
    this.#journal = journal;
    this.#outbox = outbox;
    this.#settings = settings;
    this.firstIndex = journal.log.lastIndex + 1;
    for (const voter of journal.log.configuration.voters) {
      if (voter.id === id) continue;
      this.#followers.set(voter.id, {
        id: voter.id,
        matchIndex: 0,
        nextIndex: this.firstIndex,
        isProbing: false,
        inFlight: [],
        toldCommitIndex: 0,
        silentHeartbeats: 0,
      });
    }
    this.#append({ type: 'no-op' });
  }

  get hasQuorum(): boolean {
    const limit = this.#settings.electionMaxMs / this.#settings.heartbeatMs;
    const heard = [...this.#followers.values()].filter((follower) => follower.silentHeartbeats < limit);
    return heard.length + 1 >= majorityOf(this.#journal.log.configuration);
  }

  propose(command: string): boolean {
    const { log, commitIndex } = this.#journal;
    if (log.lastIndex - commitIndex >= this.#settings.uncommittedEntries) return false;
    this.#append({ type: 'command', command });
    return true;
  }

  heartbeat(): void {
    for (const follower of this.#followers.values()) {
      follower.silentHeartbeats++;
      this.#send(follower, []);
    }
  }

  /** What was in flight on the old connection is lost; the answer to this says from where to resend. */
  reconnected(id: string): void {
    const follower = this.#followers.get(id);
    if (follower) this.#send(follower, []);
  }

  accepted(from: string, { matchIndex }: Accepted): void {
    const follower = this.#heardFrom(from);
    if (!follower) return;
    if (matchIndex >= follower.nextIndex - 1) {
      follower.isProbing = false;
      follower.nextIndex = matchIndex + 1;
    }
    if (matchIndex <= follower.matchIndex) return;
    follower.matchIndex = matchIndex;
    follower.inFlight = follower.inFlight.filter((lastIndex) => lastIndex > matchIndex);
    this.advanceCommit();
  }

  rejected(from: string, { previousIndex, hint }: Rejected): void {
    const follower = this.#heardFrom(from);
    if (!follower || previousIndex <= follower.matchIndex) return;
    // Every batch behind a lost one is rejected too, and only the first rejection is news.
    if (follower.isProbing && previousIndex !== follower.nextIndex - 1) return;
    follower.nextIndex = Math.max(follower.matchIndex, this.#journal.log.lastPossibleMatch(hint).index) + 1;
    follower.isProbing = true;
    follower.inFlight = [];
    this.#send(follower, []);
  }

  advanceCommit(): void {
    const { log, durableIndex } = this.#journal;
    const held = log.configuration.voters
      .map(({ id }) => (id === this.#id ? durableIndex : (this.#followers.get(id)?.matchIndex ?? 0)))
      .sort((left, right) => right - left);
    const index = held[majorityOf(log.configuration) - 1];
    // An earlier term's entry can be on a majority and still be overwritten (figure 8 of the Raft paper).
    if (index >= this.firstIndex) this.#journal.commit(index);
  }

  /** Sends what is new, whether or not it is on the leader's own disk yet. */
  replicate(): void {
    const { log, commitIndex } = this.#journal;
    const { batchEntries, batchesInFlight } = this.#settings;
    for (const follower of this.#followers.values()) {
      if (follower.isProbing) continue;
      while (follower.nextIndex <= log.lastIndex && follower.inFlight.length < batchesInFlight) {
        const entries = log.range(follower.nextIndex, follower.nextIndex + batchEntries - 1);
        entries.length = batchCount(entries, lengthOf, this.#settings);
        this.#send(follower, entries);
        follower.nextIndex += entries.length;
        follower.inFlight.push(follower.nextIndex - 1);
      }
      if (follower.toldCommitIndex < commitIndex) {
        follower.toldCommitIndex = commitIndex;
        this.#outbox.send(follower.id, { type: 'commit', term: this.#term, commitIndex });
      }
    }
  }

  #heardFrom(id: string): Progress | undefined {
    const follower = this.#followers.get(id);
    if (follower) follower.silentHeartbeats = 0;
    return follower;
  }

  #append(payload: Payload): void {
    this.#journal.put([{ index: this.#journal.log.lastIndex + 1, term: this.#term, ...payload }]);
  }

  #send(follower: Progress, entries: readonly Entry[]): void {
    const { log, commitIndex } = this.#journal;
    const previous = log.positionAt(follower.nextIndex - 1);
    follower.toldCommitIndex = commitIndex;
    this.#outbox.send(follower.id, { type: 'append', term: this.#term, previous, entries, commitIndex });
  }
}

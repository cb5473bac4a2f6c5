// A node whose decisions are the shipping state machines, around a log that is just a list of values.
import { type History, isPrefix, positionAt, withEpoch } from '../../node/log/history.ts';
import { ShardMember } from '../../node/replication/shard-member.ts';
import { heartbeatMs } from '../../node/replication/timing.ts';
import { standingOf } from '../../node/server/admission.ts';
import type { FollowRequest, NodeReport } from '../../protocol/link.ts';
import type { Group, Member, NodeRecord, Position } from '../../protocol/topology.ts';
import type { World } from './world.ts';

const NEVER = Number.NEGATIVE_INFINITY;

/** An epoch's start takes a place in the log, as null. */
type Entry = string | null;

export interface Operation {
  outcome: 'held' | 'ok' | 'refused' | 'closed';
  /** Every value in the log when it ran. */
  readonly saw: string[];
  readonly offset: number;
  readonly startedAt: number;
  readonly isRead: boolean;
  endedAt?: number;
}

export class ModelLog {
  entries: Entry[] = [];
  history: History = [];

  get sealedOffset() {
    return this.entries.length;
  }

  get endOffset() {
    return this.entries.length;
  }

  get position() {
    return positionAt(this.history, this.endOffset);
  }

  canResume(position: Position | null) {
    return position !== null && isPrefix(position, this.history, this.endOffset);
  }

  beginEpoch(epoch: number, writer: string) {
    this.history = withEpoch(this.history, { shard: 'main 0', epoch, writer, startOffset: this.endOffset });
    this.entries.push(null);
  }

  keepOnly(count: number) {
    this.entries = this.entries.slice(0, count);
    this.history = this.history.filter(({ startOffset }) => startOffset < count);
  }
}

export class ModelNode {
  readonly name: string;
  readonly log = new ModelLog();
  record: NodeRecord;
  member!: ShardMember;
  state: 'running' | 'frozen' | 'dead' = 'running';
  whole = true;
  onDisk = true;
  logError: string | null = null;
  stuckMs = 0;
  fullSyncCount = 0;
  readonly #world: World;
  #streams = new Map<ModelNode, Member>();
  #held: Operation[] = [];
  #request: FollowRequest | undefined;
  #answer = { answeredAt: NEVER, grantedAt: NEVER };
  #reported = { at: NEVER, text: '' };
  #runCount = 0;

  constructor(world: World, port: number, traits: Partial<NodeRecord> = {}) {
    this.#world = world;
    this.name = `node${port}`;
    const place = { group: 'main', host: 'host', machine: 'host', port, zone: null, priority: 100, remote: false };
    this.record = { id: this.name, incarnation: '', ...place, ...traits };
    this.start();
  }

  get isRunning() {
    return this.state === 'running';
  }

  get isMaster() {
    return this.member.mastership !== undefined;
  }

  get standing() {
    return standingOf(this.member, this.log.position !== null);
  }

  get values() {
    return this.log.entries.filter((entry) => entry !== null);
  }

  get #now() {
    return this.#world.now;
  }

  start() {
    this.record = { ...this.record, incarnation: `${this.name}.${++this.#runCount}` };
    const { id, incarnation } = this.record;
    this.member = new ShardMember({ id, incarnation }, this.log, this.#effects(), this.#now);
    this.state = 'running';
    this.#request = undefined;
    this.#world.linkToSentinels(this);
  }

  kill() {
    const { self } = this.member;
    this.state = 'dead';
    this.#endEpoch();
    this.#world.unlinkFromSentinels(this);
    for (const other of this.#world.nodes) this.#send(other, () => other.member.followerGone(self, this.#now));
  }

  /** A power cut: the log keeps only its first entries, and the node knows that it may have lost some. */
  losePower(keptEntries: number) {
    this.kill();
    this.log.keepOnly(keptEntries);
    this.whole = false;
  }

  write(value: string) {
    return this.#run(value);
  }

  read() {
    return this.#run(undefined);
  }

  adopt(group: Group) {
    this.member.adopt(group, this.#now);
    if (this.member.isInSync) this.whole = true;
    const { following, mayDiscard } = this.member;
    if (!following || following.streaming) return;
    if (this.#request?.attempt === following.attempt && this.#request.mayDiscard === mayDiscard) return;
    const request = this.member.requestToFollow('deployment') as FollowRequest;
    this.#request = request;
    this.#sendTo(following.master, (master) => {
      master.#streams.delete(this);
      master.member.followRequested(request, this.#now);
    });
  }

  tick() {
    const { mastership, group } = this.member;
    if (mastership && this.#now >= mastership.nextDeadline) mastership.settle(this.#now);
    if (['short', 'stranded'].includes(this.standing)) this.#close(({ isRead }) => !isRead);
    this.#release();
    const { position } = this.log;
    const { whole, logError, stuckMs } = this;
    const report: NodeReport = {
      ...this.member.wishes,
      position,
      keys: this.values.length,
      usedBytes: this.values.length,
      roomBytes: Number.MAX_SAFE_INTEGER,
      moves: [],
      whole: whole && !!position,
      onDisk: this.onDisk,
      following: this.member.following?.streaming === true,
      leaving: false,
      seenVersion: 0,
      seenGeneration: 0,
      logError,
    };
    const text = JSON.stringify([this.member.wishes, logError, this.onDisk]);
    if (text === this.#reported.text && this.#now < this.#reported.at + heartbeatMs(group?.spec?.downAfterMs ?? 500))
      return;
    this.#reported = { at: this.#now, text };
    this.#world.report(this, report, stuckMs);
  }

  #run(value: string | undefined): Operation {
    const { mastership } = this.member;
    const isRead = value === undefined;
    const admitted = this.isRunning && (this.standing === 'serving' || (isRead && this.standing === 'short'));
    if (admitted && !isRead) {
      this.log.entries.push(value);
      for (const member of this.#streams.values()) this.#stream(member, this.log.endOffset - 1);
      mastership?.settle(this.#now);
    }
    if (admitted && isRead) mastership?.noteRead(this.#now);
    const outcome = admitted ? 'held' : 'refused';
    const operation: Operation = {
      outcome,
      saw: this.values,
      offset: this.log.endOffset,
      startedAt: this.#now,
      isRead,
    };
    if (admitted) this.#held.push(operation);
    this.#world.operations.push(operation);
    this.#release();
    return operation;
  }

  #release() {
    const { confirmedOffset = -1, leaseUntil = NEVER } = this.member.mastership ?? {};
    this.#held = this.#held.filter((operation) => {
      if (operation.offset > confirmedOffset || (operation.isRead && operation.startedAt >= leaseUntil)) return true;
      Object.assign(operation, { outcome: 'ok', endedAt: this.#now });
      return false;
    });
  }

  #close(test: (operation: Operation) => boolean) {
    for (const operation of this.#held.filter(test)) operation.outcome = 'closed';
    this.#held = this.#held.filter(({ outcome }) => outcome === 'held');
  }

  #endEpoch() {
    this.#streams.clear();
    this.#close(() => true);
  }

  /** A message for a run that has ended is lost with its connection. */
  #send(to: ModelNode, deliver: () => void, incarnation = to.record.incarnation) {
    this.#world.network.send(this, to, () => to.record.incarnation === incarnation && deliver());
  }

  #sendTo({ id, incarnation }: Member, deliver: (node: ModelNode) => void) {
    const node = this.#world.nodes.find(({ record }) => record.id === id) as ModelNode;
    this.#send(node, () => deliver(node), incarnation);
    return node;
  }

  /** Has the replica act on something from the stream, and acknowledge. */
  #tell(to: Member, act: (replica: ModelNode) => void) {
    const { self } = this.member;
    this.#sendTo(to, (replica) => {
      if (!replica.member.isStreamingFrom(self)) return;
      act(replica);
      const acknowledgement = { offset: replica.log.endOffset, ...replica.#answer };
      replica.#sendTo(self, () => {
        if (this.#streams.has(replica)) this.member.mastership?.acknowledged(to, acknowledgement, this.#now);
        this.#release();
      });
    });
  }

  #stream(to: Member, from: number) {
    const { history } = this.log;
    const entries = this.log.entries.slice(from);
    this.#tell(to, ({ log }) => Object.assign(log, { history, entries: [...log.entries, ...entries] }));
  }

  #startStream({ member, attempt, position }: FollowRequest, isFull: boolean) {
    const { self } = this.member;
    const node = this.#sendTo(member, (replica) => {
      if (!replica.member.streamStarted(self, attempt)) return;
      replica.#answer = { answeredAt: NEVER, grantedAt: NEVER };
      if (!isFull) return;
      this.#world.noteDiscard(replica);
      replica.fullSyncCount++;
      replica.log.keepOnly(0);
    });
    this.#streams.set(node, member);
    this.#stream(member, isFull ? 0 : (position?.offset ?? 0));
  }

  #effects() {
    return {
      resume: (request: FollowRequest) => this.#startStream(request, false),
      copy: (request: FollowRequest) => this.#startStream(request, true),
      ask: (member: Member, askedAt: number, forLease: boolean) =>
        this.#tell(member, (replica) => {
          if (forLease) replica.member.grantLease(this.#now);
          replica.#answer = { answeredAt: askedAt, grantedAt: forLease ? askedAt : replica.#answer.grantedAt };
        }),
      releaseLease: (member: Member) => this.#tell(member, (replica) => replica.member.leaseReleased(this.#now)),
      endEpoch: () => this.#endEpoch(),
    };
  }
}

// One epoch as master: who is waited for, what is confirmed, leases, and planned handover. Pure: events and the time
// come in, and effects go out through `MasterEffects`.

import { safeCountOf } from '../../protocol/copies.ts';
import type { FollowRequest, NodeReport } from '../../protocol/link.ts';
import { type GroupSpec, includesMember, type Member, type Position, type Shard } from '../../protocol/topology.ts';
import { Damping } from './damping.ts';
import { type Acknowledgement, Follower } from './follower.ts';
import { heartbeatMs, LEASE_MS, TRUSTED_LEASE_MS } from './timing.ts';

const NEVER = Number.NEGATIVE_INFINITY;
const FOREVER = Number.POSITIVE_INFINITY;
/** The longest that commands are held while the replicas catch up for a switchover, and then for its commit. */
const DRAIN_MS = 250;
const DECISION_MS = 2000;
/** A master that can neither reach a replica nor get it removed for this long has probably been replaced. */
const STRANDED_MS = 1000;

export interface MasterLog {
  readonly sealedOffset: number;
  readonly endOffset: number;
  canResume(position: Position | null): boolean;
}

export interface MasterEffects {
  /** Sends the log from the request's position on. */
  resume(request: FollowRequest): void;
  /** Sends a snapshot, and the log from its offset on. */
  copy(request: FollowRequest): void;
  ask(member: Member, askedAt: number, forLease: boolean): void;
  releaseLease(member: Member): void;
}

export class Mastership {
  /** Everything up to here is on every replica of the wait set. */
  confirmedOffset = -1;
  /** A read made before this time saw the newest data. */
  leaseUntil = NEVER;
  wantsInSync: Member[] | null = null;
  /** The ids of the replicas that are kept waiting because they flap. */
  resting: string[] = [];
  handover: NodeReport['handover'] | 'draining' = 'none';
  isStranded = false;
  nextDeadline: number;
  /** By incarnation. */
  readonly followers = new Map<string, Follower>();
  readonly #self: Member;
  readonly #log: MasterLog;
  readonly #effects: MasterEffects;
  readonly #quietUntil: number;
  readonly #damping = new Damping();
  #shard: Shard;
  /** The latest shard version at which it asked to be the only member. */
  #aloneAtVersion = 0;
  #spec: GroupSpec;
  #latestReadAt = NEVER;
  #renewAt = NEVER;
  #handoverDeadline = FOREVER;
  #failingSince = FOREVER;
  #stalledAt = NEVER;

  /** Until `quietUntil` an earlier master may still be serving reads under a lease from this node. */
  constructor(
    self: Member,
    shard: Shard,
    spec: GroupSpec,
    log: MasterLog,
    effects: MasterEffects,
    quietUntil: number,
    now: number,
  ) {
    this.#self = self;
    this.#shard = shard;
    this.#spec = spec;
    this.#log = log;
    this.#effects = effects;
    this.#quietUntil = quietUntil;
    this.nextDeadline = now;
    for (const member of shard.inSync) {
      if (member.id !== self.id) this.#followerOf(member).waited = true;
    }
    this.#noteSwitchover(now);
    this.settle(now);
  }

  /** Commands must wait: for a handover, or because replies that wait for nobody could now be lost. */
  get isPaused(): boolean {
    const cutOff = this.#spec.durability === 'async' && this.#failingSince < FOREVER;
    return cutOff || this.handover === 'draining' || this.handover === 'ready';
  }

  /** It is the only member, or a proposal to make it so may still commit. Then only the disk can make a second copy. */
  get needsDisk(): boolean {
    const { inSync, version } = this.#shard;
    return this.#spec.durability === 'sync' && (inSync.length === 1 || this.#aloneAtVersion === version);
  }

  /** Some replica could take over without a loss. */
  get hasSuccessor(): boolean {
    return this.#shard.inSync.some(({ incarnation }) => this.followers.get(incarnation)?.failing === false);
  }

  /** A later version of the shard, in the same epoch. */
  update(shard: Shard, spec: GroupSpec, now: number): void {
    const changed = shard.version !== this.#shard.version;
    // One that was out of the shard, perhaps only in a version that was skipped, may have dropped what it acknowledged.
    for (const follower of changed ? this.followers.values() : [])
      if (shard.version > this.#shard.version + 1 || !this.#shard.nodes.includes(follower.member.id))
        follower.doubt(now);
    this.#shard = shard;
    this.#spec = spec;
    if (changed) this.#noteSwitchover(now);
    this.settle(now);
  }

  followRequested(request: FollowRequest, now: number): void {
    const follower = this.#followerOf(request.member);
    follower.streaming = false;
    follower.request = request;
    follower.remote = request.remote;
    this.settle(now);
  }

  linkClosed(member: Member, now: number): void {
    const follower = this.followers.get(member.incarnation);
    if (!follower) return;
    this.#noticeStall(now);
    follower.request = undefined;
    // A replica redials a master that is silent, so after a stall of its own the master gives it time to come back.
    if (follower.waited && now - this.#stalledAt < this.#spec.downAfterMs) follower.interruptStream(now);
    else follower.endStream();
    this.settle(now);
  }

  acknowledged(member: Member, acknowledgement: Acknowledgement, now: number): void {
    const follower = this.followers.get(member.incarnation);
    if (!follower?.streaming) return;
    follower.acknowledge(acknowledgement, this.#spec.downAfterMs, now);
    this.settle(now);
  }

  /** Leases are asked for only while there are reads, so a failover has none to wait out after writes alone. */
  noteRead(now: number): void {
    this.#latestReadAt = now;
    if (now > this.#renewAt) this.settle(now);
  }

  /** Brings everything up to date. Call it when the log has grown and at `nextDeadline`. */
  settle(now: number): void {
    const { downAfterMs } = this.#spec;
    this.#noticeStall(now);
    this.nextDeadline = now + heartbeatMs(downAfterMs);
    this.#renewAt = FOREVER;
    if (this.resting.length > 0) this.resting = [];
    for (const follower of this.followers.values()) {
      // A remote node is in the set only after a spell as master.
      if (now >= follower.overdueAt(this.#spec) || (follower.remote && follower.waited)) follower.failing = true;
      this.#adjustWaitSet(follower, now);
    }
    for (const follower of this.followers.values()) this.#serve(follower, now);
    this.#confirm(now);
    this.#propose();
    this.#advanceHandover(now);
  }

  #noticeStall(now: number): void {
    if (now - this.nextDeadline <= this.#spec.downAfterMs / 2) return;
    this.#stalledAt = now;
    for (const follower of this.followers.values()) follower.forgive(now);
  }

  #followerOf(member: Member): Follower {
    const follower = this.followers.get(member.incarnation) ?? new Follower(member);
    this.followers.set(member.incarnation, follower);
    return follower;
  }

  #wakeAt(time: number, now: number): void {
    if (time > now && time < this.nextDeadline) this.nextDeadline = time;
  }

  #isLeaving({ member: { id } }: Follower): boolean {
    return this.#shard.leaving.includes(id) || !this.#shard.nodes.includes(id);
  }

  /** The wait set grows before the in-sync set and shrinks after it, so it always contains it. */
  #adjustWaitSet(follower: Follower, now: number): void {
    const { id, incarnation } = follower.member;
    const { downAfterMs, minInSync } = this.#spec;
    if (follower.waited) {
      // A proposal can commit for as long as the version that it was made at stands.
      const mayBeInSync =
        includesMember(this.#shard.inSync, follower.member) || follower.proposedAtVersion === this.#shard.version;
      if (mayBeInSync || !(follower.failing || this.#isLeaving(follower))) return;
      follower.waited = false;
      if (!this.#isLeaving(follower)) this.#damping.left(incarnation, downAfterMs, now);
    } else if (this.#isLeaving(follower)) {
      return;
    } else if (now < this.#damping.restsUntil(incarnation) && this.#shard.inSync.length >= minInSync) {
      this.resting.push(id);
    } else if (
      follower.streaming &&
      follower.prompt &&
      !follower.failing &&
      !follower.remote &&
      now >= this.#quietUntil
    ) {
      follower.waited = true;
      follower.joinOffset = this.#log.endOffset;
      this.#damping.joined(incarnation, now);
    }
  }

  #serve(follower: Follower, now: number): void {
    if (follower.request) this.#answer(follower, follower.request);
    if (follower.streaming) this.#question(follower, now);
    if (follower.streaming || follower.waited) follower.charge(this.#log.sealedOffset, now);
    else if (!follower.request) this.followers.delete(follower.member.incarnation);
    this.#wakeAt(follower.overdueAt(this.#spec), now);
  }

  #answer(follower: Follower, request: FollowRequest): void {
    const { id } = follower.member;
    const earlierRuns = [...this.followers.values()].filter((other) => other !== follower && other.member.id === id);
    if (!this.#shard.nodes.includes(id) || earlierRuns.some((other) => other.waited)) return;
    if (this.#log.canResume(request.position)) {
      follower.startStream();
      this.#effects.resume(request);
    } else if (follower.waited) {
      // Its data must go, and it may not drop data while it could still be elected.
      follower.failing = true;
    } else if (request.mayDiscard) {
      follower.ackedOffset = -1;
      follower.startStream();
      this.#effects.copy(request);
    }
  }

  #question(follower: Follower, now: number): void {
    const intervalMs = heartbeatMs(this.#spec.downAfterMs);
    const forLease = follower.waited && this.#latestReadAt > follower.leaseAskedAt + LEASE_MS / 2;
    if (forLease || now >= follower.askedAt + intervalMs) {
      follower.askedAt = now;
      if (forLease) follower.leaseAskedAt = now;
      this.#effects.ask(follower.member, now, forLease);
    }
    if (follower.waited) this.#renewAt = Math.min(this.#renewAt, follower.leaseAskedAt + LEASE_MS / 2);
    this.#wakeAt(follower.askedAt + intervalMs, now);
  }

  #confirm(now: number): void {
    let offset = FOREVER;
    let grantedAt = FOREVER;
    let anyFailing = false;
    for (const follower of this.followers.values()) {
      if (!follower.waited) continue;
      offset = Math.min(offset, follower.ackedOffset);
      grantedAt = Math.min(grantedAt, follower.grantedAt);
      anyFailing ||= follower.failing;
    }
    this.confirmedOffset = now < this.#quietUntil ? -1 : offset;
    this.leaseUntil = grantedAt + TRUSTED_LEASE_MS;
    this.#failingSince = anyFailing ? Math.min(this.#failingSince, now) : FOREVER;
    const strandedAt = this.#failingSince + Math.max(STRANDED_MS, this.#spec.downAfterMs);
    this.isStranded = now >= strandedAt;
    this.#wakeAt(this.#quietUntil, now);
    this.#wakeAt(strandedAt, now);
  }

  #propose(): void {
    const { inSync, version } = this.#shard;
    const wanted = [this.#self];
    let differs = false;
    let leavers: Member[] | undefined;
    for (const follower of this.followers.values()) {
      if (!follower.waited) continue;
      const committed = includesMember(inSync, follower.member);
      // Even where the set stays the same, a failing replica is only let go once the version has moved.
      if (follower.failing) differs = true;
      if (follower.failing || (!committed && !follower.hasCaughtUp)) continue;
      if (this.#isLeaving(follower)) {
        if (committed) leavers = [...(leavers ?? []), follower.member];
        continue;
      }
      wanted.push(follower.member);
      if (committed) continue;
      follower.proposedAtVersion = version;
      differs = true;
    }
    // Another may have failed since these were told to leave, and then the shard needs them.
    for (const member of leavers ?? []) {
      if (wanted.length < safeCountOf(this.#spec)) wanted.push(member);
      else differs = true;
    }
    this.wantsInSync = differs ? wanted : null;
    if (differs && wanted.length === 1) this.#aloneAtVersion = version;
  }

  #noteSwitchover(now: number): void {
    this.handover = this.#shard.switchoverTo === null ? 'none' : 'draining';
    this.#handoverDeadline = now + DRAIN_MS;
  }

  /** Going back to work is safe at any point: a successor would stop acknowledging, and wait out any new lease. */
  #advanceHandover(now: number): void {
    if (this.handover !== 'draining' && this.handover !== 'ready') return;
    const readsAnswered = this.#latestReadAt === NEVER || this.#latestReadAt < this.leaseUntil;
    if (this.handover === 'draining' && this.confirmedOffset >= this.#log.endOffset && readsAnswered) {
      this.handover = 'ready';
      this.#handoverDeadline = now + DECISION_MS;
      this.#releaseLeases(now);
    } else if (now >= this.#handoverDeadline) {
      this.handover = 'refused';
    }
    this.#wakeAt(this.#handoverDeadline, now);
  }

  #releaseLeases(now: number): void {
    this.#latestReadAt = NEVER;
    this.#renewAt = NEVER;
    for (const follower of this.followers.values()) {
      follower.dropLease(now);
      if (follower.streaming) this.#effects.releaseLease(follower.member);
    }
  }
}

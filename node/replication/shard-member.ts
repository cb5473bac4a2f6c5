// A node's part in its shard: which topology it acts on, its role in that, and what it may acknowledge or grant. Pure.
import type { FollowRequest, NodeReport } from '../../protocol/link.ts';
import {
  findNode,
  type Group,
  type GroupSpec,
  includesMember,
  type Member,
  masterMember,
  type Position,
  type Shard,
  sameMember,
  shardOf,
} from '../../protocol/topology.ts';
import { type MasterEffects, type MasterLog, Mastership } from './mastership.ts';
import { LEASE_MS } from './timing.ts';

export interface MemberLog extends MasterLog {
  readonly position: Position | null;
  beginEpoch(epoch: number, writer: string): void;
}

export interface MemberEffects extends MasterEffects {
  /** The epoch is over: no more of its log may be sent or taken in, and its unconfirmed replies are in doubt. */
  endEpoch(): void;
}

/** One epoch as replica. */
export interface Following {
  readonly master: Member;
  /** The request that is, or was last, waiting for an answer. */
  attempt: number;
  streaming: boolean;
}

export class ShardMember {
  readonly self: Member;
  /** The newest that it has heard of, whether or not that names this incarnation. */
  group: Group | undefined;
  /** Set only once a committed topology names this incarnation: a restart proves nothing. */
  shard: Shard | undefined;
  mastership: Mastership | undefined;
  following: Following | undefined;
  readonly #log: MemberLog;
  readonly #effects: MemberEffects;
  /** By incarnation. A replica may learn of an epoch before its master does. */
  readonly #earlyRequests = new Map<string, FollowRequest>();
  #grantedUntil: number;
  #attemptCount = 0;

  constructor(self: Member, log: MemberLog, effects: MemberEffects, now: number) {
    this.self = self;
    this.#log = log;
    this.#effects = effects;
    // The last run may have granted a lease just before it ended.
    this.#grantedUntil = now + LEASE_MS;
  }

  get isNamed(): boolean {
    return this.group !== undefined && includesMember(this.group.nodes, this.self);
  }

  get isInSync(): boolean {
    return this.shard !== undefined && includesMember(this.shard.inSync, this.self);
  }

  /** The next commit could leave this node the only member, so what it holds must be made safe from a power cut. */
  get mayEndAlone(): boolean {
    return this.mastership ? this.mastership.needsDisk : this.shard?.master === null;
  }

  /** The part of the node's report that is decided here. */
  get wishes(): Pick<
    NodeReport,
    'groupVersion' | 'replaces' | 'shardVersion' | 'wantsInSync' | 'resting' | 'handover'
  > {
    const handover = this.mastership?.handover ?? 'none';
    const named = this.group && findNode(this.group, this.self.id)?.incarnation;
    return {
      groupVersion: this.group && named === this.self.incarnation ? this.group.version : 0,
      replaces: named ?? null,
      shardVersion: this.shard?.version ?? 0,
      wantsInSync: this.mastership?.wantsInSync ?? null,
      resting: this.mastership?.resting ?? [],
      handover: handover === 'draining' ? 'none' : handover,
    };
  }

  isNews(group: Group): boolean {
    return group.version > (this.group?.version ?? 0);
  }

  /** Adopting a later epoch is what fences the node: from here on it refuses the old one. */
  adopt(group: Group, now: number): void {
    if (!this.isNews(group)) return;
    this.group = group;
    const before = this.shard;
    const shard = this.isNamed ? shardOf(group, this.self.id) : undefined;
    this.shard = shard;
    if (before && (before.id !== shard?.id || before.epoch !== shard.epoch)) {
      this.mastership = undefined;
      this.following = undefined;
      this.#effects.endEpoch();
    }
    const master = shard && masterMember(shard);
    if (!shard || !master || !group.spec) return;
    if (sameMember(master, this.self)) this.#lead(group, shard, group.spec, now);
    else if (master.id !== this.self.id) this.following ??= { master, attempt: 0, streaming: false };
  }

  followRequested(request: FollowRequest, now: number): void {
    if (this.mastership && request.epoch === this.shard?.epoch) this.mastership.followRequested(request, now);
    else this.#earlyRequests.set(request.member.incarnation, request);
  }

  followerGone(member: Member, now: number): void {
    this.#earlyRequests.delete(member.incarnation);
    this.mastership?.linkClosed(member, now);
  }

  /** Whether a full sync may replace this node's data. Until its removal commits, it may be the only copy left. */
  get mayDiscard(): boolean {
    return this.shard !== undefined && !this.shard.inSync.some(({ id }) => id === this.self.id);
  }

  /** The request to send to the master, which makes every earlier one void. */
  requestToFollow(deployment: string): FollowRequest | undefined {
    const { following, group, shard, self, mayDiscard } = this;
    if (!following || !group || !shard) return undefined;
    following.attempt = ++this.#attemptCount;
    following.streaming = false;
    const { position } = this.#log;
    return {
      type: 'follow',
      member: self,
      deployment,
      epoch: shard.epoch,
      attempt: following.attempt,
      position,
      mayDiscard,
      remote: findNode(group, self.id)?.remote === true,
    };
  }

  /** Returns whether this answers the latest request, so that the stream after it is to be taken in. */
  streamStarted(from: Member, attempt: number): boolean {
    const { following } = this;
    if (!following || following.attempt !== attempt || !sameMember(following.master, from)) return false;
    following.streaming = true;
    return true;
  }

  streamEnded(from: Member): void {
    if (this.following && this.isStreamingFrom(from)) this.following.streaming = false;
  }

  /** Frames, questions and releases count only while this holds. */
  isStreamingFrom(from: Member): boolean {
    return this.following?.streaming === true && sameMember(this.following.master, from);
  }

  grantLease(now: number): void {
    this.#grantedUntil = now + LEASE_MS;
  }

  leaseReleased(now: number): void {
    this.#grantedUntil = Math.min(this.#grantedUntil, now);
  }

  #lead(group: Group, shard: Shard, spec: GroupSpec, now: number): void {
    if (this.mastership) {
      this.mastership.update(shard, spec, now);
    } else {
      this.#log.beginEpoch(shard.epoch, this.self.incarnation);
      this.mastership = new Mastership(this.self, shard, spec, this.#log, this.#effects, this.#grantedUntil, now);
      const early = [...this.#earlyRequests.values()].filter(({ epoch }) => epoch === shard.epoch);
      for (const request of early) this.mastership.followRequested(request, now);
    }
    for (const member of shard.inSync) {
      const hasRestarted = findNode(group, member.id)?.incarnation !== member.incarnation;
      if (hasRestarted) this.mastership.linkClosed(member, now);
    }
  }
}

// The master's end of replication: the links that other processes dial, and the streams sent over them.
import type { Slice, Span } from '../../protocol/bytes.ts';
import type { FollowRequest, RelayGreeting, ToFollower } from '../../protocol/link.ts';
import type { Settings } from '../../protocol/options.ts';
import type { Member } from '../../protocol/topology.ts';
import { Link } from '../../runtime/link.ts';
import type { Logger } from '../../runtime/logger.ts';
import { OutputWatch } from '../../runtime/output-watch.ts';
import type { Wire } from '../../runtime/wire.ts';
import { KEPT_MARKS, Snapshot } from '../engine/snapshot.ts';
import type { FrameSink, Log } from '../log/log.ts';
import type { MoveGreeting } from '../moves/move-frames.ts';
import type { Identity } from '../persistence/identity.ts';
import type { Acknowledgement } from './follower.ts';
import type { MasterEffects } from './mastership.ts';
import { decodeAcknowledgement, encodeNumber, StreamFrame } from './stream-frames.ts';
import { SyncBackoff } from './sync-backoff.ts';

/** A snapshot's walk waits while this much is unsent. */
const CONGESTED_BYTES = 1 << 20;

type StreamLimits = Pick<Settings<'node'>, 'clientOutputBufferLimit' | 'replTimeout'>;

type Greeting = RelayGreeting | MoveGreeting;

export type GuestLink = Pick<Link<unknown, never>, 'close' | 'refuse' | 'sendBinary'>;

/** Takes over a link that has turned out to be no replica's. */
export interface Guest {
  binary(kind: number, payload: Slice): void;
  closed(): void;
}

export interface ReplicaEvents {
  guestArrived?(link: GuestLink, greeting: Greeting): Guest;
  followRequested(request: FollowRequest): void;
  acknowledged(member: Member, acknowledgement: Acknowledgement): void;
  gone(member: Member): void;
}

interface Replica {
  readonly member: Member;
  readonly link: Link<FollowRequest | Greeting, ToFollower>;
  readonly limits: StreamLimits;
  readonly outputWatch: OutputWatch;
  streaming: boolean;
  snapshot: Snapshot | undefined;
  /** Since it last had nothing unsent. This frame does not count, so that a value of any size can pass. */
  largestFrameBytes: number;
  /** The furthest offset that this stream has asked it to force to disk. */
  syncRequestedTo: number;
}

function isFollowRequest(message: FollowRequest | Greeting): message is FollowRequest {
  const { type, member, position } = message as Partial<FollowRequest>;
  const hasPosition = position === null || typeof position?.offset === 'number';
  return type === 'follow' && typeof member?.id === 'string' && typeof member.incarnation === 'string' && hasPosition;
}

function isGreeting(message: FollowRequest | Greeting, deployment: string | null): message is Greeting {
  if ((message.type !== 'relay' && message.type !== 'move') || typeof message.from !== 'string') return false;
  return deployment === null || message.deployment === null || message.deployment === deployment;
}

export class ReplicaLinks implements MasterEffects, FrameSink {
  fullSyncCount = 0;
  partialSyncCount = 0;
  /** By incarnation. */
  readonly #replicas = new Map<string, Replica>();
  readonly #backoff = new SyncBackoff();
  readonly #log: Log;
  readonly #identity: Identity;
  readonly #secret: string | undefined;
  readonly #logger: Logger;
  readonly #events: ReplicaEvents;

  constructor(log: Log, identity: Identity, secret: string | undefined, logger: Logger, events: ReplicaEvents) {
    this.#log = log;
    this.#identity = identity;
    this.#secret = secret;
    this.#logger = logger;
    this.#events = events;
  }

  accept(wire: Wire, limits: StreamLimits): Replica['link'] {
    let replica: Replica | undefined;
    let guest: Guest | undefined;
    const isCurrent = (): boolean =>
      replica !== undefined && this.#replicas.get(replica.member.incarnation) === replica;
    const link: Replica['link'] = new Link(wire, this.#secret, {
      opened: () => link.send({ type: 'introduction', ...this.#identity.member }),
      message: (request) => {
        const { deployment } = this.#identity;
        if (!replica && !guest && this.#events.guestArrived && isGreeting(request, deployment)) {
          guest = this.#events.guestArrived(link, request);
          return;
        }
        if (guest || !isFollowRequest(request) || (deployment !== null && request.deployment !== deployment)) {
          link.refuse('this node belongs to another deployment');
          return;
        }
        replica ??= this.#register(request.member, link, limits);
        this.#endStream(replica);
        this.#events.followRequested(request);
      },
      binary: (kind, payload) => {
        if (guest) return guest.binary(kind, payload);
        const acknowledgement = kind === StreamFrame.acknowledgement ? decodeAcknowledgement(payload) : undefined;
        if (!acknowledgement) link.refuse('only acknowledgements may be sent to a master');
        else if (replica?.streaming) this.#acknowledged(replica, acknowledgement);
      },
      closed: ({ reason }) => {
        guest?.closed();
        replica?.outputWatch.stop();
        if (!replica || !isCurrent()) return;
        if (replica.streaming) this.#logger.warn({ replica: replica.member.id }, `lost a replica's link: ${reason}`);
        this.#endStream(replica);
        this.#replicas.delete(replica.member.incarnation);
        this.#events.gone(replica.member);
      },
    });
    return link;
  }

  append(frames: Span): void {
    for (const replica of this.#replicas.values()) {
      if (!replica.streaming) continue;
      replica.snapshot?.flush();
      this.#send(replica, StreamFrame.log, frames);
    }
  }

  resume({ member, attempt, position }: FollowRequest): void {
    const replica = this.#replicas.get(member.incarnation);
    if (!replica || !position || !this.#log.backlog) return;
    this.partialSyncCount++;
    replica.streaming = true;
    replica.link.send({ type: 'resume', attempt });
    this.#send(replica, StreamFrame.log, this.#log.backlog.since(position.offset));
  }

  copy({ member, attempt }: FollowRequest): void {
    const log = this.#log;
    const replica = this.#replicas.get(member.incarnation);
    if (!replica) return;
    const isCrowded = log.keyspace.freeMarks.length <= KEPT_MARKS;
    const obstacle = isCrowded
      ? 'the master is busy with other full syncs'
      : this.#backoff.obstacleFor(member.id, performance.now());
    if (obstacle !== undefined) {
      replica.link.refuse(obstacle);
      return;
    }
    log.seal();
    replica.snapshot = Snapshot.start(log.keyspace, {
      write: (frame) => this.#send(replica, StreamFrame.snapshot, frame),
      isCongested: this.#congestionOf(replica),
      finished: () => {
        replica.snapshot = undefined;
      },
    });
    this.fullSyncCount++;
    replica.streaming = true;
    replica.link.send({ type: 'full', attempt, offset: log.sealedOffset, history: [...log.history] });
  }

  ask(member: Member, askedAt: number, forLease: boolean): void {
    const kind = forLease ? StreamFrame.leaseRequest : StreamFrame.question;
    this.#replicas.get(member.incarnation)?.link.sendBinary(kind, encodeNumber(askedAt));
  }

  requestSync(offset: number): void {
    for (const replica of this.#replicas.values()) {
      if (!replica.streaming || offset <= replica.syncRequestedTo) continue;
      replica.syncRequestedTo = offset;
      replica.link.sendBinary(StreamFrame.syncRequest, encodeNumber(offset));
    }
  }

  releaseLease(member: Member): void {
    this.#replicas.get(member.incarnation)?.link.send({ type: 'release' });
  }

  /** The links stay open, ready for the next epoch. */
  endStreams(): void {
    for (const replica of this.#replicas.values()) this.#endStream(replica);
  }

  #register(member: Member, link: Replica['link'], limits: StreamLimits): Replica {
    const earlier = this.#replicas.get(member.incarnation);
    if (earlier) this.#endStream(earlier);
    earlier?.link.close('replaced by a newer link');
    const outputWatch = new OutputWatch(
      limits.clientOutputBufferLimit.replica,
      () => link.wire.backlogBytes - replica.largestFrameBytes,
      (how) => this.#cut(replica, `it had ${how} (client-output-buffer-limit replica)`),
    );
    const replica: Replica = {
      member,
      link,
      limits,
      outputWatch,
      streaming: false,
      snapshot: undefined,
      largestFrameBytes: 0,
      syncRequestedTo: -1,
    };
    this.#replicas.set(member.incarnation, replica);
    return replica;
  }

  #acknowledged({ member, link }: Replica, acknowledgement: Acknowledgement): void {
    if (acknowledgement.offset >= 0 && link.wire.backlogBytes === 0) this.#backoff.noteCaughtUp(member.id);
    this.#events.acknowledged(member, acknowledgement);
  }

  /** The test that a snapshot's walk waits on. It cuts off a replica that would keep the walk waiting for good. */
  #congestionOf(replica: Replica): () => boolean {
    const { wire } = replica.link;
    const { replTimeout } = replica.limits;
    let drainedBytes = -1;
    let drainedAt = 0;
    return () => {
      if (wire.backlogBytes <= CONGESTED_BYTES) return false;
      const now = performance.now();
      if (wire.drainedBytes !== drainedBytes) [drainedBytes, drainedAt] = [wire.drainedBytes, now];
      if (now - drainedAt > 1000 * replTimeout)
        this.#cut(replica, `its full sync stood still for ${replTimeout} s (repl-timeout)`);
      return true;
    };
  }

  #cut({ member, link }: Replica, cause: string): void {
    if (!link.isOpen) return;
    this.#backoff.noteCut(member.id, cause, performance.now());
    link.close(cause);
  }

  #endStream(replica: Replica): void {
    replica.streaming = false;
    replica.syncRequestedTo = -1;
    replica.snapshot?.abandon();
    replica.snapshot = undefined;
  }

  #send(replica: Replica, kind: number, frames: Span): void {
    const { link } = replica;
    const length = frames.end - frames.start;
    replica.largestFrameBytes = link.wire.backlogBytes === 0 ? length : Math.max(replica.largestFrameBytes, length);
    if (replica.outputWatch.admits(length)) link.sendBinary(kind, frames);
  }
}

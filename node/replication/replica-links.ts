// The master's end of replication: the links that other processes dial, and the streams sent over them.
import type { Span } from '../../protocol/bytes.ts';
import type { FollowRequest, ToFollower } from '../../protocol/link.ts';
import type { Member } from '../../protocol/topology.ts';
import { Link } from '../../runtime/link.ts';
import type { Logger } from '../../runtime/logger.ts';
import type { Wire } from '../../runtime/wire.ts';
import { Snapshot } from '../engine/snapshot.ts';
import type { FrameSink, Log } from '../log/log.ts';
import type { Identity } from '../persistence/identity.ts';
import type { Acknowledgement } from './follower.ts';
import type { MasterEffects } from './mastership.ts';
import { decodeAcknowledgement, encodeTime, StreamFrame } from './stream-frames.ts';

/** A snapshot's walk waits while this much is unsent. */
const CONGESTED_BYTES = 1 << 20;
/** A replica with this much unsent, besides its largest frame, is cut off. */
const MAX_UNSENT_BYTES = 256 << 20;

export interface ReplicaEvents {
  followRequested(request: FollowRequest): void;
  acknowledged(member: Member, acknowledgement: Acknowledgement): void;
  gone(member: Member): void;
}

interface Replica {
  readonly member: Member;
  readonly link: Link<FollowRequest, ToFollower>;
  streaming: boolean;
  snapshot: Snapshot | undefined;
  largestFrameBytes: number;
}

function isFollowRequest(message: Partial<FollowRequest>): message is FollowRequest {
  const { type, member, position } = message;
  const hasPosition = position === null || typeof position?.offset === 'number';
  return type === 'follow' && typeof member?.id === 'string' && typeof member.incarnation === 'string' && hasPosition;
}

export class ReplicaLinks implements MasterEffects, FrameSink {
  fullSyncCount = 0;
  partialSyncCount = 0;
  /** By incarnation. */
  readonly #replicas = new Map<string, Replica>();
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

  accept(wire: Wire): Link<FollowRequest, ToFollower> {
    let replica: Replica | undefined;
    const isCurrent = (): boolean =>
      replica !== undefined && this.#replicas.get(replica.member.incarnation) === replica;
    const link: Link<FollowRequest, ToFollower> = new Link(wire, this.#secret, {
      opened: () => link.send({ type: 'introduction', ...this.#identity.member }),
      message: (request) => {
        const { deployment } = this.#identity;
        if (!isFollowRequest(request) || (deployment !== null && request.deployment !== deployment)) {
          link.refuse('this node belongs to another deployment');
          return;
        }
        replica ??= this.#register(request.member, link);
        this.#endStream(replica);
        this.#events.followRequested(request);
      },
      binary: (kind, payload) => {
        const acknowledgement = kind === StreamFrame.acknowledgement ? decodeAcknowledgement(payload) : undefined;
        if (!acknowledgement) link.refuse('only acknowledgements may be sent to a master');
        else if (replica?.streaming) this.#events.acknowledged(replica.member, acknowledgement);
      },
      closed: ({ reason }) => {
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
    log.seal();
    replica.snapshot = Snapshot.start(log.keyspace, {
      write: (frame) => this.#send(replica, StreamFrame.snapshot, frame),
      isCongested: () => replica.link.wire.backlogBytes > CONGESTED_BYTES,
      finished: () => {
        replica.snapshot = undefined;
      },
    });
    if (!replica.snapshot) {
      replica.link.close('too many snapshots are in progress');
      return;
    }
    this.fullSyncCount++;
    replica.streaming = true;
    replica.link.send({ type: 'full', attempt, offset: log.sealedOffset, history: [...log.history] });
  }

  ask(member: Member, askedAt: number, forLease: boolean): void {
    const kind = forLease ? StreamFrame.leaseRequest : StreamFrame.question;
    this.#replicas.get(member.incarnation)?.link.sendBinary(kind, encodeTime(askedAt));
  }

  releaseLease(member: Member): void {
    this.#replicas.get(member.incarnation)?.link.send({ type: 'release' });
  }

  disconnect(member: Member): void {
    this.#replicas.get(member.incarnation)?.link.close('it stopped answering');
  }

  /** The links stay open, ready for the next epoch. */
  endStreams(): void {
    for (const replica of this.#replicas.values()) this.#endStream(replica);
  }

  #register(member: Member, link: Replica['link']): Replica {
    const earlier = this.#replicas.get(member.incarnation);
    if (earlier) this.#endStream(earlier);
    earlier?.link.close('replaced by a newer link');
    const replica = { member, link, streaming: false, snapshot: undefined, largestFrameBytes: 0 };
    this.#replicas.set(member.incarnation, replica);
    return replica;
  }

  #endStream(replica: Replica): void {
    replica.streaming = false;
    replica.snapshot?.abandon();
    replica.snapshot = undefined;
  }

  #send(replica: Replica, kind: number, frames: Span): void {
    replica.largestFrameBytes = Math.max(replica.largestFrameBytes, frames.end - frames.start);
    if (replica.link.wire.backlogBytes <= MAX_UNSENT_BYTES + replica.largestFrameBytes)
      replica.link.sendBinary(kind, frames);
    else replica.link.close('it is more than 256 MB behind');
  }
}

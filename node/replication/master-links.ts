// The replica's end of replication. It keeps a link open to every other node of its shard, so that following a new
// master costs one message, with no dial, name lookup or handshake.
import { formatAddress } from '../../protocol/address.ts';
import type { Slice } from '../../protocol/bytes.ts';
import { onLargeWork } from '../../protocol/large-work.ts';
import type { FollowRequest, ToFollower } from '../../protocol/link.ts';
import { isToFollower } from '../../protocol/shapes.ts';
import { type Member, type NodeRecord, nodesOf, sameMember } from '../../protocol/topology.ts';
import { Alarm } from '../../runtime/alarm.ts';
import { KeptLink } from '../../runtime/kept-link.ts';
import { Link, type LinkEnd } from '../../runtime/link.ts';
import type { Logger } from '../../runtime/logger.ts';
import { type Log, splitFrames } from '../log/log.ts';
import type { Identity } from '../persistence/identity.ts';
import type { Storage } from '../persistence/storage.ts';
import { Acknowledger } from './acknowledger.ts';
import type { ShardMember } from './shard-member.ts';
import { decodeNumber, StreamFrame } from './stream-frames.ts';

const NEVER = Number.NEGATIVE_INFINITY;
/** A probe that merely times out ends with no code. */
const ANSWERED = 'ANSWERED';

interface Peer {
  readonly node: NodeRecord;
  readonly kept: KeptLink<ToFollower, FollowRequest>;
  /** The process at the other end has said that it is this node. */
  verified: boolean;
  /** Nothing listened at the last dial. */
  isGone: boolean;
  lastComplaint: string;
}

export interface MasterLinksParts {
  readonly member: ShardMember;
  readonly log: Log;
  readonly storage: Storage;
  readonly identity: Identity;
  readonly secret: string | undefined;
  readonly logger: Logger;
  /** A stream or a full sync began or ended. */
  changed(): void;
}

export class MasterLinks {
  readonly #parts: MasterLinksParts;
  /** By incarnation. */
  readonly #peers = new Map<string, Peer>();
  #request: FollowRequest | undefined;
  readonly #restAlarm = new Alarm(() => this.#follow());
  #heardAt = 0;
  /** Of the latest stream. */
  #acknowledger: Acknowledger | undefined;
  #probe: Link<ToFollower, never> | undefined;

  constructor(parts: MasterLinksParts) {
    this.#parts = parts;
    // Saving a huge value, or sending it to a reader, stops a replica as long as storing it does.
    onLargeWork((bytes) => {
      if (parts.member.following?.streaming) this.#acknowledger?.announceWork(bytes);
    });
  }

  get heardAt(): number {
    return this.#heardAt;
  }

  get #master(): Peer | undefined {
    const { following } = this.#parts.member;
    return following && this.#peers.get(following.master.incarnation);
  }

  /** Call after the member has adopted a topology. */
  update(): void {
    const { group, shard, self, following, mayDiscard } = this.#parts.member;
    const others = group && shard ? nodesOf(group, shard).filter(({ id }) => id !== self.id) : [];
    for (const [incarnation, peer] of this.#peers) {
      if (others.some((node) => sameMember(node, peer.node))) continue;
      peer.kept.stop();
      this.#peers.delete(incarnation);
      this.#streamEnded(peer.node);
    }
    for (const node of others) if (!this.#peers.has(node.incarnation)) this.#connect(node);
    for (const peer of this.#peers.values()) this.#reportIfGone(peer);
    if (!following || following.streaming) return;
    if (this.#request?.attempt !== following.attempt || this.#request.mayDiscard !== mayDiscard) this.#follow();
  }

  /** Tells the master how far the log is safe, if that is news or it has asked. */
  acknowledge(): void {
    if (this.#parts.member.following?.streaming) this.#acknowledger?.send();
  }

  /**
   * A master that is busy with a huge value is silent too, and closing would lose the frame on its way. So the link is
   * given up only if a new one does better, or once the master would count as failed.
   */
  redialIfQuiet(limitMs: number): void {
    const { member, secret } = this.#parts;
    const master = this.#master;
    const heardAt = this.#heardAt;
    const quietMs = performance.now() - heardAt;
    if (!master?.verified || quietMs <= limitMs) return;
    const { link } = master.kept;
    const giveUp = (): void => link.close('the master is silent');
    if (quietMs > (member.group?.spec?.busyAfterMs ?? 0)) {
      giveUp();
      return;
    }
    this.#probe ??= new Link(master.node, secret, {
      message: () => this.#probe?.close('it has answered', ANSWERED),
      closed: ({ code }) => {
        this.#probe = undefined;
        if (code !== undefined && this.#heardAt === heardAt) giveUp();
      },
    });
  }

  stop(): void {
    for (const { kept } of this.#peers.values()) kept.stop();
  }

  #connect(node: NodeRecord): void {
    const peer: Peer = {
      node,
      verified: false,
      isGone: false,
      lastComplaint: '',
      kept: new KeptLink<ToFollower, FollowRequest>(node, this.#parts.secret, {
        message: (message) => this.#read(peer, message),
        binary: (kind, payload) => this.#readStream(peer, kind, payload),
        settled: () => {
          if (peer !== this.#master) return;
          this.#heardAt = performance.now();
          this.#acknowledger?.receiving(peer.kept.link.arrivedBytes, peer.kept.link.awaitedBytes);
          this.acknowledge();
        },
        closed: (end) => this.#closed(peer, end),
      }),
    };
    this.#peers.set(node.incarnation, peer);
  }

  #follow(): void {
    const { member, identity, storage } = this.#parts;
    const master = this.#master;
    if (!master?.verified || identity.deployment === null || member.following?.streaming) return;
    if (member.mayDiscard && performance.now() < storage.restsUntil) {
      this.#restAlarm.ringBy(storage.restsUntil);
      return;
    }
    this.#heardAt = performance.now();
    this.#request = member.requestToFollow(identity.deployment);
    if (this.#request) master.kept.link.send(this.#request);
  }

  #read(peer: Peer, message: ToFollower): void {
    const { member, log, storage, logger } = this.#parts;
    if (!isToFollower(message)) {
      peer.kept.link.refuse('the node cannot read a message');
    } else if (message.type === 'introduction') {
      peer.verified = sameMember(message, peer.node);
      if (!peer.verified) peer.kept.link.close('another process answers there');
      else if (peer === this.#master) this.#follow();
    } else if (message.type === 'release') {
      if (member.isStreamingFrom(peer.node)) member.leaseReleased(performance.now());
    } else if (member.streamStarted(peer.node, message.attempt)) {
      this.#acknowledger = new Acknowledger(peer.kept.link, log, storage);
      logger.info(`following ${formatAddress(peer.node)} by ${message.type === 'full' ? 'full' : 'partial'} sync`);
      if (message.type === 'full') this.#store(peer, () => storage.beginCopy(message));
      this.#parts.changed();
    }
  }

  #readStream(peer: Peer, kind: number, payload: Slice): void {
    const { member } = this.#parts;
    const acknowledger = this.#acknowledger;
    if (!acknowledger || !member.isStreamingFrom(peer.node)) return;
    if (kind === StreamFrame.log || kind === StreamFrame.snapshot) {
      acknowledger.beginFrame(payload.length);
      const frames = splitFrames(payload);
      if (!frames) peer.kept.link.close('a frame was damaged on its way', 'REFUSED');
      else if (kind === StreamFrame.log) this.#takeLog(peer, payload, frames);
      else this.#takeSnapshot(peer, frames);
      acknowledger.endFrame();
    } else if (kind === StreamFrame.syncRequest) {
      acknowledger.syncRequested(decodeNumber(payload) ?? NEVER);
    } else {
      if (kind === StreamFrame.leaseRequest) member.grantLease(performance.now());
      acknowledger.asked(decodeNumber(payload) ?? NEVER, kind === StreamFrame.leaseRequest);
    }
  }

  /** The acknowledgement goes out before the frames are applied, so that the master replies while this node works. */
  #takeLog(peer: Peer, bytes: Slice, frames: Slice[]): void {
    const { log, storage } = this.#parts;
    if (storage.error !== undefined) {
      peer.kept.link.close(`this node cannot write its log: ${storage.error}`, 'REFUSED');
      return;
    }
    log.file?.append(bytes);
    this.acknowledge();
    for (const frame of frames) log.apply(frame);
  }

  #takeSnapshot(peer: Peer, frames: Slice[]): void {
    const { storage } = this.#parts;
    this.#store(peer, () => {
      for (const frame of frames) storage.copyFrame(frame);
    });
    if (!storage.isCopying) this.#parts.changed();
  }

  #store(peer: Peer, step: () => void): void {
    try {
      step();
    } catch (error) {
      peer.kept.link.close(`the full sync cannot be stored: ${(error as Error).message}`, 'REFUSED');
      this.#streamEnded(peer.node);
    }
  }

  #closed(peer: Peer, { reason, code }: LinkEnd): void {
    const worthTelling = code === 'REFUSED' || this.#parts.member.isStreamingFrom(peer.node);
    if (worthTelling && reason !== peer.lastComplaint) {
      this.#parts.logger.warn(`the link to ${formatAddress(peer.node)} closed: ${reason}`);
    }
    peer.lastComplaint = reason;
    peer.verified = false;
    peer.isGone = code === 'ECONNREFUSED';
    this.#streamEnded(peer.node);
    this.#reportIfGone(peer);
  }

  /** A replica that dies before it has asked a new master for the log closes no link that the master watches. */
  #reportIfGone({ node, isGone, verified }: Peer): void {
    const { member, changed } = this.#parts;
    const follower = member.mastership?.followers.get(node.incarnation);
    if (!isGone || verified || !follower || follower.failing || follower.streaming || follower.request) return;
    member.followerGone(node, performance.now());
    changed();
  }

  #streamEnded(from: Member): void {
    const { member, storage } = this.#parts;
    if (!member.isStreamingFrom(from)) return;
    member.streamEnded(from);
    storage.abandonCopy();
    this.#parts.changed();
  }
}

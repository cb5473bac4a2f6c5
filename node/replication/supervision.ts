// The shell around a supervised node's state machine: it feeds it topologies, links and time, and reports to sentinels.
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import type { Address } from '../../protocol/address.ts';
import { patched } from '../../protocol/group-patch.ts';
import type { NodeReport, Reign } from '../../protocol/link.ts';
import type { Survey, SurveyAnswer } from '../../protocol/slot-loads.ts';
import {
  DEFAULT_DOWN_AFTER_MS,
  findNode,
  type Group,
  includesMember,
  type NodeRecord,
  sameMember,
  shardOf,
} from '../../protocol/topology.ts';
import { Alarm } from '../../runtime/alarm.ts';
import type { Logger } from '../../runtime/logger.ts';
import { Warnings } from '../../runtime/warnings.ts';
import type { Log } from '../log/log.ts';
import { roomOf } from '../memory/room.ts';
import { Relay } from '../messaging/relay.ts';
import { Moves, type MovesParts } from '../moves/moves.ts';
import type { Identity } from '../persistence/identity.ts';
import type { Storage } from '../persistence/storage.ts';
import { Allegiance } from './allegiance.ts';
import { letGoOfShard } from './former-data.ts';
import type { FromThread, ThreadSetup, ToThread } from './heartbeats.ts';
import { MasterLinks } from './master-links.ts';
import { ReplicaLinks } from './replica-links.ts';
import { type MemberEffects, ShardMember } from './shard-member.ts';
import { heartbeatMs, redialAfterMs } from './timing.ts';

/** The longest that a master which is told to stop waits for a successor. */
const HANDOVER_MS = 2000;
/** A group that has not changed for this long is not in the middle of a failover. */
const QUIET_MS = 1000;

export interface SupervisionParts extends Pick<MovesParts, 'isFull' | 'offerLibrary' | 'shownChanged' | 'logged'> {
  /** Where the node keeps whom it obeys, its sentinels and its group. */
  readonly dir: string;
  readonly node: NodeRecord;
  readonly sentinels: readonly Address[];
  /** For links to sentinels, and for links to other nodes. */
  readonly secret: string | undefined;
  readonly dataSecret: string | undefined;
  readonly log: Log;
  readonly storage: Storage;
  readonly identity: Identity;
  readonly logger: Logger;
  answerSurvey(survey: Survey): SurveyAnswer;
  /** Replies that are still held will never be confirmed. */
  epochEnded(): void;
  /** Another process, on a copy of this directory, has taken this node's place. */
  superseded(by: NodeRecord): never;
  /** The member's state may have changed. */
  changed(): void;
}

export class Supervision {
  readonly member: ShardMember;
  readonly replicaLinks: ReplicaLinks;
  readonly relay: Relay;
  readonly moves: Moves;
  readonly #masterLinks: MasterLinks;
  readonly #parts: SupervisionParts;
  readonly #allegiance: Allegiance;
  readonly #warnings: Warnings;
  readonly #thread: Worker;
  readonly #alarm = new Alarm(() => this.#tick());
  #reportDueAt = 0;
  #tidyDueAt = 0;
  #reported: NodeReport;
  #leaving = false;
  /** A recovered quorum's claim that could not be stored yet. It comes only once for each link. */
  #owedPledge: Reign | undefined;
  /** Of the latest group that came. */
  #lineage: string | undefined;
  /** How far the log was written when the node found that it may end alone. */
  #owedToDisk: number | undefined;

  constructor(parts: SupervisionParts) {
    const { log, storage, identity, logger, dataSecret } = parts;
    this.#parts = parts;
    this.#warnings = new Warnings(logger);
    this.#allegiance = new Allegiance(parts.dir, parts.node, identity.deployment, (text) => this.#warnings.warn(text));
    const links = new ReplicaLinks(log, identity, dataSecret, logger, {
      guestArrived: (link, greeting) =>
        greeting.type === 'relay' ? this.relay.admit(link, greeting) : this.moves.admit(link, greeting),
      followRequested: (request) => {
        this.member.followRequested(request, performance.now());
        this.#after();
      },
      acknowledged: (from, acknowledgement) => {
        this.member.mastership?.acknowledged(from, acknowledgement, performance.now());
        this.#after();
      },
      gone: (member) => {
        this.member.followerGone(member, performance.now());
        this.#after();
      },
    });
    this.replicaLinks = log.replicas = links;
    this.member = new ShardMember(identity.member, log, this.#effectsThrough(links), performance.now());
    this.relay = new Relay(this.member, {
      secret: dataSecret,
      greeting: () => ({ type: 'relay', from: identity.member.id, deployment: identity.deployment }),
      warn: (text) => this.#warnings.warn(text),
    });
    const changed = (): void => this.#after();
    this.moves = log.moves = new Moves({
      ...parts,
      member: this.member,
      secret: dataSecret,
      deployment: () => identity.deployment,
      knowsSlotsDurably: () => this.#allegiance.knowsSlotsDurably,
      reportNow: () => this.#thread.postMessage(this.#toThread(true)),
      changed,
    });
    this.#masterLinks = new MasterLinks({
      member: this.member,
      log,
      storage,
      identity,
      secret: dataSecret,
      logger,
      changed,
    });
    this.#reported = this.#report();
    const { sentinels, secret, node } = parts;
    const workerData: ThreadSetup = { sentinels, secret, node, first: this.#withPapers() };
    this.#thread = new Worker(new URL('./heartbeat-thread.js', import.meta.url), { workerData });
    let group: Group | undefined;
    this.#thread.on('message', (message: FromThread | Survey) => {
      if (message.type === 'complaint') logger.warn(message.text);
      else if (message.type === 'survey')
        this.#thread.postMessage({ ...this.#toThread(false), loads: parts.answerSurvey(message) });
      else if (message.type === 'group') {
        group = patched(group, message.patch);
        this.#adopt(message.reign, group);
      } else if (message.type === 'claim') this.#pledge(message.reign);
      else if (this.#allegiance.noteRoster(message.reign, message.roster)) this.#thread.postMessage(this.#withPapers());
    });
    this.#alarm.ringBy(0);
  }

  /** When the master was last heard, on the monotonic clock. */
  get masterHeardAt(): number {
    return this.#masterLinks.heardAt;
  }

  /** Call when the log has grown, or more of it is safe. */
  logProgressed(): void {
    this.member.mastership?.settle(performance.now());
    this.#masterLinks.acknowledge();
    this.#after();
  }

  /** Resolves once another node is master and is being followed, so that it notices at once when this one goes. */
  async handOver(): Promise<void> {
    const { member } = this;
    const wasMaster = member.mastership !== undefined;
    const isDone = (): boolean =>
      !wasMaster || member.following?.streaming || member.mastership?.hasSuccessor === false;
    const deadline = performance.now() + HANDOVER_MS;
    this.#leaving = true;
    this.#after();
    while (!isDone() && performance.now() < deadline) await sleep(1);
  }

  /** Nothing more is taken in, so that the log can be closed. */
  stop(): void {
    this.#thread.removeAllListeners('message');
    this.#masterLinks.stop();
    this.moves.giveUp('a master is stopping');
  }

  #effectsThrough(links: ReplicaLinks): MemberEffects {
    return {
      resume: (request) => links.resume(request),
      copy: (request) => links.copy(request),
      ask: (member, askedAt, forLease) => links.ask(member, askedAt, forLease),
      releaseLease: (member) => links.releaseLease(member),
      endEpoch: () => {
        links.endStreams();
        this.#parts.storage.abandonCopy();
        this.#parts.epochEnded();
      },
    };
  }

  /** The node goes on in its role until the new quorum has rebuilt its group. */
  #pledge(reign: Reign): void {
    const { identity } = this.#parts;
    this.#owedPledge = undefined;
    if (!this.#allegiance.isOutranked(reign)) return;
    try {
      // The new quorum cannot know who was in sync, so no log may pass for proof until its node is in sync again.
      identity.setDoubt(true);
      if (identity.error !== undefined) throw new Error(identity.error);
      this.#allegiance.pledge(reign);
    } catch (error) {
      this.#owedPledge = reign;
      this.#warnings.warn(`cannot pledge to the recovered quorum: ${(error as Error).message}`);
      return;
    }
    this.#parts.logger.warn(`obeying quorum ${reign.lineage} from now on, which an operator has recovered`);
    this.#thread.postMessage(this.#withPapers());
  }

  #adopt(reign: Reign, group: Group): void {
    const { deployment } = reign;
    const { identity, log } = this.#parts;
    const { member } = this;
    // Versions mean nothing from one quorum to the next, and a node that has never served listens to any.
    if (this.#allegiance.reign === null && reign.lineage !== this.#lineage) member.group = undefined;
    this.#lineage = reign.lineage;
    if (!member.isNews(group) || !this.#allegiance.accepts(reign, group)) return;
    const successor = findNode(group, member.self.id);
    if (member.isNamed && successor && !sameMember(successor, member.self)) this.#parts.superseded(successor);
    const shard = includesMember(group.nodes, member.self) ? shardOf(group, member.self.id) : undefined;
    if (shard) {
      // A sharded group is given only empty nodes, so changing the index's layout drops nothing.
      const slotted = group.spec?.kind === 'sharded';
      if (slotted !== log.keyspace.slotted && log.keyspace.keyCount > 0) return;
      identity.join(deployment, slotted);
      if (slotted !== log.keyspace.slotted) log.keyspace.clear(slotted);
      log.shard = `${deployment} ${group.name} ${shard.id}`;
    }
    const hasNewPapers = this.#allegiance.reign === null || this.#allegiance.holding(0) !== null;
    const isAlone = group.spec?.durability === 'sync' && shard?.inSync.length === 1;
    this.#allegiance.noteGroup(reign, group, isAlone || log.keyspace.settings.appendfsync === 'always');
    this.#tidyDueAt = performance.now() + QUIET_MS;
    log.seal();
    member.adopt(group, performance.now());
    this.#masterLinks.update();
    this.relay.update();
    if (member.isNamed && !shard && letGoOfShard(log, group, member.self)) this.#noteEmptied();
    if (hasNewPapers) this.#thread.postMessage(this.#withPapers());
    this.#after();
    if (member.isInSync) identity.setDoubt(false);
  }

  #noteEmptied(): void {
    this.#parts.logger.info('dropped the data of the shard that this node has left');
    // The old files would hold it until the next shard's data had outgrown them.
    this.#parts.storage.compactSoon();
  }

  #tick(): void {
    const now = performance.now();
    const downAfterMs = this.member.group?.spec?.downAfterMs ?? DEFAULT_DOWN_AFTER_MS;
    this.member.mastership?.settle(now);
    this.#masterLinks.redialIfQuiet(redialAfterMs(downAfterMs));
    if (now >= this.#tidyDueAt) {
      this.#tidyDueAt = now + QUIET_MS;
      this.#allegiance.tidy();
      if (this.#owedPledge) this.#pledge(this.#owedPledge);
    }
    if (now >= this.#reportDueAt) {
      this.#reportDueAt = now + heartbeatMs(downAfterMs);
      this.#thread.postMessage(this.#toThread(false));
    }
    this.#after();
  }

  /** Follows every event. */
  #after(): void {
    if (this.#hasUrgentNews()) this.#thread.postMessage(this.#toThread(true));
    this.#alarm.ringBy(Math.min(this.#reportDueAt, this.member.mastership?.nextDeadline ?? this.#reportDueAt));
    this.#parts.changed();
  }

  #hasUrgentNews(): boolean {
    const { groupVersion, shardVersion, replaces, wantsInSync, handover } = this.member.wishes;
    const reported = this.#reported;
    const sameWish =
      wantsInSync === reported.wantsInSync || JSON.stringify(wantsInSync) === JSON.stringify(reported.wantsInSync);
    const sameError = (this.#parts.storage.error ?? null) === reported.logError;
    const sameName = (groupVersion === 0) === (reported.groupVersion === 0) && replaces === reported.replaces;
    const sameView = sameName && shardVersion === reported.shardVersion;
    const sameState = this.#isOnDisk() === reported.onDisk && this.#leaving === reported.leaving;
    return !sameState || !sameWish || !sameError || !sameView || handover !== reported.handover;
  }

  /** Asking starts the sync. */
  #isOnDisk(): boolean {
    const { storage } = this.#parts;
    this.#owedToDisk = this.member.mayEndAlone
      ? (this.#owedToDisk ?? Math.max(0, storage.safeOffset(false)))
      : undefined;
    return this.#owedToDisk !== undefined && storage.safeOffset(true) >= this.#owedToDisk;
  }

  #report(): NodeReport {
    const { log, storage, identity } = this.#parts;
    const position = storage.isCopying ? null : log.position;
    const inSync = this.member.shard?.inSync.find(({ id }) => id === identity.member.id);
    return {
      ...this.member.wishes,
      ...this.#allegiance.seen,
      position,
      keys: log.keyspace.keyCount,
      usedBytes: log.keyspace.usedBytes,
      roomBytes: roomOf(log.keyspace),
      moves: this.moves.reports,
      whole: position !== null && !identity.isInDoubt && inSync !== undefined && identity.hasRunAs(inSync),
      onDisk: this.#isOnDisk(),
      following: position !== null && this.member.following?.streaming === true,
      leaving: this.#leaving,
      logError: storage.error ?? null,
    };
  }

  #toThread(urgent: boolean): ToThread {
    this.#reported = this.#report();
    return { report: this.#reported, urgent };
  }

  #withPapers(): Required<ToThread> {
    const { reign, roster } = this.#allegiance;
    const holding = this.#allegiance.holding(this.#parts.log.position?.epoch ?? 0);
    return { ...this.#toThread(true), papers: { reign, roster, holding } };
  }
}

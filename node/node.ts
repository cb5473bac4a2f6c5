// A storage node: wires the engine, the log, the disk, clients and, under sentinels, replication.
import type { Server } from 'node:net';
import { formatAddress } from '../protocol/address.ts';
import type { Settings } from '../protocol/options.ts';
import type { NodeRecord } from '../protocol/topology.ts';
import { Alarm } from '../runtime/alarm.ts';
import type { Credentials } from '../runtime/credentials.ts';
import { Link } from '../runtime/link.ts';
import type { Logger } from '../runtime/logger.ts';
import type { Wire, WireListener } from '../runtime/wire.ts';
import type { NodeFacts } from './commands/call.ts';
import { ExpirySweep } from './engine/expiry.ts';
import { Keyspace } from './engine/keyspace.ts';
import { Backlog } from './log/backlog.ts';
import { Log } from './log/log.ts';
import { answerSurvey } from './monitoring/slot-survey.ts';
import type { Identity } from './persistence/identity.ts';
import { Storage } from './persistence/storage.ts';
import { Supervision } from './replication/supervision.ts';
import { isShort, type Standing, standingOf } from './server/admission.ts';
import { Frontend } from './server/frontend.ts';

const EXPIRY_INTERVAL_MS = 100;

export class Node implements NodeFacts {
  readonly settings: Settings<'node'>;
  readonly record: NodeRecord;
  readonly keyspace: Keyspace;
  readonly log: Log;
  readonly storage: Storage;
  readonly frontend: Frontend;
  readonly supervision: Supervision | undefined;
  readonly logger: Logger;
  handsOver = true;
  readonly #identity: Identity;
  readonly #expiry: ExpirySweep;
  readonly #waitAlarm = new Alarm(() => this.#refresh());
  #lacksCopies = false;
  /** Discovery named this node as master when its standing last changed. */
  #wasAnnounced = false;
  #sweeping = false;
  #stopping = false;

  constructor(settings: Settings<'node'>, credentials: Credentials, identity: Identity, logger: Logger) {
    const { sentinels } = settings;
    const remote = settings.remote || settings.replicaPriority === 0;
    const host = settings.announceHost ?? settings.bind;
    this.settings = settings;
    this.#identity = identity;
    this.logger = logger;
    this.record = {
      ...identity.member,
      group: settings.group ?? '',
      host,
      machine: settings.machine ?? host,
      port: settings.announcePort ?? settings.port,
      zone: settings.zone ?? null,
      priority: remote ? 0 : settings.replicaPriority,
      remote,
    };
    const keyspace = new Keyspace(identity.slotted, settings);
    keyspace.journal.enabled = settings.appendonly || sentinels !== undefined;
    this.keyspace = keyspace;
    this.#expiry = new ExpirySweep(keyspace);
    this.log = new Log(keyspace, sentinels && new Backlog(settings.replBacklogSize));
    this.storage = new Storage(settings, this.log, identity, logger, {
      progressed: () => this.#logProgressed(),
      syncFailed: (error) => this.#stopAfterFailedSync(error),
    });
    if (identity.deployment === null) this.log.disown(identity.member.incarnation);
    const { password, secret } = credentials;
    const standing = sentinels ? 'unsure' : 'serving';
    const flush = (): void => this.#flush();
    this.frontend = new Frontend({ password, standing, node: this, flush });
    this.supervision =
      sentinels &&
      new Supervision({
        dir: settings.dir,
        node: this.record,
        sentinels,
        secret,
        // A link can copy all the data, so it is never more open than the clients' way in.
        dataSecret: secret ?? password,
        log: this.log,
        storage: this.storage,
        identity,
        logger,
        epochEnded: () => this.frontend.endEpoch(this.log.position),
        superseded: (by) => {
          logger.fatal(`stopping, because the node at ${formatAddress(by)} runs on a copy of this directory`);
          process.exit(1);
        },
        changed: () => this.#refresh(),
        logged: flush,
        offerLibrary: (source) => this.frontend.scripts.offerLibrary(source),
        answerSurvey: (survey) => answerSurvey(this, survey),
        isFull: () => this.frontend.eviction.isFull,
        shownChanged: () => this.frontend.watches.breakHidden(),
      });
    this.#refresh();
    setInterval(() => this.#sweeping || this.#sweep(), EXPIRY_INTERVAL_MS);
  }

  get isMaster(): boolean {
    return this.supervision === undefined || this.supervision.member.mastership !== undefined;
  }

  settingsChanged(): void {
    this.frontend.settingsChanged();
    process.nextTick(() => this.#refresh());
  }

  acceptLink(wire: Wire): WireListener {
    if (this.supervision) return this.supervision.replicaLinks.accept(wire, this.settings);
    const link = new Link(wire, undefined, { message: () => {}, closed: () => {} });
    link.refuse('this node is standalone');
    return link;
  }

  async stop(server: Server): Promise<void> {
    if (this.handsOver) await this.supervision?.handOver();
    this.#stopping = true;
    server.close();
    this.#flush();
    this.frontend.dismissAll();
    this.supervision?.stop();
    await this.storage.close();
  }

  #flush(): void {
    this.log.seal();
    this.#logProgressed();
  }

  #logProgressed(): void {
    if (this.supervision) this.supervision.logProgressed();
    else this.#refresh();
  }

  /** Passes the state of replication and of the disk on to the clients. */
  #refresh(): void {
    const { frontend, storage } = this;
    const { admission, gate } = frontend;
    const { member, moves } = this.supervision ?? {};
    if (storage.error !== undefined) moves?.giveUp('a master cannot write its log');
    if (frontend.pause.isActive) moves?.stopImports('the target is under CLIENT PAUSE');
    moves?.update();
    const hasData = !storage.isCopying && this.log.history.length > 0;
    const standing = member ? standingOf(member, hasData) : 'serving';
    const lacksCopies = member !== undefined && isShort(member);
    // Writes that were waiting for another copy would otherwise be acknowledged without it.
    if (lacksCopies && !this.#lacksCopies) gate.abandonAll();
    this.#lacksCopies = lacksCopies;
    if (standing !== admission.standing) this.#enter(standing, admission.standing);
    if (storage.refusal !== admission.logError) this.#noteLogError(storage.error);
    if (admission.update(standing, member?.group, member?.shard, moves?.heldSlots, performance.now())) {
      frontend.resumeWaiting();
      frontend.keyWaits.sendOnMoved();
      frontend.pubsub.topologyChanged();
    }
    if (admission.isWaiting) this.#waitAlarm.ringBy(admission.waitUntil);
    const mayWrite = !this.#stopping && storage.error === undefined && !frontend.pause.isActive;
    this.keyspace.deletesExpired = (standing === 'serving' || standing === 'short') && mayWrite;

    const waitsForReplicas = member?.group?.spec?.durability === 'sync';
    gate.lessee = waitsForReplicas ? member.mastership : undefined;
    if (!this.isMaster) {
      frontend.advance(Number.POSITIVE_INFINITY);
      return;
    }
    const stored = storage.safeOffset(member?.mastership?.needsDisk === true);
    frontend.advance(Math.min(stored, gate.lessee?.confirmedOffset ?? stored));
    moves?.advance(Math.min(stored, member?.mastership?.confirmedOffset ?? stored));
  }

  #enter(standing: Standing, before: Standing): void {
    const { frontend } = this;
    // Nothing that a stranded master holds can be confirmed, and its clients should look for a successor.
    if (standing === 'stranded') frontend.abandonUnconfirmed();
    const isReplica = (state: Standing): boolean => ['following', 'standing-by', 'loading'].includes(state);
    // Without MOVED, closing is the only way to send clients that took this node for the master to the new one.
    const demoted = isReplica(standing) && !isReplica(before) && before !== 'spare';
    const released = standing === 'spare' && before !== 'unsure';
    if ((demoted || released) && !this.keyspace.slotted) frontend.noteDemotion(this.#wasAnnounced);
    const { group, shard } = this.supervision?.member ?? {};
    this.#wasAnnounced = shard?.lastMaster === this.record.id;
    const level = standing === 'stranded' ? 'warn' : 'info';
    this.logger[level]({ group: group?.name, shard: shard?.id, epoch: shard?.epoch }, STANDING_NEWS[standing]);
  }

  #noteLogError(error: string | undefined): void {
    this.frontend.admission.logError = this.storage.refusal;
    // Writers that were waiting for the log to drain must be refused instead.
    this.frontend.resumeWaiting();
    if (error === undefined) this.logger.info('the log can be written again');
    else this.logger.error(`the log cannot be written, so writes are refused: ${error}`);
  }

  #sweep(): void {
    const startedAt = performance.now();
    this.#sweeping = this.keyspace.deletesExpired && this.#expiry.runSlice();
    this.frontend.meter.latency.note('expire-cycle', performance.now() - startedAt);
    if (this.log.endOffset > this.log.sealedOffset) this.frontend.logGrew();
    if (this.#sweeping) setImmediate(() => this.#sweep());
  }

  #stopAfterFailedSync(error: Error): never {
    this.logger.fatal(`stopping, because the disk of ${formatAddress(this.record)} failed: ${error.message}`);
    try {
      this.#identity.setDoubt(true);
    } finally {
      process.exit(1);
    }
  }
}

const STANDING_NEWS: Record<Standing, string> = {
  serving: 'serving as master',
  short: 'master, with too few replicas in sync to take writes',
  paused: 'holding commands for a change of master',
  following: 'serving as replica',
  'standing-by': 'standing by for a new master',
  loading: 'replica, waiting for its data',
  spare: 'spare, waiting for a shard',
  unsure: 'waiting to be told its role',
  stranded: 'cut off from a replica and from the sentinels, so refusing commands',
};

// The shell around the supervisor: joins it to the quorum, the nodes' links and the clock, and tells others of changes.
import { EventEmitter } from 'node:events';
import { formatAddress } from '../protocol/address.ts';
import type { Reign } from '../protocol/link.ts';
import type { GroupView, SentinelView, TopologyView } from '../protocol/rest.ts';
import { findGroup } from '../protocol/topology.ts';
import { Alarm } from '../runtime/alarm.ts';
import { newIdentifier } from '../runtime/identifier.ts';
import type { Logger } from '../runtime/logger.ts';
import { Warnings } from '../runtime/warnings.ts';
import type { Opinion } from './health/tally.ts';
import { NodeLinks } from './links/node-links.ts';
import { Quorum, type QuorumOptions } from './quorum/quorum.ts';
import { isVoter, membersOf } from './raft/configuration.ts';
import {
  applyRecoveryStep,
  type Custody,
  isFresh,
  planClaim,
  type RecoveryStep,
  type ReplicatedState,
  reignOf,
} from './recovery/custody.ts';
import { type Rebuilding, rebuildingsOf, rebuilt } from './recovery/rebuilding.ts';
import { RollbackWatch } from './recovery/rollback.ts';
import { type DeclaredGroup, isDeclared } from './requests.ts';
import { PROPOSE_AGAIN_MS, Supervisor } from './supervisor.ts';
import type { Change } from './topology/changes.ts';
import { groupView } from './views.ts';

const ORPHANS =
  'Nodes of another deployment call with this group. If its sentinels were lost, POST /v1/recovery/rebuild; otherwise stop those nodes.';

/** An entry of the Raft log. */
export interface Proposal {
  readonly change?: Change;
  readonly recovery?: RecoveryStep;
  /** Set where a request waits for the outcome. */
  readonly id?: string;
}

export interface SentinelEvents {
  /** A proposal with an id was committed. */
  decided: [id: string, tookEffect: boolean];
  /** The topology, a verdict or the quorum may have changed. */
  stepped: [];
  /** The record or the verdicts of these groups may have changed. */
  stirred: [names: string[]];
  /** The sentinel has left its quorum for good, and the process should end. */
  ended: [reason: string];
}

export class Sentinel {
  readonly runId = newIdentifier();
  readonly events = new EventEmitter<SentinelEvents>().setMaxListeners(0);
  readonly supervisor = new Supervisor(this.runId, performance.now());
  readonly quorum: Quorum<Proposal, Opinion>;
  readonly nodeLinks: NodeLinks;
  readonly #logger: Logger;
  readonly #alarm = new Alarm(() => this.#step());
  #custody: Custody | null = null;
  #rebuildDueAt = 0;
  #rollbackWatch: RollbackWatch | undefined;
  #stepQueued = false;

  constructor(options: QuorumOptions) {
    const { supervisor } = this;
    const warnings = new Warnings(options.logger);
    this.#logger = options.logger;
    this.quorum = new Quorum(options, {
      applied: (proposals) => this.#apply(proposals),
      snapshot: () => JSON.stringify(this.state),
      restored: (text) => {
        this.#take(JSON.parse(text));
        this.nodeLinks.publish();
        this.#stepSoon();
      },
      caughtUp: () => this.#stepSoon(),
      ended: (reason) => this.#end(reason),
      changed: () => {
        this.nodeLinks.publish();
        supervisor.repeatOpinion();
        this.#stepSoon();
      },
      gossiped: (from, opinion) => {
        supervisor.tally.hear(from, opinion, performance.now());
        this.#stepSoon();
      },
    });
    this.nodeLinks = new NodeLinks({
      supervisor,
      secret: options.secret,
      id: this.quorum.id,
      reign: () => this.reign,
      isLeading: () => this.quorum.isLeading,
      state: () => this.state,
      roster: () => ({ version: this.quorum.membership.index, sentinels: membersOf(this.quorum.membership) }),
      superseded: (node) =>
        this.#end(
          `the node at ${formatAddress(node)} obeys a quorum that has taken over from this one; to join that, start this sentinel with an empty directory`,
        ),
      warn: (text) => warnings.warn(text),
      changed: () => this.#stepSoon(),
    });
    this.#stepSoon();
  }

  get state(): ReplicatedState {
    return { topology: this.supervisor.topology, custody: this.#custody };
  }

  /** Undefined until the sentinel has founded or joined a quorum. */
  get reign(): Reign | undefined {
    const { lineage } = this.quorum;
    return lineage === undefined ? undefined : reignOf(lineage, this.#custody);
  }

  rebuildings(): Rebuilding[] {
    return this.#custody ? rebuildingsOf(this.state, this.nodeLinks.witnesses()) : [];
  }

  isRebuilding(name: string): boolean {
    return this.rebuildings().some(({ basis }) => basis.name === name);
  }

  sentinelViews(): SentinelView[] {
    const { quorum } = this;
    return [...quorum.members, ...quorum.membership.learners].map(({ id, host, port }) => {
      const connectedRole = isVoter(quorum.membership, id) ? 'follower' : 'learner';
      return {
        id,
        host,
        port,
        role: id === quorum.leader ? 'leader' : quorum.isConnected(id) ? connectedRole : 'unreachable',
      };
    });
  }

  groupView(group: DeclaredGroup): GroupView {
    const view = groupView(group, this.supervisor);
    if (this.#mayBeOrphaned(group.name)) return { ...view, waitingFor: [ORPHANS] };
    if (!this.isRebuilding(group.name)) return view;
    const waitingFor = ['The group is being rebuilt from its nodes; GET /v1/recovery says which it waits for.'];
    return { ...view, status: view.status === 'healthy' ? 'degraded' : view.status, waitingFor };
  }

  topologyView(stale = this.quorum.leader === undefined): TopologyView {
    const { supervisor, quorum } = this;
    const { version, groups } = supervisor.topology;
    return {
      version,
      servedBy: quorum.id,
      stale,
      groups: groups.filter(isDeclared).map((group) => this.groupView(group)),
      sentinels: this.sentinelViews(),
    };
  }

  #apply(proposals: readonly Proposal[]): void {
    const outcomes = proposals.map((proposal) => this.#applyOne(proposal));
    // Nodes first: everything else can wait a moment, and a failover cannot.
    this.nodeLinks.publish();
    // Without a leader this is the replay of the stored log, which is old news.
    const isLive = this.quorum.leader !== undefined;
    for (const [index, { id, change, recovery }] of proposals.entries()) {
      if (recovery?.type === 'rebuilt' && outcomes[index] && isLive)
        this.#logger.info(`${recovery.group.name}: rebuilt from what its nodes hold`);
      if (change && outcomes[index] && isLive)
        this.#logger[this.quorum.isLeading ? 'info' : 'debug'](`${change.group}: ${change.why}`);
      if (id !== undefined) this.events.emit('decided', id, outcomes[index]);
    }
    this.#stepSoon();
  }

  #applyOne({ change, recovery }: Proposal): boolean {
    const before = change && findGroup(this.supervisor.topology, change.group);
    if (before) this.nodeLinks.remember(before);
    if (change) return !this.#custody?.pending.includes(change.group) && this.supervisor.apply(change);
    const next = recovery && applyRecoveryStep(this.state, recovery);
    if (next) this.#take(next);
    return next !== undefined;
  }

  #take({ topology, custody }: ReplicatedState): void {
    this.supervisor.topology = topology;
    this.#custody = custody;
  }

  #end(reason: string): void {
    this.quorum.stop().catch(() => undefined);
    this.events.emit('ended', reason);
    this.#stepSoon();
  }

  /** Forming the group from spares would put an empty master beside the real one, and rule out a rebuild. */
  #mayBeOrphaned(name: string): boolean {
    return this.nodeLinks.hasStrangersIn(name) && isFresh(this.state.topology);
  }

  /** Starts a rebuild once that is certain. Until it has, decisions would rest on an old topology. */
  #mayBeRolledBack(isLeading: boolean): boolean {
    const { quorum, state, reign } = this;
    this.#rollbackWatch = isLeading
      ? (this.#rollbackWatch ?? new RollbackWatch(quorum.wasElectedByCopies, state))
      : undefined;
    const suspicion =
      this.#rollbackWatch?.judge(state, this.supervisor.sightingsAhead(), () => quorum.read()) ?? 'none';
    if (suspicion === 'confirmed' && reign && performance.now() >= this.#rebuildDueAt) {
      this.#logger.warn('the sentinels may be behind their nodes, as after a restore, so every group is rebuilt');
      quorum.propose({ recovery: planClaim(state.custody, reign.deployment, 0, Date.now()) });
      this.#rebuildDueAt = performance.now() + PROPOSE_AGAIN_MS;
    }
    return suspicion !== 'none';
  }

  #proposeRebuilds(rebuildings: readonly Rebuilding[], now: number): void {
    if (!this.#custody || now < this.#rebuildDueAt) return;
    for (const group of rebuildings.flatMap((rebuilding) => rebuilt(rebuilding, []) ?? [])) {
      this.quorum.propose({ recovery: { type: 'rebuilt', generation: this.#custody.generation, group } });
      this.#rebuildDueAt = now + PROPOSE_AGAIN_MS;
    }
  }

  /** Events of one turn share a step, and so a commit. */
  #stepSoon(): void {
    if (this.#stepQueued) return;
    this.#stepQueued = true;
    setImmediate(() => {
      this.#stepQueued = false;
      this.#step();
    });
  }

  #step(): void {
    const { supervisor, quorum } = this;
    const state = { isLeading: quorum.isLeading, voterCount: quorum.members.length };
    const { opinion, proposals, stirred } = supervisor.step(state, performance.now());
    if (opinion) quorum.gossip(opinion);
    const rebuildings = state.isLeading ? this.rebuildings() : [];
    for (const change of this.#mayBeRolledBack(state.isLeading) ? [] : proposals) {
      const isHeld = change.type === 'place' && this.#mayBeOrphaned(change.group);
      if (!isHeld && !rebuildings.some(({ basis }) => basis.name === change.group)) quorum.propose({ change });
    }
    this.#proposeRebuilds(rebuildings, performance.now());
    this.#alarm.ringBy(supervisor.nextDeadline);
    this.events.emit('stirred', stirred);
    this.events.emit('stepped');
  }
}

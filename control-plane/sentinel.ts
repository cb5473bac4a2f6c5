// The shell around the supervisor: joins it to the quorum, the nodes' links and the clock, and tells others of changes.
import { EventEmitter } from 'node:events';
import type { SentinelView, TopologyView } from '../protocol/rest.ts';
import { Alarm } from '../runtime/alarm.ts';
import { newIdentifier } from '../runtime/identifier.ts';
import type { Logger } from '../runtime/logger.ts';
import { Warnings } from '../runtime/warnings.ts';
import type { Opinion } from './health/tally.ts';
import { NodeLinks } from './links/node-links.ts';
import { Quorum, type QuorumOptions } from './quorum/quorum.ts';
import { isDeclared } from './requests.ts';
import { Supervisor } from './supervisor.ts';
import type { Change } from './topology/changes.ts';
import { groupView } from './views.ts';

/** An entry of the Raft log. With no change it is a barrier: who sees it applied has seen all that came before. */
export interface Proposal {
  readonly change?: Change;
  /** Set where a request waits for the outcome. */
  readonly id?: string;
}

export interface SentinelEvents {
  /** A proposal with an id was committed. */
  decided: [id: string, tookEffect: boolean];
  /** The topology, a verdict or the quorum may have changed. */
  stepped: [];
}

export class Sentinel {
  readonly runId = newIdentifier();
  readonly events = new EventEmitter<SentinelEvents>().setMaxListeners(0);
  readonly supervisor = new Supervisor(this.runId, performance.now());
  readonly quorum: Quorum<Proposal, Opinion>;
  readonly nodeLinks: NodeLinks;
  readonly #logger: Logger;
  readonly #alarm = new Alarm(() => this.#step());
  #stepQueued = false;

  constructor(options: QuorumOptions) {
    const { supervisor } = this;
    const warnings = new Warnings(options.logger);
    this.#logger = options.logger;
    this.quorum = new Quorum(options, {
      applied: (proposals) => this.#apply(proposals),
      changed: () => {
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
      deployment: () => this.quorum.deployment,
      warn: (text) => warnings.warn(text),
      changed: () => this.#stepSoon(),
    });
    this.#stepSoon();
  }

  sentinelViews(): SentinelView[] {
    const { quorum } = this;
    return quorum.members.map(({ id, host, port }) => {
      const role = id === quorum.leader ? 'leader' : quorum.isConnected(id) ? 'follower' : 'unreachable';
      return { id, host, port, role };
    });
  }

  topologyView(): TopologyView {
    const { supervisor, quorum } = this;
    const { version, groups } = supervisor.topology;
    return {
      version,
      servedBy: quorum.id,
      stale: quorum.leader === undefined,
      groups: groups.filter(isDeclared).map((group) => groupView(group, supervisor)),
      sentinels: this.sentinelViews(),
    };
  }

  #apply(proposals: readonly Proposal[]): void {
    const { supervisor } = this;
    const outcomes = proposals.map(({ change }) => change === undefined || supervisor.apply(change));
    // Nodes first: everything else can wait a moment, and a failover cannot.
    this.nodeLinks.publish();
    // Without a leader this is the replay of the stored log, which is old news.
    const isLive = this.quorum.leader !== undefined;
    for (const [index, { id, change }] of proposals.entries()) {
      if (change && outcomes[index] && isLive)
        this.#logger[this.quorum.isLeading ? 'info' : 'debug'](`${change.group}: ${change.why}`);
      if (id !== undefined) this.events.emit('decided', id, outcomes[index]);
    }
    this.#stepSoon();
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
    const { opinion, proposals } = supervisor.step(state, performance.now());
    if (opinion) quorum.gossip(opinion);
    for (const change of proposals) quorum.propose({ change });
    this.#alarm.ringBy(supervisor.nextDeadline);
    this.events.emit('stepped');
  }
}

// All of a sentinel's judgement: it watches nodes, tallies opinions and, while it leads, plans changes. Pure: events
// and the time go in, and what to gossip and propose comes out of `step`.
import { formatAddress } from '../protocol/address.ts';
import type { NodeReport } from '../protocol/link.ts';
import { findGroup, findNode, type Member, type Topology } from '../protocol/topology.ts';
import { ShardPlanner } from './failover/shard-planner.ts';
import type { Evidence, Health } from './health/evidence.ts';
import { decisiveParts, Observer, type Sighting } from './health/observer.ts';
import { OPINION_INTERVAL_MS, type Opinion, Tally } from './health/tally.ts';
import { reconcile } from './placement/reconciler.ts';
import { Mover } from './slots/mover.ts';
import { applyChange, type Change, EMPTY_TOPOLOGY } from './topology/changes.ts';

/** A proposal can be lost with a leader. Repeating one is harmless, since each is a compare-and-set. */
export const PROPOSE_AGAIN_MS = 250;
/** Keeps an opinion within one gossip message. */
const MAX_RELAYED = 128;
const NOBODY: ReadonlySet<string> = new Set();

export interface QuorumState {
  readonly isLeading: boolean;
  readonly voterCount: number;
}

export interface Decisions {
  readonly opinion: Opinion | undefined;
  readonly proposals: Change[];
}

/** Two proposals with the same key compete for the same compare-and-set. */
function keyOf(change: Change): string {
  if (change.type === 'shard') return `${change.group} shard ${change.shard.id} ${change.shard.version}`;
  if ('move' in change) return `${change.group} ${change.type} ${change.move}`;
  return change.type === 'register' ? `${change.node.id} ${change.replaces}` : `${change.group} ${change.groupVersion}`;
}

export class Supervisor implements Evidence {
  topology: Topology = EMPTY_TOPOLOGY;
  nextDeadline: number;
  readonly observer: Observer;
  readonly tally = new Tally();
  readonly #run: string;
  #verdicts = new Map<string, Health>();
  #downSince = new Map<string, number>();
  #steppedAt = 0;
  readonly #mover = new Mover();
  #planners = new Map<string, ShardPlanner>();
  #proposedAt = new Map<string, number>();
  /** By incarnation. One broken link to the leader must not hold up an election. */
  #relayed = new Map<string, Sighting>();
  #sequence = 0;
  #opinionGist = '';
  #opinionDueAt: number;

  constructor(run: string, now: number) {
    this.#run = run;
    this.observer = new Observer(now);
    this.nextDeadline = this.#opinionDueAt = now;
  }

  healthOf({ incarnation }: Member): Health {
    return this.#verdicts.get(incarnation) ?? 'up';
  }

  downForMs({ incarnation }: Member): number {
    return this.#steppedAt - (this.#downSince.get(incarnation) ?? this.#steppedAt);
  }

  /** Why the group's last move was given up, while the next is put off for it. */
  setbackOf(group: string): string | undefined {
    return this.#mover.setbackOf(group);
  }

  reportOf(member: Member): NodeReport | undefined {
    return this.#relayed.get(member.incarnation)?.report ?? this.observer.reportOf(member);
  }

  /** The latest word from every node, its own or relayed. */
  sightings(): Sighting[] {
    return [...this.observer.sightings(), ...this.#relayed.values()];
  }

  /** Returns whether the committed change took effect. */
  apply(change: Change): boolean {
    const next = applyChange(this.topology, change);
    this.topology = next ?? this.topology;
    return next !== undefined;
  }

  /** Gossip is not stored, so a sentinel that has just connected has missed the last opinion. */
  repeatOpinion(): void {
    this.#opinionDueAt = Number.NEGATIVE_INFINITY;
  }

  /** Call after any event, and at `nextDeadline`. */
  step({ isLeading, voterCount }: QuorumState, now: number): Decisions {
    const { observer } = this;
    observer.look(this.topology, now);
    const others = this.tally.current(now);
    const opinion = this.#opine(isLeading, others, now);
    this.#takeRelayed(isLeading ? others : []);
    this.#verdicts = this.tally.verdicts(observer.suspects, voterCount, now);
    this.#downSince = new Map([...this.#verdicts.keys()].map((key) => [key, this.#downSince.get(key) ?? now]));
    this.#steppedAt = now;
    this.nextDeadline = observer.nextDeadline;
    if (!isLeading) this.#planners.clear();
    const moves = this.topology.groups.flatMap((group) => this.#mover.plan(group, this, now));
    const wanted = isLeading
      ? [...this.#planShards(now), ...this.#planRegistrations(now), ...this.#planPlacement(), ...moves]
      : [];
    return { opinion, proposals: this.#withoutRepeats(wanted, now) };
  }

  /** Undefined if it would say nothing new. */
  #opine(isLeading: boolean, others: Opinion[], now: number): Opinion | undefined {
    const { observer } = this;
    const { suspects } = observer;
    const unheard = isLeading ? observer.unheard.slice(0, 16 * MAX_RELAYED) : [];
    const wanted = new Set(others.flatMap((other) => other.unheard));
    const relayed = isLeading ? [] : observer.newcomersAnd(wanted, now).slice(0, MAX_RELAYED);
    const gist = JSON.stringify([
      suspects,
      unheard,
      relayed.map(({ node, report }) => node.incarnation + decisiveParts(report)),
    ]);
    if (gist === this.#opinionGist && now < this.#opinionDueAt) return undefined;
    this.#opinionGist = gist;
    this.#opinionDueAt = now + OPINION_INTERVAL_MS;
    return { run: this.#run, sequence: ++this.#sequence, suspects, unheard, relayed };
  }

  #takeRelayed(others: Opinion[]): void {
    const { observer } = this;
    const sightings = others
      .flatMap(({ relayed }) => relayed)
      .filter(({ node }) => !observer.reportOf(node) || observer.suspects[node.incarnation] === 'silent')
      .sort((left, right) => left.report.groupVersion - right.report.groupVersion);
    this.#relayed = new Map(sightings.map((sighting) => [sighting.node.incarnation, sighting]));
  }

  #planShards(now: number): Change[] {
    const changes: Change[] = [];
    const planners = new Map<string, ShardPlanner>();
    for (const group of this.topology.groups) {
      for (const shard of group.shards) {
        const key = `${group.name} ${shard.id}`;
        const known = this.#planners.get(key);
        const planner = known?.version === shard.version ? known : new ShardPlanner(shard, now);
        planners.set(key, planner);
        const step = planner.plan(group, shard, this, now);
        if (step)
          changes.push({ type: 'shard', group: group.name, shard: step.shard, why: `shard ${shard.id}: ${step.why}` });
        this.nextDeadline = Math.min(this.nextDeadline, planner.nextDeadline);
      }
    }
    this.#planners = planners;
    return changes;
  }

  #planRegistrations(now: number): Change[] {
    return [...this.observer.newcomersAnd(NOBODY, now), ...this.#relayed.values()].flatMap(
      ({ node, report }): Change[] => {
        const group = findGroup(this.topology, node.group);
        const replaces = (group && findNode(group, node.id)?.incarnation) ?? null;
        const why = `${formatAddress(node)} has ${replaces === null ? 'joined' : 'restarted'}`;
        const isDue = report.groupVersion === 0 && report.replaces === replaces;
        return isDue ? [{ type: 'register', group: node.group, replaces, node, why }] : [];
      },
    );
  }

  #planPlacement(): Change[] {
    return this.topology.groups.flatMap((group) => reconcile(group, this) ?? []);
  }

  #withoutRepeats(wanted: Change[], now: number): Change[] {
    const before = this.#proposedAt;
    this.#proposedAt = new Map();
    return wanted.filter((change) => {
      const last = before.get(keyOf(change)) ?? Number.NEGATIVE_INFINITY;
      const isDue = now - last >= PROPOSE_AGAIN_MS;
      this.#proposedAt.set(keyOf(change), isDue ? now : last);
      return isDue;
    });
  }
}

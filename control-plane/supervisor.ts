// All of a sentinel's judgement: it watches nodes, tallies opinions and, while it leads, plans changes. Pure: events
// and the time go in, and what to gossip and propose comes out of `step`.
import { formatAddress } from '../protocol/address.ts';
import type { NodeReport } from '../protocol/link.ts';
import { findGroup, findNode, type Member, type Topology } from '../protocol/topology.ts';
import { ShardPlanner } from './failover/shard-planner.ts';
import type { Evidence, Health } from './health/evidence.ts';
import { Observer } from './health/observer.ts';
import { OPINION_INTERVAL_MS, type Opinion, Tally } from './health/tally.ts';
import { reconcile } from './placement/reconciler.ts';
import { applyChange, type Change, EMPTY_TOPOLOGY } from './topology/changes.ts';

/** A proposal can be lost with a leader. Repeating one is harmless, since each is a compare-and-set. */
const PROPOSE_AGAIN_MS = 250;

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
  return change.type === 'register' ? `${change.node.id} ${change.replaces}` : `${change.group} ${change.groupVersion}`;
}

export class Supervisor implements Evidence {
  topology: Topology = EMPTY_TOPOLOGY;
  nextDeadline: number;
  readonly observer: Observer;
  readonly tally = new Tally();
  readonly #run: string;
  #verdicts = new Map<string, Health>();
  #planners = new Map<string, ShardPlanner>();
  #proposedAt = new Map<string, number>();
  #sequence = 0;
  #opinionDueAt: number;

  constructor(run: string, now: number) {
    this.#run = run;
    this.observer = new Observer(now);
    this.nextDeadline = this.#opinionDueAt = now;
  }

  healthOf({ incarnation }: Member): Health {
    return this.#verdicts.get(incarnation) ?? 'up';
  }

  reportOf(member: Member): NodeReport | undefined {
    return this.observer.reportOf(member);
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
    let opinion: Opinion | undefined;
    if (observer.look(this.topology, now) || now >= this.#opinionDueAt) {
      opinion = { run: this.#run, sequence: ++this.#sequence, suspects: observer.suspects };
      this.#opinionDueAt = now + OPINION_INTERVAL_MS;
    }
    this.#verdicts = this.tally.verdicts(observer.suspects, voterCount, now);
    this.nextDeadline = observer.nextDeadline;
    if (!isLeading) this.#planners.clear();
    const wanted = isLeading
      ? [...this.#planShards(now), ...this.#planRegistrations(now), ...this.#planPlacement()]
      : [];
    return { opinion, proposals: this.#withoutRepeats(wanted, now) };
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
    return this.observer.newcomers(now).flatMap((node): Change[] => {
      const group = findGroup(this.topology, node.group);
      const replaces = (group && findNode(group, node.id)?.incarnation) ?? null;
      const why = `${formatAddress(node)} has ${replaces === null ? 'joined' : 'restarted'}`;
      return replaces === node.incarnation ? [] : [{ type: 'register', group: node.group, replaces, node, why }];
    });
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

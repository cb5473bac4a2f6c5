// All of a sentinel's judgement: it watches nodes, tallies opinions and, while it leads, plans changes. Pure: events
// and the time go in, and what to gossip and propose comes out of `step`.
import { formatAddress } from '../protocol/address.ts';
import type { NodeReport } from '../protocol/link.ts';
import type { SurveyAnswer } from '../protocol/slot-loads.ts';
import {
  findGroup,
  findNode,
  GROUPS,
  type Group,
  type Member,
  type NodeRecord,
  SHARDS,
  type Shard,
  type Topology,
} from '../protocol/topology.ts';
import { Agenda, type Item } from './agenda.ts';
import { ShardPlanner } from './failover/shard-planner.ts';
import type { Evidence, Health } from './health/evidence.ts';
import { Findings } from './health/findings.ts';
import { Observer, type Sighting } from './health/observer.ts';
import { Spokesman } from './health/spokesman.ts';
import { type Opinion, Tally } from './health/tally.ts';
import { reconcile } from './placement/reconciler.ts';
import { isAhead } from './recovery/rollback.ts';
import { Balancer } from './slots/balancer.ts';
import { Mover } from './slots/mover.ts';
import { Surveys } from './slots/surveys.ts';
import { applyChange, type Change, EMPTY_TOPOLOGY } from './topology/changes.ts';

/** A proposal can be lost with a leader. Repeating one is harmless, since each is a compare-and-set. */
export const PROPOSE_AGAIN_MS = 250;
/** Placement reads the whole group, so a big one pauses between two plans, however much happens to it. */
const NODES_PER_PAUSE_MS = 16;

/** What is kept of one version of a shard. */
interface ShardFile {
  readonly version: number;
  readonly seenAt: number;
  /** Only while leading. */
  planner: ShardPlanner | undefined;
}

interface GroupFile {
  readonly shards: Map<number, ShardFile>;
  placeAt: number;
}

export interface QuorumState {
  readonly isLeading: boolean;
  readonly voterCount: number;
}

export interface Decisions {
  readonly opinion: Opinion | undefined;
  readonly proposals: Change[];
  /** The names of the groups whose record or verdicts may have changed. */
  readonly stirred: string[];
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
  readonly surveys = new Surveys();
  readonly #findings: Findings;
  readonly #spokesman: Spokesman;
  readonly #agenda = new Agenda();
  readonly #mover = new Mover();
  #balancer = new Balancer();
  /** By name, as of `#followed`. */
  readonly #files = new Map<string, GroupFile>();
  #followed = EMPTY_TOPOLOGY;
  /** What is to go on the agenda again, and when. */
  readonly #reminders = new Map<ShardFile | GroupFile, { at: number; name: string; shardId?: number }>();
  /** Oldest first. */
  readonly #proposedAt = new Map<string, number>();
  #steppedAt = 0;
  #wasLeading = false;

  constructor(run: string, now: number) {
    this.observer = new Observer(now);
    this.#findings = new Findings(this.observer, this.tally);
    this.#spokesman = new Spokesman(run, this.observer);
    this.nextDeadline = now;
  }

  healthOf({ incarnation }: Member): Health {
    return this.#findings.verdicts.get(incarnation) ?? 'up';
  }

  downForMs({ incarnation }: Member): number {
    return this.#steppedAt - (this.#findings.downSince.get(incarnation) ?? this.#steppedAt);
  }

  unchangedForMs({ name }: Group, { id, version }: Shard): number {
    const file = this.#files.get(name)?.shards.get(id);
    return file?.version === version ? this.#steppedAt - file.seenAt : 0;
  }

  /** Why the group's last move was given up, while the next is put off for it. */
  setbackOf(group: string): string | undefined {
    return this.#mover.setbackOf(group);
  }

  reportOf(member: Member): NodeReport | undefined {
    return this.#findings.relayed.get(member.incarnation)?.report ?? this.observer.reportOf(member);
  }

  /** The latest word, its own or relayed, from each node that has seen a later version of its group than this one. */
  sightingsAhead(): Sighting[] {
    const test = (sighting: Sighting): boolean => isAhead(sighting, this.topology);
    return [...this.observer.sightingsAhead(test), ...[...this.#findings.relayed.values()].filter(test)];
  }

  /** Returns whether the committed change took effect. */
  apply(change: Change): boolean {
    const next = applyChange(this.topology, change);
    this.topology = next ?? this.topology;
    return next !== undefined;
  }

  /** Returns whether the answer to a survey could be read. */
  takeAnswer(node: NodeRecord, answer: SurveyAnswer): boolean {
    this.#agenda.add(node.group);
    return this.surveys.heard(node, answer);
  }

  /** Gossip is not stored, so a sentinel that has just connected has missed the last opinion. */
  repeatOpinion(): void {
    this.#spokesman.repeat();
  }

  /** Call after any event, and at `nextDeadline`. */
  step({ isLeading, voterCount }: QuorumState, now: number): Decisions {
    const { observer, topology } = this;
    this.#steppedAt = now;
    this.surveys.advance(now);
    const changed = this.#followTopology(now);
    if (isLeading !== this.#wasLeading) this.#changeOffice(isLeading);
    for (const node of observer.look(now)) this.#agenda.addNode(topology, node);
    const others = this.tally.current(now);
    this.#stir(this.#findings.takeVerdicts(others, voterCount, now));
    this.#stir(this.#findings.takeRelayed(isLeading ? others : []));
    const opinion = this.#spokesman.opine(topology, isLeading, others, this.#findings.verdicts, now);
    const items = this.#takeAgenda(now);
    const moves = items.flatMap(({ group }) => this.#mover.plan(group, this, now));
    const wanted = isLeading
      ? [
          ...items.flatMap((item) => this.#planShards(item, now)),
          ...this.#planRegistrations(now),
          ...items.flatMap(({ group }) => this.#planPlacement(group, now) ?? []),
          ...moves,
          ...items.flatMap(({ group }) => this.#balancer.plan(group, this, now) ?? []),
        ]
      : [];
    this.nextDeadline = Math.min(observer.nextDeadline, this.#spokesman.nextDeadline);
    for (const { at } of this.#reminders.values()) this.nextDeadline = Math.min(this.nextDeadline, at);
    const stirred = [...new Set([...changed, ...items.map(({ group }) => group.name)])];
    return { opinion, proposals: this.#withoutRepeats(wanted, now), stirred };
  }

  /** Returns the names of the groups that have changed since the last step. */
  #followTopology(now: number): string[] {
    const differences = GROUPS.differences(this.#followed.groups, this.topology.groups);
    this.#followed = this.topology;
    return differences.map(([before, after]) => {
      const { name } = (after ?? before) as Group;
      this.observer.follow(before, after, now);
      // Moves and balancing go by the clock, and by figures whose changes stir nothing.
      this.#agenda.setStanding(name, Boolean(after?.reassignment) || (after?.spec?.balance ?? 'off') !== 'off');
      if (after) this.#followGroup(before, after, now);
      else this.#files.delete(name);
      return name;
    });
  }

  #followGroup(before: Group | undefined, { name, spec, shards }: Group, now: number): void {
    const file: GroupFile = this.#files.get(name) ?? { shards: new Map(), placeAt: now };
    this.#files.set(name, file);
    if (before?.spec === spec) this.#agenda.add(name);
    else this.#agenda.addWhole(name);
    for (const [old, shard] of SHARDS.differences(before?.shards ?? [], shards)) {
      const known = old && file.shards.get(old.id);
      if (known?.version === shard?.version) continue;
      if (known) this.#reminders.delete(known);
      if (shard) {
        file.shards.set(shard.id, { version: shard.version, seenAt: now, planner: undefined });
        this.#agenda.add(name, shard.id);
      } else if (old) file.shards.delete(old.id);
    }
  }

  #changeOffice(isLeading: boolean): void {
    this.#wasLeading = isLeading;
    this.#proposedAt.clear();
    this.#balancer = new Balancer();
    for (const [name, { shards }] of this.#files) {
      for (const file of shards.values()) file.planner = undefined;
      this.#agenda.addWhole(name);
    }
  }

  #stir(incarnations: readonly string[]): void {
    for (const incarnation of incarnations) {
      const node = this.observer.recordOf(incarnation);
      if (node) this.#agenda.addNode(this.topology, node);
    }
  }

  #takeAgenda(now: number): Item[] {
    for (const [file, { at, name, shardId }] of this.#reminders) {
      if (at > now) continue;
      this.#reminders.delete(file);
      this.#agenda.add(name, shardId);
    }
    return this.#agenda.take(this.topology, now);
  }

  #planShards({ group, shards }: Item, now: number): Change[] {
    const { name } = group;
    const files = (this.#files.get(name) as GroupFile).shards;
    return shards.flatMap((shard): Change[] => {
      const file = files.get(shard.id) as ShardFile;
      file.planner ??= new ShardPlanner(shard, now);
      const step = file.planner.plan(group, shard, this, now);
      const at = step
        ? Math.min(this.#reminders.get(file)?.at ?? Infinity, now + PROPOSE_AGAIN_MS)
        : file.planner.nextDeadline;
      if (Number.isFinite(at)) this.#reminders.set(file, { at, name, shardId: shard.id });
      return step ? [{ type: 'shard', group: name, shard: step.shard, why: `shard ${shard.id}: ${step.why}` }] : [];
    });
  }

  #planRegistrations(now: number): Change[] {
    return [...this.observer.newcomersAnd([], now), ...this.#findings.relayed.values()].flatMap(
      ({ node, report }): Change[] => {
        const group = findGroup(this.topology, node.group);
        const replaces = (group && findNode(group, node.id)?.incarnation) ?? null;
        const why = `${formatAddress(node)} has ${replaces === null ? 'joined' : 'restarted'}`;
        const isDue = report.groupVersion === 0 && report.replaces === replaces;
        return isDue ? [{ type: 'register', group: node.group, replaces, node, why }] : [];
      },
    );
  }

  #planPlacement(group: Group, now: number): Change | undefined {
    const file = this.#files.get(group.name) as GroupFile;
    if (now < file.placeAt) {
      this.#reminders.set(file, { at: file.placeAt, name: group.name });
      return undefined;
    }
    file.placeAt = now + Math.floor(group.nodes.length / NODES_PER_PAUSE_MS);
    return reconcile(group, this);
  }

  #withoutRepeats(wanted: Change[], now: number): Change[] {
    for (const [key, proposedAt] of this.#proposedAt) {
      if (now < proposedAt + PROPOSE_AGAIN_MS) break;
      this.#proposedAt.delete(key);
    }
    return wanted.filter((change) => {
      const key = keyOf(change);
      return !this.#proposedAt.has(key) && this.#proposedAt.set(key, now);
    });
  }
}

// Decides when a sentinel gossips its opinion, and what goes into it. Pure.
import type { NodeReport } from '../../protocol/link.ts';
import { findGroup, masterMember, shardOf, type Topology } from '../../protocol/topology.ts';
import { differDecisively, type Observer, type Sighting } from './observer.ts';
import { OPINION_INTERVAL_MS, type Opinion } from './tally.ts';

/** Keeps an opinion within one gossip message. */
const MAX_RELAYED = 128;
/** A report is about as long as this many incarnations. */
const REPORT_WEIGHT = 16;
/** A long opinion is followed by a pause, so that a storm's verdicts travel in a few messages. A short one is not. */
const WEIGHT_PER_PAUSE_MS = 32;

function sameItems<Item>(
  left: readonly Item[],
  right: readonly Item[],
  same: (one: Item, other: Item) => boolean,
): boolean {
  return left.length === right.length && left.every((item, place) => same(item, right[place]));
}

const sameWord = (one: Sighting, other: Sighting): boolean =>
  one.node === other.node &&
  one.report.groupVersion === other.report.groupVersion &&
  !differDecisively(one.report, other.report);

function asksForStep({ wantsInSync, leaving, logError, moves }: NodeReport): boolean {
  return wantsInSync !== null || leaving || logError !== null || moves.length > 0;
}

export class Spokesman {
  /** When it may have something to say that it had to hold back. */
  nextDeadline = Number.POSITIVE_INFINITY;
  readonly #run: string;
  readonly #observer: Observer;
  #last: Opinion | undefined;
  #repeatAt = Number.NEGATIVE_INFINITY;
  #pausedUntil = Number.NEGATIVE_INFINITY;

  constructor(run: string, observer: Observer) {
    this.#run = run;
    this.#observer = observer;
  }

  repeat(): void {
    this.#repeatAt = Number.NEGATIVE_INFINITY;
  }

  /** Undefined if it would say nothing new. Nobody needs the report of a node that is `down` by a majority. */
  opine(
    topology: Topology,
    isLeading: boolean,
    others: Opinion[],
    down: ReadonlyMap<string, unknown>,
    now: number,
  ): Opinion | undefined {
    const isPaused = now < this.#pausedUntil;
    this.nextDeadline = isPaused ? this.#pausedUntil : Number.POSITIVE_INFINITY;
    if (isPaused) return undefined;
    const [observer, last] = [this.#observer, this.#last];
    const { suspects } = observer;
    const missed = isLeading ? [...observer.unheard].filter((incarnation) => !down.has(incarnation)) : [];
    const unheard = missed.slice(0, REPORT_WEIGHT * MAX_RELAYED);
    const wanted = others.flatMap((other) => other.unheard);
    const relayed = isLeading ? [] : this.#mostNeeded(observer.newcomersAnd(wanted, now), topology);
    const isOld =
      last?.suspects === suspects &&
      sameItems(last.unheard, unheard, Object.is) &&
      sameItems(last.relayed, relayed, sameWord);
    if (isOld && now < this.#repeatAt) return undefined;
    const weight = Object.keys(suspects).length + unheard.length + REPORT_WEIGHT * Math.max(0, relayed.length - 1);
    this.#pausedUntil = now + Math.floor(weight / WEIGHT_PER_PAUSE_MS);
    this.#repeatAt = now + OPINION_INTERVAL_MS;
    this.#last = { run: this.#run, sequence: (last?.sequence ?? 0) + 1, suspects, unheard, relayed };
    return this.#last;
  }

  /** When not all fit, those of shards that wait for the leader go first. */
  #mostNeeded(sightings: Sighting[], topology: Topology): Sighting[] {
    if (sightings.length <= MAX_RELAYED) return sightings;
    const [awaited, others]: Sighting[][] = [[], []];
    for (const sighting of sightings) (this.#isAwaited(sighting, topology) ? awaited : others).push(sighting);
    return [...awaited, ...others].slice(0, MAX_RELAYED);
  }

  #isAwaited({ node, report }: Sighting, topology: Topology): boolean {
    const group = findGroup(topology, node.group);
    const shard = group && shardOf(group, node.id);
    if (!shard || report.groupVersion === 0) return report.groupVersion === 0;
    const master = masterMember(shard);
    if (!master || shard.switchoverTo !== null) return true;
    const wishes = this.#observer.reportOf(master);
    return wishes !== undefined && asksForStep(wishes);
  }
}

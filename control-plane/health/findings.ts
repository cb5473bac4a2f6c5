// What a sentinel takes from the others' opinions: the majority's verdicts, and the reports that they relay. Pure.
import type { Health } from './evidence.ts';
import type { Observer, Sighting, Suspects } from './observer.ts';
import type { Opinion, Tally } from './tally.ts';

function keysThatDiffer<Value>(before: ReadonlyMap<string, Value>, after: ReadonlyMap<string, Value>): string[] {
  return [...new Set([...before.keys(), ...after.keys()])].filter((key) => before.get(key) !== after.get(key));
}

/** Its maps are by incarnation, and its methods return the incarnations that they have found something new about. */
export class Findings {
  verdicts: ReadonlyMap<string, Health> = new Map();
  readonly downSince = new Map<string, number>();
  /** One broken link to the leader must not hold up an election. */
  relayed: ReadonlyMap<string, Sighting> = new Map();
  readonly #observer: Observer;
  readonly #tally: Tally;
  #counted: { readonly own: Suspects; readonly others: Opinion[]; readonly voterCount: number } | undefined;

  constructor(observer: Observer, tally: Tally) {
    this.#observer = observer;
    this.#tally = tally;
  }

  takeVerdicts(others: Opinion[], voterCount: number, now: number): string[] {
    const [own, last, before] = [this.#observer.suspects, this.#counted, this.verdicts];
    const sameOthers = last?.others.length === others.length && others.every((other) => last.others.includes(other));
    if (sameOthers && last.own === own && last.voterCount === voterCount) return [];
    this.#counted = { own, others, voterCount };
    this.verdicts = this.#tally.verdicts(own, voterCount, now);
    const changed = keysThatDiffer(before, this.verdicts);
    for (const incarnation of changed) {
      if (!before.has(incarnation)) this.downSince.set(incarnation, now);
      else if (!this.verdicts.has(incarnation)) this.downSince.delete(incarnation);
    }
    return changed;
  }

  takeRelayed(others: Opinion[]): string[] {
    const [observer, before] = [this.#observer, this.relayed];
    const sightings = others
      .flatMap(({ relayed }) => relayed)
      .filter(({ node }) => !observer.reportOf(node) || observer.suspects[node.incarnation] === 'silent')
      .sort((left, right) => left.report.groupVersion - right.report.groupVersion);
    this.relayed = new Map(sightings.map((sighting) => [sighting.node.incarnation, sighting]));
    return keysThatDiffer(before, this.relayed);
  }
}

// Turns the sentinels' separate suspicions into the verdict of a majority. Pure.
import type { Health, Suspicion } from './evidence.ts';
import type { Sighting, Suspects } from './observer.ts';

/** Opinions are repeated this often, and one that has not been for three rounds no longer counts. */
export const OPINION_INTERVAL_MS = 1000;
const OPINION_LIFE_MS = 3 * OPINION_INTERVAL_MS;
const GRAVEST_FIRST: readonly Suspicion[] = ['dead', 'silent', 'busy'];

/** All that one sentinel suspects. Gossip may arrive out of order, so a run numbers its opinions. */
export interface Opinion {
  readonly run: string;
  readonly sequence: number;
  readonly suspects: Suspects;
  /** From the leader: the incarnations whose reports it needs from others. */
  readonly unheard: readonly string[];
  /** To the leader: those reports, and those of nodes that it may not know of. */
  readonly relayed: readonly Sighting[];
}

export class Tally {
  readonly #opinions = new Map<string, Opinion & { readonly heardAt: number }>();

  hear(from: string, opinion: Opinion, now: number): void {
    const last = this.#opinions.get(from);
    if (last?.run !== opinion.run || last.sequence < opinion.sequence)
      this.#opinions.set(from, { ...opinion, heardAt: now });
  }

  current(now: number): Opinion[] {
    return [...this.#opinions.values()].filter(({ heardAt }) => now - heardAt < OPINION_LIFE_MS);
  }

  /** The nodes that a majority of the voters suspect, for whatever mix of reasons, by incarnation. */
  verdicts(own: Suspects, voterCount: number, now: number): Map<string, Health> {
    const votes = [own, ...this.current(now).map(({ suspects }) => suspects)];
    const verdicts = new Map<string, Health>();
    for (const incarnation of new Set(votes.flatMap(Object.keys))) {
      const reasons = votes.flatMap((suspects) => suspects[incarnation] ?? []);
      const gravest = GRAVEST_FIRST.find((reason) => reasons.includes(reason));
      if (gravest && 2 * reasons.length > voterCount) verdicts.set(incarnation, gravest);
    }
    return verdicts;
  }
}

// All of a run's randomness, from its seed.
import { uniformFloat32 } from 'pure-rand/distribution/uniformFloat32';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';

export class Chance {
  readonly #generator;

  constructor(seed: number) {
    this.#generator = xoroshiro128plus(seed);
    // Neighbouring seeds start in neighbouring states.
    for (let count = 0; count < 32; count++) this.fraction();
  }

  fraction(): number {
    return uniformFloat32(this.#generator);
  }

  of(probability: number): boolean {
    return probability > 0 && this.fraction() < probability;
  }

  between(least: number, most: number): number {
    return least + this.fraction() * (most - least);
  }

  /** As likely in any order of magnitude, since races hide at every scale. */
  scale(least: number, most: number): number {
    return least * (most / least) ** this.fraction();
  }

  below(bound: number): number {
    return Math.floor(this.fraction() * bound);
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)];
  }
}

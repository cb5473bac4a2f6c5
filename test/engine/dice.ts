// Random choices that a seed repeats.
import { createHash } from 'node:crypto';

export class Dice {
  #pool: Buffer;
  #at = 0;

  constructor(seed: string | number) {
    this.#pool = createHash('sha512').update(`${seed}`).digest();
  }

  below(bound: number): number {
    if (this.#at === this.#pool.length) {
      this.#pool = createHash('sha512').update(this.#pool).digest();
      this.#at = 0;
    }
    this.#at += 4;
    return this.#pool.readUInt32LE(this.#at - 4) % bound;
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)];
  }
}

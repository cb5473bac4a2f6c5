// Every kind of change that the engine has, drawn at random.
import { MAX_PACKED_BYTES, NO_DEADLINE } from '../../node/engine/record.ts';
import { Dice } from './dice.ts';
import type { Model } from './model.ts';

const DATABASES = [0, 0, 0, 1, 15];
/** Its length is prime, so that bytes read from the wrong place show. */
const PATTERN = Buffer.from(Array.from({ length: 251 }, (_, byte) => byte + 5)).toString('latin1');

export function patterned(length: number, phase: number): string {
  const from = phase % PATTERN.length;
  return PATTERN.repeat(Math.ceil(length / PATTERN.length) + 1).slice(from, from + length);
}

export class RandomChanges {
  readonly dice: Dice;
  readonly #model: Model;
  readonly #nameCount: number;

  constructor(model: Model, seed: number, nameCount: number) {
    this.dice = new Dice(seed);
    this.#model = model;
    this.#nameCount = nameCount;
  }

  make(count: number): void {
    for (let made = 0; made < count; made++) this.#change();
  }

  /** Apart from the other changes, since it undoes their work. */
  flushOrSwap(): void {
    const { dice } = this;
    if (dice.oneIn(3)) this.#model.flush(dice.pick(DATABASES));
    else this.#model.swap(dice.pick(DATABASES), dice.pick(DATABASES));
  }

  #change(): void {
    const { dice } = this;
    const model = this.#model;
    const [database, name] = [dice.pick(DATABASES), this.#name()];
    const set = () => model.set(database, name, this.#value(), dice.oneIn(4) ? this.#deadline() : NO_DEADLINE);
    dice.pick([
      set,
      set,
      set,
      () => model.writeRange(database, name, this.#length(), this.#value()),
      () => model.writeRange(database, name, model.read(database, name)?.value.length ?? 0, this.#value()),
      () => model.delete(database, name),
      () => model.setDeadline(database, name, dice.oneIn(3) ? NO_DEADLINE : this.#deadline()),
      () => model.transfer(database, name, dice.pick(DATABASES), this.#name(), dice.oneIn(2)),
      () => model.advance(dice.below(3)),
    ])();
  }

  /** Half of the names share one slot. */
  #name(): string {
    const number = this.dice.below(this.#nameCount);
    return number === 0 ? '' : `${number % 2 === 0 ? '{tag}' : ''}${number}${patterned(number % 23, number)}`;
  }

  #length(): number {
    const { dice } = this;
    return dice.oneIn(60) ? MAX_PACKED_BYTES - 20 + dice.below(40) : dice.below(dice.pick([4, 40, 40, 600]));
  }

  #value(): string {
    return patterned(this.#length(), this.dice.below(PATTERN.length));
  }

  #deadline(): number {
    return this.#model.now - 2 + this.dice.below(this.dice.pick([5, 100, 100_000]));
  }
}

// The values of one database that have a structure of their own, by number, and the memory that they take.
import type { ValueObject } from './value-type.ts';

export const NO_OBJECT = -1;

export class Objects {
  readonly #objects: (ValueObject | undefined)[] = [];
  /** What each has added to the total. */
  readonly #countedBytes: number[] = [];
  readonly #freeNumbers: number[] = [];
  #totalBytes = 0;
  /** The one whose size may have changed since it was counted. */
  #changing = NO_OBJECT;

  get isEmpty(): boolean {
    return this.#objects.length === this.#freeNumbers.length;
  }

  get usedBytes(): number {
    this.#recount();
    return this.#totalBytes;
  }

  at(number: number): ValueObject | undefined {
    return number === NO_OBJECT ? undefined : this.#objects[number];
  }

  add(object: ValueObject): number {
    const number = this.#freeNumbers.pop() ?? this.#objects.length;
    this.#objects[number] = object;
    this.#countedBytes[number] = 0;
    this.willChange(number);
    return number;
  }

  willChange(number: number): void {
    if (number === this.#changing || number === NO_OBJECT) return;
    this.#recount();
    this.#changing = number;
  }

  release(number: number): void {
    if (number === NO_OBJECT) return;
    if (number === this.#changing) this.#changing = NO_OBJECT;
    this.#totalBytes -= this.#countedBytes[number];
    this.#objects[number] = undefined;
    this.#freeNumbers.push(number);
  }

  #recount(): void {
    const object = this.at(this.#changing);
    if (object === undefined) return;
    this.#totalBytes += object.usedBytes - this.#countedBytes[this.#changing];
    this.#countedBytes[this.#changing] = object.usedBytes;
  }
}

// The values of one database that have a structure of their own, by number, and the memory that they take.
import { SLOT_COUNT } from '../../protocol/slot.ts';
import type { ValueObject } from './value-type.ts';

export const NO_OBJECT = -1;

export class Objects {
  readonly #objects: (ValueObject | undefined)[] = [];
  /** What each has added to the total. */
  readonly #countedBytes: number[] = [];
  readonly #slots: number[] = [];
  readonly #freeNumbers: number[] = [];
  #totalBytes = 0;
  /** Made with the first object, since most databases never get one. */
  #bytesBySlot: Float64Array | undefined;
  /** The one whose size may have changed since it was counted. */
  #changing = NO_OBJECT;

  get isEmpty(): boolean {
    return this.#objects.length === this.#freeNumbers.length;
  }

  get usedBytes(): number {
    this.#recount();
    return this.#totalBytes;
  }

  bytesIn(slot: number): number {
    this.#recount();
    return this.#bytesBySlot?.[slot] ?? 0;
  }

  at(number: number): ValueObject | undefined {
    return number === NO_OBJECT ? undefined : this.#objects[number];
  }

  add(object: ValueObject, slot: number): number {
    const number = this.#freeNumbers.pop() ?? this.#objects.length;
    this.#objects[number] = object;
    this.#countedBytes[number] = 0;
    this.#slots[number] = slot;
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
    this.#count(number, 0);
    this.#objects[number] = undefined;
    this.#freeNumbers.push(number);
  }

  #recount(): void {
    const object = this.at(this.#changing);
    if (object !== undefined) this.#count(this.#changing, object.usedBytes);
  }

  #count(number: number, bytes: number): void {
    const growth = bytes - this.#countedBytes[number];
    if (growth === 0) return;
    this.#countedBytes[number] = bytes;
    this.#totalBytes += growth;
    this.#bytesBySlot ??= new Float64Array(SLOT_COUNT);
    this.#bytesBySlot[this.#slots[number]] += growth;
  }
}

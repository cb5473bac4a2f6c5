// The deadlines of a big hash's fields, by handle. They lie in groups that each know a time before which none of theirs
// expires, so the search for expired fields reads only the groups that have some.
import { NO_DEADLINE } from '../../engine/record.ts';
import type { Handle } from '../dictionary/dictionary.ts';

const GROUP_BITS = 9;
const GROUP_MASK = (1 << GROUP_BITS) - 1;
const GROUP_OVERHEAD_BYTES = 200;
const MIN_GROUP_LENGTH = 8;
const NO_GROUP = new Float64Array(0);

const bytesOf = (group: Float64Array): number => (group === NO_GROUP ? 0 : GROUP_OVERHEAD_BYTES + group.byteLength);

export class FieldDeadlines {
  /** No field expires before this. */
  earliest = Number.POSITIVE_INFINITY;
  usedBytes = 0;
  #groups: Float64Array[] = [];
  #groupEarliest: number[] = [];
  #groupCounts: number[] = [];

  at(handle: Handle): number {
    const number = handle >> GROUP_BITS;
    const group = number < this.#groups.length ? this.#groups[number] : NO_GROUP;
    return (handle & GROUP_MASK) < group.length ? group[handle & GROUP_MASK] : NO_DEADLINE;
  }

  set(handle: Handle, deadline: number): void {
    const old = this.at(handle);
    if (old === deadline) return;
    const number = handle >> GROUP_BITS;
    this.#reach(number, handle & GROUP_MASK);
    this.#groups[number][handle & GROUP_MASK] = deadline;
    if (old === NO_DEADLINE) this.#groupCounts[number]++;
    if (deadline !== NO_DEADLINE) {
      this.#groupEarliest[number] = Math.min(this.#groupEarliest[number], deadline);
      this.earliest = Math.min(this.earliest, deadline);
    } else if (--this.#groupCounts[number] === 0) {
      this.#replaceGroup(number, NO_GROUP);
    }
  }

  /** Visits fields that expired before `now`, group by group until it has met `wanted`, and tightens the bounds. */
  visitExpired(now: number, wanted: number, visit: (handle: Handle) => void): void {
    const bounds = this.#groupEarliest;
    let left = wanted;
    this.earliest = Number.POSITIVE_INFINITY;
    for (let number = 0; number < bounds.length; number++) {
      if (left > 0 && bounds[number] < now) {
        const group = this.#groups[number];
        let earliest = Number.POSITIVE_INFINITY;
        for (let index = 0; index < group.length; index++) {
          const deadline = group[index];
          if (deadline === NO_DEADLINE) continue;
          if (deadline < earliest) earliest = deadline;
          if (deadline >= now) continue;
          visit((number << GROUP_BITS) | index);
          left--;
        }
        bounds[number] = earliest;
      }
      this.earliest = Math.min(this.earliest, bounds[number]);
    }
  }

  clone(): FieldDeadlines {
    const copy = new FieldDeadlines();
    copy.earliest = this.earliest;
    copy.usedBytes = this.usedBytes;
    copy.#groups = this.#groups.map((group) => (group === NO_GROUP ? group : group.slice()));
    copy.#groupEarliest = this.#groupEarliest.slice();
    copy.#groupCounts = this.#groupCounts.slice();
    return copy;
  }

  #reach(number: number, index: number): void {
    while (this.#groups.length <= number) {
      this.#groups.push(NO_GROUP);
      this.#groupEarliest.push(Number.POSITIVE_INFINITY);
      this.#groupCounts.push(0);
    }
    if (index < this.#groups[number].length) return;
    const length = number > 0 ? GROUP_MASK + 1 : Math.max(MIN_GROUP_LENGTH, 1 << (32 - Math.clz32(index)));
    const grown = new Float64Array(length);
    grown.set(this.#groups[number]);
    this.#replaceGroup(number, grown);
  }

  #replaceGroup(number: number, group: Float64Array): void {
    this.usedBytes += bytesOf(group) - bytesOf(this.#groups[number]);
    this.#groups[number] = group;
  }
}

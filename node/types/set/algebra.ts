// Unions, intersections and differences of sets.
import { NO_BYTES, type Slice } from '../../../protocol/bytes.ts';
import { Dictionary } from '../dictionary/dictionary.ts';
import { NO_POSITION, visitAll } from '../positions.ts';
import type { MemberSet } from './member-set.ts';

/** Visits the members that all the sets have, up to `limit` of them, and returns how many. */
export function visitCommon(sets: readonly MemberSet[], limit: number, visit: (member: Slice) => void): number {
  const bySize = sets.toSorted((one, other) => one.size - other.size);
  const smallest = bySize[0];
  let count = 0;
  for (let at = smallest.after(NO_POSITION); at !== NO_POSITION && count < limit; at = smallest.after(at)) {
    const member = smallest.memberAt(at);
    let index = 1;
    while (index < bySize.length && bySize[index].has(member)) index++;
    if (index < bySize.length) continue;
    visit(member);
    count++;
  }
  return count;
}

export function intersectionOf(sets: readonly MemberSet[]): Dictionary {
  const result = new Dictionary();
  visitCommon(sets, Number.POSITIVE_INFINITY, (member) => result.findOrAdd(member, NO_BYTES));
  return result;
}

export function unionOf(sets: readonly MemberSet[]): Dictionary {
  const result = new Dictionary();
  for (const set of sets) visitAll(set, (at) => result.findOrAdd(set.memberAt(at), NO_BYTES));
  return result;
}

/** Takes each later set away by walking whichever is smaller, it or what is left. */
export function differenceOf(sets: readonly MemberSet[]): Dictionary {
  const result = new Dictionary();
  const [first] = sets;
  const [largest, ...others] = sets.slice(1).sort((one, other) => other.size - one.size);
  visitAll(first, (at) => {
    const member = first.memberAt(at);
    if (!largest?.has(member)) result.findOrAdd(member, NO_BYTES);
  });
  for (const set of others) {
    if (set.size < result.size) visitAll(set, (at) => result.remove(set.memberAt(at)));
    else visitAll(result, (handle) => set.has(result.memberOf(handle)) && result.removeAt(handle));
  }
  return result;
}

// Unions, intersections and differences of sets.
import { NO_BYTES, type Slice } from '../../../protocol/bytes.ts';
import { Dictionary } from '../dictionary/dictionary.ts';
import { NO_POSITION, visitAll } from '../positions.ts';
import type { MemberSet } from './member-set.ts';

type VisitMember = (member: Slice) => void;
/** Visits each member of the result once. They are valid until one of the sets changes. */
export type Combine = (sets: readonly MemberSet[], visit: VisitMember) => void;

/** Asking this many sets for a member is cheaper than copying it into a dictionary. */
const FEW_SETS = 3;

const isBig = ({ entry }: MemberSet): boolean => entry.object !== undefined;

/** Visits the members that all the sets have, up to `limit` of them, and returns how many. */
export function visitCommon(sets: readonly MemberSet[], limit: number, visit: VisitMember): number {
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

export const visitIntersection: Combine = (sets, visit) => visitCommon(sets, Number.POSITIVE_INFINITY, visit);

/** Visits the members of the set that none of the others has. */
function visitOwn(set: MemberSet, others: readonly MemberSet[], visit: VisitMember): void {
  set.forEach((member) => {
    for (const other of others) if (other.has(member)) return;
    visit(member);
  });
}

export const visitUnion: Combine = (sets, visit) => {
  if (sets.length <= FEW_SETS) {
    // Packed sets are slow to search, so they come last, and in the order given, which is Redis's.
    const ordered = sets.toSorted((one, other) => Number(isBig(other)) - Number(isBig(one)));
    for (const [index, set] of ordered.entries()) visitOwn(set, ordered.slice(0, index), visit);
    return;
  }
  const seen = new Dictionary();
  const visitIfNew = (member: Slice): void => {
    const { size } = seen;
    seen.findOrAdd(member, NO_BYTES);
    if (seen.size > size) visit(member);
  };
  for (const set of sets) set.forEach(visitIfNew);
};

/** Beyond the first few, it takes each set away by walking whichever is smaller, it or what is left. */
export const visitDifference: Combine = (sets, visit) => {
  const others = sets.slice(1).sort((one, other) => other.size - one.size);
  if (others.length <= FEW_SETS) {
    visitOwn(sets[0], others, visit);
    return;
  }
  const left = new Dictionary();
  visitOwn(sets[0], others.splice(0, FEW_SETS), (member) => left.findOrAdd(member, NO_BYTES));
  for (const set of others) {
    if (set.size < left.size) visitAll(set, (at) => left.remove(set.memberAt(at)));
    else visitAll(left, (handle) => set.has(left.memberOf(handle)) && left.removeAt(handle));
  }
  visitAll(left, (handle) => visit(left.memberOf(handle)));
};

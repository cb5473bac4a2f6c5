// What a sentinel does with a node that has said hello, judged by whom the node obeys. Pure.
import type { Reign } from '../../protocol/link.ts';

export type Relation =
  | 'ours'
  /** It obeys an earlier quorum of this deployment, and is to pledge to this one. */
  | 'unclaimed'
  /** It belongs to another deployment, or this sentinel has yet to learn that it does not. */
  | 'foreign'
  /** It obeys a later generation of this same quorum, which this sentinel has yet to apply. */
  | 'ahead'
  /** It obeys a quorum that has taken over from this one. */
  | 'successor';

/** `theirs` is null for a node that has never served a shard. */
export function relationOf(ours: Reign | undefined, theirs: Reign | null): Relation {
  if (theirs === null) return 'ours';
  if (theirs.deployment !== ours?.deployment) return 'foreign';
  if (theirs.generation < ours.generation) return 'unclaimed';
  if (theirs.lineage !== ours.lineage) return 'successor';
  return theirs.generation > ours.generation ? 'ahead' : 'ours';
}

// Decides whether a leader's quorum has been rolled back, and so must rebuild from its nodes. Pure.
import { findGroup, type Topology } from '../../protocol/topology.ts';
import type { Sighting } from '../health/observer.ts';
import { isFormed, type ReplicatedState } from './custody.ts';

export type Suspicion = 'none' | 'unconfirmed' | 'confirmed';

/** A group that has no record may have had one up to the version of the last that was dropped. */
export function isAhead({ node, report }: Sighting, topology: Topology): boolean {
  return report.seenVersion > (findGroup(topology, node.group)?.version ?? topology.purgedVersion);
}

/** For one term as leader. */
export class RollbackWatch {
  /** Restored copies may all lack the same entries, so their agreeing proves nothing. */
  readonly #copiedAtGeneration: number | undefined;
  #evidence: { readonly sighting: Sighting; readonly isRead: () => boolean } | undefined;

  constructor(wasElectedByCopies: boolean, { topology, custody }: ReplicatedState) {
    const mayLoseWrites = wasElectedByCopies && topology.groups.some(isFormed);
    this.#copiedAtGeneration = mayLoseWrites ? (custody?.generation ?? 0) : undefined;
  }

  /** A node is also ahead of a leader that was deposed unawares, so only a read begun afterwards confirms it. */
  judge({ topology, custody }: ReplicatedState, sightings: Sighting[], read: () => () => boolean): Suspicion {
    const generation = custody?.generation ?? 0;
    if (this.#copiedAtGeneration === generation) return 'confirmed';
    const counts = (sighting: Sighting): boolean =>
      sighting.report.seenGeneration === generation && isAhead(sighting, topology);
    if (this.#evidence && counts(this.#evidence.sighting)) return this.#evidence.isRead() ? 'confirmed' : 'unconfirmed';
    const sighting = sightings.find(counts);
    this.#evidence = sighting && { sighting, isRead: read() };
    return sighting ? 'unconfirmed' : 'none';
  }
}

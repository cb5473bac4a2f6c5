// What a sentinel knows of nodes beyond the topology, as its decisions and views read it.
import type { NodeReport } from '../../protocol/link.ts';
import type { Group, Member, Shard } from '../../protocol/topology.ts';

export type Suspicion = 'dead' | 'silent' | 'busy';
export type Health = 'up' | Suspicion;

export interface Evidence {
  /** The verdict of a majority of sentinels. */
  healthOf(member: Member): Health;
  /** How long that verdict has been other than `up`, as far as this sentinel knows. */
  downForMs(member: Member): number;
  /** How long this sentinel has known the shard at its present version. */
  unchangedForMs(group: Group, shard: Shard): number;
  /** The latest word from that very incarnation, while its link to this sentinel is open. */
  reportOf(member: Member): NodeReport | undefined;
}

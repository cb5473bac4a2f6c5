// Which groups and shards the supervisor has to think about: those that something happened to, and the rest in turn.
// Pure.
import { findGroup, type Group, type NodeRecord, type Shard, shardOf, type Topology } from '../protocol/topology.ts';
import { LOOK_INTERVAL_MS } from './health/observer.ts';

/** Time changes decisions too, as do the parts of reports that stir nothing. So many nodes' groups are reviewed at once. */
const REVIEWED_NODES = 256;

export interface Item {
  readonly group: Group;
  readonly shards: readonly Shard[];
}

export class Agenda {
  /** By group: the ids of its shards, or all of them. */
  #open = new Map<string, Set<number> | 'all'>();
  /** The groups that are on it at every review. */
  readonly #standing = new Set<string>();
  #reviewAt = Number.NEGATIVE_INFINITY;
  #reviewPlace = 0;

  /** Without a shard, it is for what concerns the group as a whole. */
  add(name: string, shardId?: number): void {
    const ids = this.#open.get(name) ?? new Set<number>();
    this.#open.set(name, ids);
    if (ids !== 'all' && shardId !== undefined) ids.add(shardId);
  }

  addWhole(name: string): void {
    this.#open.set(name, 'all');
  }

  setStanding(name: string, isStanding: boolean): void {
    if (isStanding) this.#standing.add(name);
    else this.#standing.delete(name);
  }

  addNode(topology: Topology, { group: name, id }: NodeRecord): void {
    const group = findGroup(topology, name);
    if (group) this.add(name, shardOf(group, id)?.id);
  }

  /** Empties it. */
  take(topology: Topology, now: number): Item[] {
    // The supervisor's idle steps come a look apart, give or take the timer.
    if (now >= this.#reviewAt) this.#review(topology.groups, now + 0.9 * LOOK_INTERVAL_MS);
    const open = this.#open;
    this.#open = new Map();
    return [...open].flatMap(([name, ids]) => {
      const group = findGroup(topology, name);
      return group ? [{ group, shards: group.shards.filter(({ id }) => ids === 'all' || ids.has(id)) }] : [];
    });
  }

  #review(groups: readonly Group[], nextAt: number): void {
    this.#reviewAt = nextAt;
    for (const name of this.#standing) this.add(name);
    for (let count = 0, nodeCount = 0; count < groups.length && nodeCount < REVIEWED_NODES; count++) {
      this.#reviewPlace = (this.#reviewPlace + 1) % groups.length;
      const { name, nodes } = groups[this.#reviewPlace];
      this.addWhole(name);
      nodeCount += nodes.length;
    }
  }
}

// Gathers independent steps of placement into one change. Each step sees the result of those before it. Pure.
import type { Group, NodeId, Reassignment, Shard } from '../../protocol/topology.ts';
import type { Change } from '../topology/changes.ts';

/** Keeps a change's reason to a line of the log. */
const MAX_REASONS = 12;

export class Draft {
  /** As it was before any step. */
  readonly group: Group;
  reassignment: Reassignment | null;
  readonly released: NodeId[] = [];
  readonly forgotten: NodeId[] = [];
  readonly #shards: Map<number, Shard>;
  readonly #retired: number[] = [];
  readonly #reasons: string[] = [];

  constructor(group: Group) {
    this.group = group;
    this.reassignment = group.reassignment;
    this.#shards = new Map(group.shards.map((shard) => [shard.id, shard]));
  }

  get shards(): Shard[] {
    return [...this.#shards.values()];
  }

  get isEmpty(): boolean {
    return this.#reasons.length === 0;
  }

  explain(why: string): void {
    this.#reasons.push(why);
  }

  put(shard: Shard, why?: string): Shard {
    this.#shards.set(shard.id, shard);
    if (why) this.explain(why);
    return shard;
  }

  retire({ id }: Shard, why: string): void {
    this.#shards.delete(id);
    this.#retired.push(id);
    this.explain(why);
  }

  /** The lowest id that no shard has, nor had when the draft began. */
  freeShardId(): number {
    let id = 0;
    while (this.#shards.has(id) || this.#retired.includes(id)) id++;
    return id;
  }

  toChange(): Change {
    const { group, reassignment } = this;
    const unchanged = new Set(group.shards);
    // The version that the change will give the group is not known yet, but no earlier one reaches this.
    const released = this.released.map((id) => ({ id, version: group.version + 1 }));
    const untold = this.#reasons.length - MAX_REASONS;
    return {
      type: 'place',
      group: group.name,
      groupVersion: group.version,
      shards: this.shards.filter((shard) => !unchanged.has(shard)),
      forget: this.forgotten,
      retire: this.#retired,
      set: {
        ...(reassignment !== group.reassignment && { reassignment }),
        ...(released.length > 0 && { released: [...group.released, ...released] }),
      },
      why: [...this.#reasons.slice(0, MAX_REASONS), ...(untold > 0 ? [`and ${untold} more such steps`] : [])].join(
        '; ',
      ),
    };
  }
}

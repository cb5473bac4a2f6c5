// Which quorum a node obeys, where its sentinels are, and a copy of its group to rebuild a lost quorum from.
import { join } from 'node:path';
import type { Holding, NodeReport, Reign, Roster } from '../../protocol/link.ts';
import {
  findShard,
  type Group,
  includesMember,
  type NodeId,
  type NodeRecord,
  nodesOf,
  shardOf,
} from '../../protocol/topology.ts';
import { DamageError, readVersioned, writeVersioned } from '../../runtime/durable-file.ts';
import { StartupError } from '../../runtime/startup-error.ts';

export const ALLEGIANCE_FILE = 'quorum.json';
const FORMAT = 1;
/** The stored copy is kept within this many versions, which is far less than a recovery leaps over. */
const VERSION_DRIFT = 10_000;

interface Stored {
  /** Null until the node has served a shard. Until then it listens to any quorum. */
  readonly reign: Reign | null;
  readonly roster: (Roster & { readonly reign: Reign }) | null;
  readonly copy: { readonly generation: number; readonly group: Group } | null;
}

const BLANK: Stored = { reign: null, roster: null, copy: null };

export function sameReign(left: Reign, right: Reign): boolean {
  return left.lineage === right.lineage && left.generation === right.generation;
}

/**
 * What a rebuild believes of this node, and so what it must store before it acts: its slots, and every node that it may
 * send data to. No failover changes that, so none waits for this file.
 */
function outlineOf(group: Group, self: NodeId): string {
  const own = shardOf(group, self);
  const targets = group.moves.flatMap(({ from, to }) => (from === own?.id ? (findShard(group, to) ?? []) : []));
  const teams = [...(own ? [own] : []), ...targets].map((shard) =>
    nodesOf(group, shard).map(({ id, remote }) => [id, remote, remote && shard.inSync.some((each) => each.id === id)]),
  );
  return JSON.stringify([group.spec, own?.id, own?.slots, own?.fate, teams]);
}

/** What can be stored once the group is quiet. */
function detailsOf({ nodes, shards, version, moves, ...rest }: Group): string {
  const addresses = nodes.map(({ host, port, remote }) => [host, port, remote]);
  return JSON.stringify([addresses, shards.map(({ id, slots, nodes, fate }) => [id, slots, nodes, fate]), rest]);
}

/** A file that an earlier identity left would lead the node back to that one's sentinels. */
function readOwn(path: string, id: string): Stored {
  const { owner, ...stored } = readVersioned<Stored & { owner: string }>(path, FORMAT) ?? { owner: id, ...BLANK };
  const { reign, roster, copy } = stored;
  const isSound =
    (reign === null || Number.isInteger(reign?.generation)) &&
    (roster === null || Array.isArray(roster?.sentinels)) &&
    (copy === null || Array.isArray(copy?.group?.shards));
  if (!isSound) throw new DamageError(`${path} is damaged: a field is missing or wrong`);
  return owner === id ? stored : BLANK;
}

/** Damage here says nothing about the data, so it must not be taken for a reason to set the data aside. */
function readStored(path: string, id: string): Stored {
  try {
    return readOwn(path, id);
  } catch (error) {
    throw error instanceof DamageError
      ? new StartupError(`${error.finding}; restore it from a copy, or delete it`)
      : error;
  }
}

export class Allegiance {
  readonly #path: string;
  readonly #node: NodeRecord;
  readonly #warn: (text: string) => void;
  #stored: Stored;
  #current: Stored;

  /** `deployment` is the one in the node's identity, which has the last word. */
  constructor(dir: string, node: NodeRecord, deployment: string | null, warn: (text: string) => void) {
    this.#path = join(dir, ALLEGIANCE_FILE);
    this.#node = node;
    this.#warn = warn;
    this.#stored = readStored(this.#path, node.id);
    const { reign, roster } = this.#stored;
    const founding = deployment === null ? null : { deployment, lineage: deployment, generation: 0 };
    this.#current = reign?.deployment === deployment ? this.#stored : { reign: founding, roster, copy: null };
  }

  get reign(): Reign | null {
    return this.#current.reign;
  }

  get roster(): Roster | null {
    return this.#current.roster;
  }

  get seen(): Pick<NodeReport, 'seenVersion' | 'seenGeneration'> {
    const { copy } = this.#current;
    const isOwn = copy?.group.name === this.#node.group;
    return { seenVersion: isOwn ? copy.group.version : 0, seenGeneration: copy?.generation ?? 0 };
  }

  /** Not null from a pledge until the new quorum has sent a group. */
  holding(epoch: number): Holding | null {
    const { reign, copy } = this.#current;
    if (!reign || reign.generation === (copy?.generation ?? 0)) return null;
    return { group: copy?.group.name === this.#node.group ? copy.group : null, epoch };
  }

  /** A version from before the last run's can only come from a sentinel that lags or has forgotten. */
  accepts(from: Reign, group: Group): boolean {
    return this.#obeys(from) && group.version >= (this.#current.copy?.group.version ?? 0);
  }

  isOutranked(by: Reign): boolean {
    const { reign } = this.#current;
    return reign?.deployment === by.deployment && by.generation > reign.generation;
  }

  /** From here on no earlier quorum is obeyed, not even after a restart. Throws if that cannot be stored. */
  pledge(reign: Reign): void {
    this.#store({ ...this.#current, reign });
  }

  /** Call before acting on the group: a master must not send data to a node that its stored copy does not name. */
  noteGroup(from: Reign, group: Group): void {
    const serves = includesMember(group.nodes, this.#node) && shardOf(group, this.#node.id);
    if (!serves && this.#current.copy?.group.name !== group.name) return;
    this.#current = { ...this.#current, reign: from, copy: { generation: from.generation, group } };
    const { copy } = this.#stored;
    if (copy?.generation !== from.generation || this.#outlinesDiffer(copy.group, group)) this.#tryToStore();
  }

  /** Returns whether it is news. */
  noteRoster(from: Reign, { version, sentinels }: Roster): boolean {
    const { roster } = this.#current;
    if (!this.#obeys(from)) return false;
    if (roster && sameReign(roster.reign, from) && roster.version >= version) return false;
    // A node that obeys nobody yet must not be led back by a quorum that was taken over.
    if (roster?.reign.deployment === from.deployment && roster.reign.generation > from.generation) return false;
    this.#current = { ...this.#current, roster: { reign: from, version, sentinels } };
    this.#tryToStore();
    return true;
  }

  /** Stores what could wait, and what failed before. Call it when the group has been quiet for a while. */
  tidy(): void {
    const [now, then] = [this.#current.copy?.group, this.#stored.copy?.group];
    if (this.#current.roster !== this.#stored.roster || (now && !then)) this.#tryToStore();
    else if (!now || !then || now === then) return;
    else if (now.version - then.version > VERSION_DRIFT) this.#tryToStore();
    else if (this.#outlinesDiffer(now, then) || detailsOf(now) !== detailsOf(then)) this.#tryToStore();
  }

  #outlinesDiffer(one: Group, other: Group): boolean {
    return outlineOf(one, this.#node.id) !== outlineOf(other, this.#node.id);
  }

  #obeys(from: Reign): boolean {
    const { reign } = this.#current;
    return reign === null || sameReign(reign, from);
  }

  /** A full disk must not keep a node from following its topology, which is how it hands over. */
  #tryToStore(): void {
    try {
      this.#store(this.#current);
    } catch (error) {
      this.#warn(`the node's copy of its group cannot be stored: ${(error as Error).message}`);
    }
  }

  #store(stored: Stored): void {
    writeVersioned(this.#path, FORMAT, { owner: this.#node.id, ...stored });
    this.#stored = this.#current = stored;
  }
}

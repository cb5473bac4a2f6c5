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
  type Shard,
  shardOf,
} from '../../protocol/topology.ts';
import { DamageError, readVersioned, versionedText } from '../../runtime/durable-file.ts';
import { StartupError } from '../../runtime/startup-error.ts';
import { InterimFile } from './interim-file.ts';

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

function teamOf(group: Group, shard: Shard | undefined): unknown {
  const isMember = (id: NodeId): boolean => shard?.inSync.some((member) => member.id === id) === true;
  return (
    shard && [shard.id, shard.fate, nodesOf(group, shard).map(({ id, remote }) => [id, remote, remote && isMember(id)])]
  );
}

/** What a rebuild believes of the node's shard. No failover changes it, so none waits for this file. */
function outlineOf(group: Group, self: NodeId): string {
  return JSON.stringify([group.spec?.kind, group.spec?.durability, teamOf(group, shardOf(group, self))]);
}

/** What it believes of the shard's slots: which they are, and to which nodes they may have gone. */
function holdingsOf(group: Group, self: NodeId): string {
  const own = shardOf(group, self);
  const targets = group.moves.flatMap(({ from, to }) =>
    from === own?.id ? [teamOf(group, findShard(group, to))] : [],
  );
  return JSON.stringify([group.spec, own?.slots, targets]);
}

/** What can be stored once the group is quiet. */
function detailsOf({ nodes, shards, version, moves, ...rest }: Group): string {
  const addresses = nodes.map(({ host, port, remote }) => [host, port, remote]);
  const layout = shards.map(({ id, slots, nodes, fate, awaitsSecond }) => [id, slots, nodes, fate, awaitsSecond]);
  return JSON.stringify([addresses, layout, rest]);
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

/** A power cut may have torn an interim copy, or brought back one that the file has overtaken. */
function readNewest({ path, waiting }: InterimFile, id: string): Stored {
  let newest = readStored(path, id);
  for (const next of waiting) {
    try {
      const { reign, copy } = readOwn(next, id);
      const isNewer =
        copy && newest.copy?.generation === copy.generation && copy.group.version > newest.copy.group.version;
      if (isNewer && reign?.deployment === newest.reign?.deployment) newest = { ...newest, copy };
    } catch (error) {
      if (!(error instanceof DamageError)) throw error;
    }
  }
  return newest;
}

export class Allegiance {
  readonly #file: InterimFile;
  readonly #node: NodeRecord;
  readonly #warn: (text: string) => void;
  /** What has been written, and the latest of that which is synced. */
  #stored: Stored;
  #synced: Stored;
  #current: Stored;
  #isBehind = false;

  /** `deployment` is the one in the node's identity, which has the last word. */
  constructor(dir: string, node: NodeRecord, deployment: string | null, warn: (text: string) => void) {
    this.#file = new InterimFile(join(dir, ALLEGIANCE_FILE));
    this.#node = node;
    this.#warn = warn;
    this.#stored = this.#synced = readNewest(this.#file, node.id);
    const { reign, roster } = this.#stored;
    const founding = deployment === null ? null : { deployment, lineage: deployment, generation: 0 };
    this.#current = reign?.deployment === deployment ? this.#stored : { reign: founding, roster, copy: null };
    if (this.#file.waiting.length > 0) this.#tryToStore();
  }

  /** Until then the node must neither let slots go nor delete their keys, or a rebuild could look for them here. */
  get knowsSlotsDurably(): boolean {
    return this.#synced === this.#stored && !this.#isBehind;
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

  /**
   * Call before acting on the group: a master must not send data to a node that its stored copy does not name. A change
   * of slots is synced as the writes to them are, so at once only if `syncsEachWrite`.
   */
  noteGroup(from: Reign, group: Group, syncsEachWrite = false): void {
    const serves = includesMember(group.nodes, this.#node) && shardOf(group, this.#node.id);
    if (!serves && this.#current.copy?.group.name !== group.name) return;
    this.#current = { ...this.#current, reign: from, copy: { generation: from.generation, group } };
    const { copy } = this.#stored;
    if (copy?.generation !== from.generation || this.#differ(outlineOf, copy.group, group)) this.#tryToStore();
    else if (this.#differ(holdingsOf, copy.group, group)) this.#tryToStore(syncsEachWrite);
    else if (syncsEachWrite && this.#differ(holdingsOf, (this.#synced.copy ?? copy).group, group)) this.#tryToStore();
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
    if (this.#isBehind || this.#current.roster !== this.#stored.roster || (now && !then)) this.#tryToStore();
    else if (!now || !then || now === then) return;
    else if (now.version - then.version > VERSION_DRIFT || this.#differ(detailsOf, now, then)) this.#tryToStore(false);
  }

  #differ(aspectOf: (group: Group, self: NodeId) => string, one: Group, other: Group): boolean {
    return aspectOf(one, this.#node.id) !== aspectOf(other, this.#node.id);
  }

  #obeys(from: Reign): boolean {
    const { reign } = this.#current;
    return reign === null || sameReign(reign, from);
  }

  /** A full disk must not keep a node from following its topology, which is how it hands over. */
  #tryToStore(waitsForDisk = true): void {
    try {
      if (waitsForDisk) this.#store(this.#current);
      else this.#storeSoon(this.#current);
    } catch (error) {
      this.#noteFailure(error as Error);
    }
  }

  #noteFailure({ message }: Error): void {
    this.#isBehind = true;
    this.#warn(`the node's copy of its group cannot be stored: ${message}`);
  }

  #store(stored: Stored): void {
    this.#file.replace(this.#textOf(stored));
    this.#stored = this.#synced = this.#current = stored;
    this.#isBehind = false;
  }

  #storeSoon(stored: Stored): void {
    this.#file.replaceSoon(this.#textOf(stored)).then(
      () => {
        if (this.#stored === stored) this.#synced = stored;
      },
      (error) => this.#noteFailure(error),
    );
    this.#stored = stored;
  }

  #textOf(stored: Stored): string {
    return versionedText(FORMAT, { owner: this.#node.id, ...stored });
  }
}

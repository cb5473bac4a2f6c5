// Whether a data command may run here now, must wait a moment, or belongs elsewhere. Pure.
import { isBelowMinimum } from '../../protocol/copies.ts';
import { type Refusal, refusals } from '../../protocol/resp/errors.ts';
import { SLOT_COUNT } from '../../protocol/slot.ts';
import type { Slots } from '../../protocol/slot-ranges.ts';
import { findNode, type Group, type NodeRecord, type Shard } from '../../protocol/topology.ts';
import type { ShardMember } from '../replication/shard-member.ts';

/** In place of a command's slot. */
export const NO_SLOT = -1;
export const MANY_SLOTS = -2;
export const KEY_TOO_LONG = -3;

export function joinRoutes(one: number, other: number): number {
  if (one === NO_SLOT || one === other) return other;
  return other === NO_SLOT ? one : MANY_SLOTS;
}

/** Most obstacles clear within a failover, and a short wait is kinder than an error that clients pass on. */
export const WAIT = Symbol('wait');
const WAIT_MS = 2500;
/** In place of a slot's owner: there is none, or its move is being decided. */
const NOBODY = -1;

export type Standing =
  /** A master, or a standalone node. */
  | 'serving'
  /** A master with too few members in sync to write. */
  | 'short'
  /** A master that is handing over. */
  | 'paused'
  | 'following'
  /** A replica whose shard is getting a new master, which may be this node. */
  | 'standing-by'
  /** A replica with none of the shard's data yet. */
  | 'loading'
  | 'spare'
  /** It was master, or has restarted, and does not know what it is now. */
  | 'unsure'
  /** A master that can reach neither a replica nor the sentinels. */
  | 'stranded';

/** A master with fewer members in sync than a write needs, whatever else it is doing. */
export function isShort({ mastership, shard, group }: ShardMember): boolean {
  return mastership !== undefined && group !== undefined && shard !== undefined && isBelowMinimum(group, shard);
}

export function standingOf(member: ShardMember, hasData: boolean): Standing {
  const { mastership, shard, self } = member;
  if (!shard) return member.isNamed ? 'spare' : 'unsure';
  if (mastership) {
    if (mastership.isStranded) return 'stranded';
    if (mastership.isPaused) return 'paused';
    return isShort(member) ? 'short' : 'serving';
  }
  if (shard.lastMaster === self.id) return 'unsure';
  if (!hasData) return 'loading';
  return shard.master === null || shard.switchoverTo === self.id ? 'standing-by' : 'following';
}

export class Admission {
  standing: Standing;
  /** After this, what has been waiting is refused. */
  waitUntil: number;
  isWaiting = true;
  logError: string | undefined;
  #group: Group | undefined;
  #heldSlots: Slots | undefined;
  #ownShard = -1;
  /** The place in the group's shards of each slot's owner. */
  readonly #owners = new Int16Array(SLOT_COUNT).fill(NOBODY);

  constructor(standing: Standing, now: number) {
    this.standing = standing;
    this.waitUntil = now + WAIT_MS;
  }

  get isSharded(): boolean {
    return this.#group?.spec?.kind === 'sharded';
  }

  /** Some slots are between two masters. */
  get holdsSlots(): boolean {
    return (this.#heldSlots?.length ?? 0) > 0;
  }

  /** Returns whether a command that was told to wait might now get another answer. */
  update(
    standing: Standing,
    group: Group | undefined,
    shard: Shard | undefined,
    heldSlots: Slots | undefined,
    now: number,
  ): boolean {
    const isRemapped = group !== this.#group || heldSlots !== this.#heldSlots;
    const changed = isRemapped || standing !== this.standing;
    if (standing !== this.standing || (heldSlots !== this.#heldSlots && heldSlots?.length))
      this.waitUntil = now + WAIT_MS;
    this.#heldSlots = heldSlots;
    if (isRemapped && group) this.#mapSlots(group, shard);
    const wasWaiting = this.isWaiting;
    this.standing = standing;
    this.isWaiting = now < this.waitUntil;
    return changed || wasWaiting !== this.isWaiting;
  }

  /** Undefined lets the command run. */
  check(writes: boolean, slot: number, readsReplica: boolean): Refusal | typeof WAIT | undefined {
    if (slot < NO_SLOT) return slot === MANY_SLOTS ? refusals.crossSlot : refusals.keyTooLong;
    const isOwn = slot === NO_SLOT || (this.#owners[slot] === this.#ownShard && this.#ownShard >= 0);
    if (isOwn && this.standing === 'serving' && this.logError === undefined) return undefined;
    if (!isOwn && this.standing !== 'unsure') return this.#redirect(slot) ?? this.#waitOr(refusals.slotNotServed);
    return this.#checkOwn(writes, slot, readsReplica || slot === NO_SLOT);
  }

  /** For a command that needs all of the shard's slots to be settled. */
  awaitDecision(): Refusal | typeof WAIT {
    return this.#waitOr(refusals.slotsMoving);
  }

  /** Undefined unless the slot is another shard's. */
  redirectionOf(slot: number): Refusal | undefined {
    return this.isSharded && this.#owners[slot] !== this.#ownShard ? this.#redirect(slot) : undefined;
  }

  #checkOwn(writes: boolean, slot: number, readsReplica: boolean): Refusal | typeof WAIT | undefined {
    const down = this.isSharded ? refusals.clusterDown : refusals.noMaster;
    const replicaServes = !writes && readsReplica;
    switch (this.standing) {
      case 'serving':
        return writes ? refusals.logFailing(this.logError ?? '') : undefined;
      case 'short':
        return writes ? this.#waitOr(refusals.tooFewReplicas) : undefined;
      case 'following':
        return replicaServes ? undefined : (this.#redirect(slot) ?? refusals.readOnly);
      case 'loading':
        return replicaServes ? refusals.loading : (this.#redirect(slot) ?? refusals.readOnly);
      case 'standing-by':
        return replicaServes ? undefined : this.#waitOr(down);
      case 'stranded':
        return down;
      case 'paused':
      case 'spare':
      case 'unsure':
        return this.#waitOr(down);
    }
  }

  #waitOr(refusal: Refusal): Refusal | typeof WAIT {
    return this.isWaiting ? WAIT : refusal;
  }

  #redirect(slot: number): Refusal | undefined {
    const shard = slot === NO_SLOT ? undefined : this.#group?.shards[this.#owners[slot]];
    if (!shard || !this.#group) return undefined;
    const { host, port } = findNode(this.#group, shard.lastMaster) as NodeRecord;
    return refusals.moved(slot, host, port);
  }

  #mapSlots(group: Group, own: Shard | undefined): void {
    this.#group = group;
    this.#ownShard = own ? group.shards.indexOf(own) : -1;
    this.#owners.fill(NOBODY);
    for (const [place, { slots }] of group.shards.entries()) {
      for (const [first, last] of slots) this.#owners.fill(place, first, last + 1);
    }
    for (const [first, last] of this.#heldSlots ?? []) this.#owners.fill(NOBODY, first, last + 1);
  }
}

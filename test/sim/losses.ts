// Which faults that destroy data the promise covers at a given moment. Others would prove nothing by losing a write.
import { includesMember, type Member } from '../../protocol/topology.ts';
import { type Invariants, isDataFile } from './invariants.ts';
import type { Server } from './server.ts';
import type { World } from './world.ts';

export class Losses {
  readonly #world: World;
  readonly #invariants: Invariants;
  /** Nodes that lost something and have not been refilled since. */
  readonly #robbed = new Set<Server>();

  constructor(world: World, invariants: Invariants) {
    this.#world = world;
    this.#invariants = invariants;
  }

  /** What is unsynced must be on another node, unless this one has promised that nothing acknowledged is unsynced. */
  mayLosePower(server: Server): boolean {
    if (this.#world.isRecovering) return server.role === 'sentinel' || this.#world.appendfsync === 'always';
    return this.#isSafeOnDisk(server) || !this.#world.isPromised || this.#othersAreWhole(server);
  }

  /** Another member must hold everything, and nothing may be under way that leaves this one alone. */
  mayLoseDisk(server: Server): boolean {
    const shard = this.#world.shardOf(server);
    if (this.#world.isRecovering) return false;
    if (!this.#world.isPromised) return true;
    if (!shard?.master || this.#invariants.wishedAt[shard.id] === shard.version) return false;
    const isLive = ({ id, incarnation }: Member): boolean =>
      this.#world.serverOf(id)?.node?.record.incarnation === incarnation;
    return shard.inSync.some((member) => member.id !== server.id && isLive(member)) && this.#othersAreWhole(server);
  }

  notePowerLoss(server: Server): void {
    const { files, durableFiles } = server.disk;
    const isAtRisk = [...files].some(
      ([path, file]) => isDataFile(path) && (file.syncedSize < file.size || durableFiles.get(path) !== file),
    );
    if (isAtRisk && !this.#isSafeOnDisk(server)) this.noteLoss(server);
  }

  noteLoss(server: Server): void {
    this.#robbed.add(server);
    for (const incarnation of this.#invariants.incarnations.get(server) ?? [])
      this.#invariants.spoiled.add(incarnation);
  }

  #isSafeOnDisk(server: Server): boolean {
    const members = this.#world.shardOf(server)?.inSync;
    const isAlone = members?.length === 1 && members[0].id === server.id;
    return server.role === 'sentinel' || this.#world.appendfsync === 'always' || isAlone;
  }

  #othersAreWhole(server: Server): boolean {
    for (const other of this.#robbed) {
      const self = other.node?.supervision?.member.self;
      if (self && includesMember(this.#world.shardOf(other)?.inSync ?? [], self)) this.#robbed.delete(other);
    }
    return [...this.#robbed].every((other) => other === server);
  }
}

// What must hold after every step of every process, and at every acknowledgement.
import { isDeepStrictEqual } from 'node:util';
import type { Sentinel } from '../../control-plane/sentinel.ts';
import type { Node } from '../../node/node.ts';
import type { Mastership } from '../../node/replication/mastership.ts';
import type { Supervision } from '../../node/replication/supervision.ts';
import { findShard, type Group, includesMember, type Member, type Shard } from '../../protocol/topology.ts';
import { MoveInvariants } from './move-invariants.ts';
import type { Disk } from './os/disk.ts';
import { running, type Thread } from './os/scheduler.ts';
import type { Server } from './server.ts';
import { ownerOf, owns, tagOf } from './tags.ts';
import type { World } from './world.ts';

export const isDataFile = (path: string): boolean => /\.(log|snapshot)$/.test(path);

function holds(disk: Disk, key: string, durably: boolean): boolean {
  return Array.from(durably ? disk.durableFiles : disk.files).some(
    ([path, { bytes, size, syncedSize }]) =>
      isDataFile(path) && bytes.subarray(0, durably ? syncedSize : size).includes(key),
  );
}

export class Invariants {
  /** Incarnations whose files a fault has robbed of something. */
  readonly spoiled = new Set<string>();
  /** Every incarnation of each node so far. */
  readonly incarnations = new Map<Server, string[]>();
  /** By shard, the latest version at which its master asked for another in-sync set. */
  readonly wishedAt: number[] = [];
  readonly moves: MoveInvariants;
  successionCount = 0;
  readonly #world: World;
  readonly #groups = new Map<number, Group>();
  readonly #lastSeen = new WeakMap<object, Group>();
  readonly #hasOpened = new WeakSet<Mastership>();
  readonly #leaders = new Map<unknown, string>();
  readonly #masters = new Map<string, string>();

  constructor(world: World) {
    this.#world = world;
    this.moves = new MoveInvariants(world);
    world.scheduler.afterStep = (thread) => this.#afterStep(thread);
  }

  acknowledged(key: string): void {
    const { isPromised, ledger, group } = this.#world;
    if (!isPromised) return;
    ledger.latestKeys.set(tagOf(key), key);
    this.#checkCopy(ownerOf(group, tagOf(key)) as Shard, key);
  }

  #afterStep(thread: Thread): void {
    const { exposed, main, name } = thread.process;
    const { node, sentinel } = exposed as Pick<Server, 'node' | 'sentinel'>;
    if (thread !== main) return;
    // A flush may have reached the replicas although its master died in the same step.
    if (node) this.moves.noticeFlush(node);
    if (!thread.process.isAlive) return;
    if (node) this.#checkNode(name, node);
    if (!sentinel) return;
    this.#checkGroup(name, sentinel, sentinel.supervisor.topology.groups[0]);
    if (this.spoiled.size > 0) this.#checkProofs(sentinel);
    const { raft } = exposed;
    if (raft?.isLeading)
      this.#checkUnique(
        this.#leaders,
        `${raft.term} of ${sentinel.quorum.lineage}${this.#world.wasRestored ? ', restored' : ''}`,
        raft.id,
        'Raft term',
      );
  }

  #checkNode(name: string, node: Node): void {
    const world = this.#world;
    const { self, group, shard, mastership } = (node.supervision as Supervision).member;
    if (!this.#lastSeen.has(node)) this.#meet(name, self);
    this.#checkGroup(name, node, group);
    this.moves.checkNode(name, node);
    if (!mastership || !shard) return;
    if (mastership.wantsInSync) this.wishedAt[shard.id] = Math.max(this.wishedAt[shard.id] ?? 0, shard.version);
    if (!includesMember(shard.inSync, self)) world.fail(`${name} is master without a topology that names this run`);
    if (mastership.confirmedOffset >= 0 && !this.#hasOpened.has(mastership)) this.#checkLeases(name, shard, mastership);
    const committed = findShard(world.group as Group, shard.id);
    if (!committed) return;
    // Sealing keeps the set, so the old master must still wait for all of it.
    if (committed.epoch !== shard.epoch && (committed.master !== null || committed.epoch !== shard.epoch + 1)) return;
    for (const { id, incarnation } of committed.inSync) {
      if (id !== self.id && !mastership.followers.get(incarnation)?.waited)
        world.fail(`${name} does not wait for ${world.serverOf(id)?.name}, which is in sync`);
    }
  }

  /** Rule 6: once a master may acknowledge a write, no earlier one may still read. */
  #checkLeases(name: string, { id, epoch }: Shard, opened: Mastership): void {
    const world = this.#world;
    this.#hasOpened.add(opened);
    for (const { node, process } of world.isPromised ? world.nodes : []) {
      const { mastership, shard } = node?.supervision?.member ?? {};
      if (!mastership || shard?.id !== id || shard.epoch >= epoch || !process) continue;
      // One that knows of no slots has no key to read, and is given none in an epoch that is over.
      if (shard.slots.length === 0) continue;
      if (mastership.leaseUntil > process.clockAt(Math.max(running.thread.time, process.main.time)))
        world.fail(`${process.name} may still read in epoch ${shard.epoch}, and ${name} may write in epoch ${epoch}`);
    }
  }

  /** Rule 7: a member that lost something never claims that its log is whole. */
  #checkProofs({ supervisor }: Sentinel): void {
    const { nodes = [], shards = [] } = this.#world.group ?? {};
    for (const { id, incarnation } of shards.flatMap(({ inSync }) => inSync)) {
      const node = this.spoiled.has(incarnation) && nodes.find((each) => each.id === id);
      if (node && !this.spoiled.has(node.incarnation) && supervisor.reportOf(node)?.whole)
        this.#world.fail(`${this.#world.serverOf(id)?.name} claims a whole log after a loss`);
    }
  }

  #meet(name: string, { id, incarnation }: Member): void {
    const server = this.#world.nodes.find((each) => each.name === name) as Server;
    const known = this.incarnations.get(server) ?? [];
    server.id = id;
    if (!known.includes(incarnation)) this.incarnations.set(server, [...known, incarnation]);
  }

  /** Rule 1: a version means one thing to everybody, and nobody goes back to an earlier one. */
  #checkGroup(name: string, holder: object, group: Group | undefined): void {
    const world = this.#world;
    const before = this.#lastSeen.get(holder);
    if (!group || group === before || (world.isRecovering && group.shards.length === 0)) return;
    this.#lastSeen.set(holder, group);
    if (before && group.version < before.version) world.fail(`${name} went back to version ${group.version}`);
    if (!isDeepStrictEqual(this.#groups.get(group.version) ?? group, group) && !world.wasRestored)
      world.fail(`${name} has another topology at version ${group.version}`);
    this.#groups.set(group.version, group);
    if (group.version <= (world.group?.version ?? 0)) return;
    const latest = world.group;
    world.group = group;
    world.groups.push(group);
    this.moves.checkCommit(latest, group);
    for (const shard of group.shards) this.#checkStep(latest && findShard(latest, shard.id), shard);
    for (const listener of world.commitListeners.splice(0)) listener();
  }

  /** Rule 4: an epoch has one master, and an election takes only nodes that were fenced. */
  #checkStep(before: Shard | undefined, shard: Shard): void {
    if (before && shard.version === before.version && isDeepStrictEqual(before, shard)) return;
    if (before && (shard.version <= before.version || shard.epoch < before.epoch))
      this.#world.fail(`shard ${shard.id} went from version ${before.version} to ${shard.version}`);
    const master = shard.inSync.find(({ id }) => id === shard.master)?.incarnation ?? 'nobody';
    this.#checkUnique(this.#masters, `${shard.epoch} of shard ${shard.id}`, master, 'epoch');
    for (const [tag, key] of this.#world.ledger.latestKeys) if (owns(shard, tag)) this.#checkCopy(shard, key);
    if (before && shard.lastMaster !== before.lastMaster) this.successionCount++;
    if (before?.master !== null || shard.version !== before.version + 1) return;
    for (const member of shard.master === null ? [] : shard.inSync) {
      const server = this.#world.serverOf(member.id);
      const { self, shard: its } = server?.node?.supervision?.member ?? {};
      if (self?.incarnation === member.incarnation && its && its.epoch < before.epoch)
        this.#world.fail(`${server?.name} is elected in sync, and was never fenced`);
    }
  }

  /** Rule 2: what was acknowledged is in the log of every member, and on the disk of one that is alone. */
  #checkCopy({ inSync }: Shard, key: string): void {
    const world = this.#world;
    const durably = inSync.length === 1 || world.appendfsync === 'always';
    for (const { id, incarnation } of inSync) {
      const server = world.serverOf(id);
      // A rebuilt set names no run, and promises only that one of its members has everything.
      if (!server || /^0+$/.test(incarnation) || this.spoiled.has(incarnation) || holds(server.disk, key, durably))
        continue;
      world.fail(
        `${server.name} is in sync, and the acknowledged ${key} is not ${durably ? 'on its disk' : 'in its files'}`,
      );
    }
  }

  #checkUnique(holders: Map<unknown, string>, office: unknown, holder: string, what: string): void {
    if ((holders.get(office) ?? holder) !== holder) this.#world.fail(`${what} ${office} has two holders`);
    holders.set(office, holder);
  }
}

// Rule 9: what must hold of slots and their keys, at every commit and after every step of a node.
import type { Node } from '../../node/node.ts';
import type { Supervision } from '../../node/replication/supervision.ts';
import { SLOT_COUNT } from '../../protocol/slot.ts';
import { countSlots, includesSlot, unionOf } from '../../protocol/slot-ranges.ts';
import {
  findShard,
  type Group,
  includesMember,
  type Member,
  masterMember,
  type Shard,
  shardOf,
} from '../../protocol/topology.ts';
import { contentsOf, differenceOf, hasKey } from './contents.ts';
import { ownerOf, owns, slotOfTag, tagOf } from './tags.ts';
import type { World } from './world.ts';

const memberOf = (node: Node): Supervision['member'] => (node.supervision as Supervision).member;

const wouldServe = ({ frontend }: Node, slot: number): boolean =>
  [false, true].some((writes) => frontend.admission.check(writes, slot, false) === undefined);

export class MoveInvariants {
  readonly #world: World;
  readonly #flushCounts = new WeakMap<Node, number>();
  /** The id of the last move for which each source paused. */
  readonly #pausedMoves = new WeakMap<Node, string>();
  readonly #hadKeys = new WeakSet<Node>();

  constructor(world: World) {
    this.#world = world;
  }

  checkNode(name: string, node: Node): void {
    this.#checkServing(name, node);
    this.#checkPause(name, node);
    this.#checkKeeping(name, node);
    this.#checkDropping(name, node);
  }

  checkCommit(before: Group | undefined, group: Group): void {
    const world = this.#world;
    const slots = group.shards.flatMap((shard) => shard.slots);
    if (slots.length > 0 && [slots, unionOf(slots)].some((each) => countSlots(each) !== SLOT_COUNT))
      world.fail(`at version ${group.version}, a slot has no owner, or two`);
    // A rebuilt group may have forgotten a handover that no node had heard of.
    if (!before || (world.isRecovering && group.version !== before.version + 1)) return;
    for (const tag of world.tags) {
      const [source, target] = [ownerOf(before, tag), ownerOf(group, tag)];
      if (source && target && source.id !== target.id) this.#checkHandover(before, group, tag, source, target);
    }
    for (const { name, node } of world.nodes) if (node) this.#checkServing(name, node);
  }

  /** The keys that a node showed must be of slots that it had at some version since `version`. */
  checkShown(node: Node, version: number, keys: readonly string[], keyCount: number): void {
    const world = this.#world;
    const views = world.groups.filter((each) => each.version >= version);
    const tags = world.tags.filter((tag) => views.some((view) => owns(shardOf(view, node.record.id), tag)));
    const foreign = keys.find((key) => !tags.includes(tagOf(key)));
    if (foreign !== undefined || (tags.length === 0 && keyCount > 0))
      world.fail(`${world.serverOf(node.record.id)?.name} shows ${foreign ?? 'a key'}, whose slot it does not have`);
  }

  noticeFlush(node: Node): void {
    const world = this.#world;
    if (!world.hasFlushes) return;
    const count = node.frontend.meter.tallies.find(({ command }) => command.name === 'flushall')?.callCount ?? 0;
    if (count === (this.#flushCounts.get(node) ?? 0)) return;
    this.#flushCounts.set(node, count);
    const { shard, group } = memberOf(node);
    const tags = world.tags.filter((tag) => owns(shard, tag));
    world.note('run', `${world.serverOf(node.record.id)?.name} flushes ${tags.join(' ')} at version ${group?.version}`);
    world.ledger.noteFlush(node, tags);
  }

  /** A master of an epoch that has ended can confirm nothing. Of the others, only the owner may serve a slot. */
  #checkServing(name: string, node: Node): void {
    const world = this.#world;
    const { shard, mastership } = memberOf(node);
    const committed = mastership && shard && world.group && findShard(world.group, shard.id);
    if (!committed || committed.epoch !== shard.epoch || !node.keyspace.slotted) return;
    for (const tag of world.tags) {
      if (!owns(committed, tag) && wouldServe(node, slotOfTag(tag)))
        world.fail(`${name} would serve ${tag}, which belongs to shard ${ownerOf(world.group, tag)?.id}`);
    }
  }

  /** Even a source whose epoch has ended stays paused, since it cannot know that. */
  #checkPause(name: string, node: Node): void {
    const { moves, member } = node.supervision as Supervision;
    if (!moves.isActive) return;
    const paused = moves.reports.find(({ stage }) => stage === 'paused');
    if (paused) this.#pausedMoves.set(node, paused.id);
    const move = member.group?.moves.find(({ id }) => id === this.#pausedMoves.get(node));
    if (move && wouldServe(node, move.slots[0][0]))
      this.#world.fail(`${name} serves the slots of a move that awaits its decision`);
  }

  /** Nobody deletes a slot's keys before the commit that takes the slot from it, or it from the shard. */
  #checkKeeping(name: string, node: Node): void {
    const { group, ledger } = this.#world;
    const shard = group && shardOf(group, node.record.id);
    if (!shard || !includesMember(shard.inSync, node.record)) return;
    for (const [tag, key] of ledger.latestKeys) {
      if (owns(shard, tag) && !hasKey(node, key))
        this.#world.fail(`${name} is in sync, and does not have the acknowledged ${key}`);
    }
  }

  #checkDropping(name: string, node: Node): void {
    const { group, shard } = memberOf(node);
    if (node.keyspace.keyCount > 0) this.#hadKeys.add(node);
    else if (this.#hadKeys.delete(node) && !shard && !group?.released.some(({ id }) => id === node.record.id))
      this.#world.fail(`${name} has dropped its data, and was not released`);
  }

  #checkHandover(before: Group, group: Group, tag: string, source: Shard, target: Shard): void {
    const world = this.#world;
    if (source.fate === 'abandoned' || group.version !== before.version + 1) return;
    const move = before.moves.find(({ slots }) => includesSlot(slots, slotOfTag(tag)));
    if (move?.fromEpoch !== source.epoch || move.toEpoch !== target.epoch)
      world.fail(`${tag} went to shard ${target.id} without a move of the present epochs`);
    world.count('handovers');
    /** A node that has heard of the commit may have acted on it. */
    const unawareNode = (member: Member | undefined): Node | undefined => {
      const node = world.serverOf(member?.id)?.node;
      const isSameRun = node !== undefined && node.record.incarnation === member?.incarnation;
      return isSameRun && (memberOf(node).group?.version ?? 0) < group.version ? node : undefined;
    };
    const giver = unawareNode(masterMember(source));
    if (!giver || !unawareNode(masterMember(target)) || !world.isPromised) return;
    const given = contentsOf(giver, tag);
    for (const member of target.inSync) {
      const taker = unawareNode(member);
      const key = taker && differenceOf(given, contentsOf(taker, tag));
      if (key) world.fail(`at the handover, ${world.serverOf(member.id)?.name} differs from the source in ${key}`);
    }
  }
}

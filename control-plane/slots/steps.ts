// Cuts a group's orders into the moves that can begin now, and says what holds up the rest. Pure.

import { formatAddress } from '../../protocol/address.ts';
import { isBelowMinimum } from '../../protocol/copies.ts';
import { countSlots, eachSlot, firstSlots, type Slots } from '../../protocol/slot-ranges.ts';
import {
  findNode,
  findShard,
  type Group,
  includesMember,
  type Move,
  nodesOf,
  type Shard,
} from '../../protocol/topology.ts';
import type { Evidence } from '../health/evidence.ts';
import { holdingsIn } from './holdings.ts';
import { bytesBySlot, bytesHeldBy, bytesIn, describeLack, type Room, roomIn, type Sizes, sizesIn } from './room.ts';
import type { SlotEvidence } from './surveys.ts';

/** An abort loses one move's work, and its data is on both shards until it ends. */
const MOVE_BYTES = 256 << 20;
const LAST_SLOT_LULL_MS = 500;

export interface NextMoves {
  readonly moves: Move[];
  /** Of the orders that wait for more than their turn. */
  readonly obstacles: string[];
}

/** Why the shard can neither give nor take slots now. */
export function unfitnessOf(group: Group, shard: Shard, evidence: Evidence): string | undefined {
  const master = findNode(group, shard.master);
  const report = master && evidence.reportOf(master);
  if (!master || !report || evidence.healthOf(master) !== 'up') return 'has no master';
  if (shard.switchoverTo !== null || report.leaving) return 'is switching over';
  return report.logError === null ? undefined : 'cannot write its log';
}

/** Data should not go to fewer copies than it is about to have. A replica that is gone holds nothing up. */
function wantOfCopies(group: Group, shard: Shard, evidence: Evidence): string | undefined {
  if (isBelowMinimum(group, shard)) return 'has too few nodes in sync';
  const joining = nodesOf(group, shard).find(
    (node) => !node.remote && evidence.healthOf(node) === 'up' && !includesMember(shard.inSync, node),
  );
  return joining && shard.slots.length === 0 ? `waits for ${formatAddress(joining)} to be in sync` : undefined;
}

/** The first of the equal parts that the slots make, cut short where it would not fit. */
function firstPartOf(due: Slots, sizes: Sizes, freeBytes: number): Slots {
  const dueBytes = bytesIn(due, sizes);
  const partBytes = dueBytes > MOVE_BYTES ? dueBytes / Math.ceil(dueBytes / MOVE_BYTES) : Number.POSITIVE_INFINITY;
  let [count, bytes] = [0, 0];
  for (const slot of eachSlot(due)) {
    const next = bytes + sizes(slot);
    if (next > Math.max(0, freeBytes) || bytes >= partBytes || (bytes > 0 && next > MOVE_BYTES)) break;
    [count, bytes] = [count + 1, next];
  }
  return firstSlots(due, count);
}

/** What can go now of the slots that are due from a source with keys. If it is none, perhaps why. */
function partFor(
  group: Group,
  source: Shard,
  target: Shard,
  due: Slots,
  evidence: SlotEvidence,
): { slots: Slots; lack?: string } {
  const room = roomIn(group, target, evidence) as Room;
  // No survey is needed where even all that the source holds would do.
  if (bytesHeldBy(group, source, evidence) <= Math.min(MOVE_BYTES, room.bytes)) return { slots: due };
  const loads = evidence.surveys?.loadsOf(source);
  if (!loads && evidence.surveys?.isAwaiting(source)) return { slots: [] };
  const sizes = sizesIn(group, source, evidence, bytesBySlot(loads ?? []));
  const slots = firstPartOf(due, sizes, room.bytes);
  if (slots.length > 0) return { slots };
  return { slots, lack: describeLack(room, bytesIn(due, sizes) - room.bytes, `those from shard ${source.id}`) };
}

/**
 * A shard's last slot goes by itself, after a lull. node-redis drops its connection to a master that has left the slot
 * map, and fails the commands that are on their way there; by then only those of one slot can be.
 */
function sparingLastSlot(slots: Slots, group: Group, source: Shard, evidence: SlotEvidence): Slots {
  const count = countSlots(slots);
  if (count < countSlots(source.slots)) return slots;
  if (count > 1) return firstSlots(slots, count - 1);
  return evidence.unchangedForMs(group, source) < LAST_SLOT_LULL_MS ? [] : slots;
}

export function nextMoves(group: Group, evidence: SlotEvidence): NextMoves {
  const moves: Move[] = [];
  const obstacles = new Set<string>();
  const { reassignment } = group;
  if (!reassignment) return { moves, obstacles: [] };
  /** An abandoned shard's slots go even then: they carry no keys, and nobody serves them meanwhile. */
  const isHeld = group.isPaused && reassignment.cause !== 'operator';
  const isFit = (shard: Shard, trouble: string | undefined): boolean => {
    if (trouble && !isHeld) obstacles.add(`Slots wait for shard ${shard.id}, which ${trouble}.`);
    return trouble === undefined;
  };
  const busy = [...group.moves];
  const holdingsOf = holdingsIn(group.shards);
  for (const order of reassignment.orders) {
    const target = findShard(group, order.to);
    if (!target || !isFit(target, unfitnessOf(group, target, evidence) ?? wantOfCopies(group, target, evidence)))
      continue;
    for (const [source, ordered] of holdingsOf(order.slots)) {
      const hasKeys = source.fate !== 'abandoned';
      // Taking keys in costs more than sending them, so a second import at once would only hold up the first's handover.
      const isInTheWay = ({ from, to }: Move): boolean =>
        hasKeys ? from === source.id || to === target.id : from === source.id && to === target.id;
      if ((hasKeys && isHeld) || busy.some(isInTheWay)) continue;
      const due = hasKeys ? sparingLastSlot(ordered, group, source, evidence) : ordered;
      if (due.length === 0 || (hasKeys && !isFit(source, unfitnessOf(group, source, evidence)))) continue;
      const { slots, lack } = hasKeys ? partFor(group, source, target, due, evidence) : { slots: due };
      if (!isFit(target, lack) || slots.length === 0) continue;
      const id = `${group.version}.${source.id}.${target.id}`;
      const move = { id, from: source.id, to: target.id, fromEpoch: source.epoch, toEpoch: target.epoch, slots };
      for (const list of [moves, busy]) list.push(move);
    }
  }
  return { moves, obstacles: [...obstacles] };
}

// Cuts a group's orders into the moves that can begin now, and says what holds up the rest. Pure.
import { formatAddress } from '../../protocol/address.ts';
import { countSlots, eachSlot, firstSlots, type Slots, unionOf, withoutSlots } from '../../protocol/slot-ranges.ts';
import {
  findNode,
  findShard,
  type Group,
  includesMember,
  type Move,
  nodesOf,
  type Order,
  type Shard,
} from '../../protocol/topology.ts';
import type { Evidence } from '../health/evidence.ts';
import { holdingsIn } from './holdings.ts';
import { bytesBySlot, bytesHeldBy, bytesIn, describeLack, type Room, roomIn, type Sizes, sizesIn } from './room.ts';
import type { SlotEvidence } from './surveys.ts';

/** An abort loses one move's work, and its data is on both shards until it ends. */
const MOVE_BYTES = 256 << 20;
/** A master that took in more at once would keep its clients waiting. */
const MAX_IMPORTS = 1;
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

export function lacksCopies({ spec }: Group, shard: Shard): boolean {
  return shard.inSync.length < (spec?.minInSync ?? 1);
}

/** Data should not go to fewer copies than it is about to have. A replica that is gone holds nothing up. */
function wantOfCopies(group: Group, shard: Shard, evidence: Evidence): string | undefined {
  if (lacksCopies(group, shard)) return 'has too few nodes in sync';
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
  order: Order,
  { from, slots: due }: Pick<Move, 'from' | 'slots'>,
  imports: readonly Move[],
  evidence: SlotEvidence,
): { slots: Slots; lack?: string } {
  const room = roomIn(group, findShard(group, order.to) as Shard, evidence) as Room;
  const sources = [from, ...imports.map((move) => move.from)].map((id) => findShard(group, id) as Shard);
  const held = sources.map((source) => bytesHeldBy(group, source, evidence));
  // No survey is needed where even all that the sources hold would do.
  if (held[0] <= MOVE_BYTES && held.reduce((sum, bytes) => sum + bytes) <= room.bytes) return { slots: due };
  const loads = sources.map((source) => evidence.surveys?.loadsOf(source));
  if (sources.some((source, index) => !loads[index] && evidence.surveys?.isAwaiting(source))) return { slots: [] };
  const surveyed = bytesBySlot(loads.flatMap((known) => known ?? []));
  const [sizes, ...others] = sources.map((source) => sizesIn(group, source, evidence, surveyed));
  const comingBytes = imports.reduce((sum, { slots }, index) => sum + bytesIn(slots, others[index]), 0);
  const slots = firstPartOf(due, sizes, room.bytes - comingBytes);
  // What has arrived of other imports counts twice, so there may be room once they end.
  if (slots.length > 0 || imports.length > 0) return { slots };
  return { slots, lack: describeLack(room, bytesIn(due, sizes) - room.bytes, `those from shard ${from}`) };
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
    const imports = busy.filter(({ to }) => to === target.id);
    const waiting = withoutSlots(order.slots, unionOf(...imports.map(({ slots }) => slots)));
    for (const [source, ordered] of holdingsOf(waiting)) {
      const hasKeys = source.fate !== 'abandoned';
      if (imports.length >= MAX_IMPORTS || (hasKeys && (isHeld || busy.some(({ from }) => from === source.id))))
        continue;
      const due = hasKeys ? sparingLastSlot(ordered, group, source, evidence) : ordered;
      if (due.length === 0 || (hasKeys && !isFit(source, unfitnessOf(group, source, evidence)))) continue;
      const { slots, lack } = hasKeys
        ? partFor(group, order, { from: source.id, slots: due }, imports, evidence)
        : { slots: due };
      if (!isFit(target, lack) || slots.length === 0) continue;
      const id = `${group.version}.${source.id}.${target.id}`;
      const move = { id, from: source.id, to: target.id, fromEpoch: source.epoch, toEpoch: target.epoch, slots };
      for (const list of [moves, busy, imports]) list.push(move);
    }
  }
  return { moves, obstacles: [...obstacles] };
}

// Whether a shard has the memory for slots that are to come to it. Pure.
import { formatAddress } from '../../protocol/address.ts';
import type { SlotLoad } from '../../protocol/slot-loads.ts';
import { countSlots, eachSlot, type Slots } from '../../protocol/slot-ranges.ts';
import { findNode, type Group, type NodeRecord, nodesOf, type Order, type Shard } from '../../protocol/topology.ts';
import type { Evidence } from '../health/evidence.ts';
import { holdingsIn } from './holdings.ts';

/** A node that was filled to the brim would refuse its clients' writes. */
const RESERVED_SHARE = 0.1;

export interface Room {
  /** Negative if the node has eaten into its reserve. */
  readonly bytes: number;
  readonly node: NodeRecord;
}

/** Of the live node that has least, since each must hold all the shard's data. Undefined if none reports. */
export function roomIn(group: Group, shard: Shard, evidence: Evidence): Room | undefined {
  const rooms = nodesOf(group, shard).flatMap((node) => {
    const report = evidence.healthOf(node) === 'up' ? evidence.reportOf(node) : undefined;
    return report ? [{ bytes: report.roomBytes - RESERVED_SHARE * (report.usedBytes + report.roomBytes), node }] : [];
  });
  return rooms.sort((left, right) => left.bytes - right.bytes)[0];
}

export function bytesHeldBy(group: Group, shard: Shard, evidence: Evidence): number {
  const master = findNode(group, shard.master);
  const report = master && evidence.reportOf(master);
  return report && report.keys > 0 ? report.usedBytes : 0;
}

/** The memory of a slot. */
export type Sizes = (slot: number) => number;

/** Slots that are not surveyed count as if all the shard's held the same. */
export function sizesIn(group: Group, shard: Shard, evidence: Evidence, surveyed: ReadonlyMap<number, number>): Sizes {
  const meanBytes = bytesHeldBy(group, shard, evidence) / countSlots(shard.slots);
  return (slot) => surveyed.get(slot) ?? meanBytes;
}

export const bytesBySlot = (loads: readonly SlotLoad[]): Map<number, number> =>
  new Map(loads.map(({ slot, memoryBytes }) => [slot, memoryBytes]));

export function bytesIn(slots: Slots, sizes: Sizes): number {
  let bytes = 0;
  for (const slot of eachSlot(slots)) bytes += sizes(slot);
  return bytes;
}

export function describeLack({ node }: Room, missingBytes: number, what: string): string {
  const missing =
    missingBytes < 1 << 20 ? `${Math.ceil(missingBytes / 1024)} KB` : `${Math.ceil(missingBytes / (1 << 20))} MB`;
  return `lacks ${missing} of memory on ${formatAddress(node)} for ${what}; raise that node's maxmemory, give it more memory, or delete keys`;
}

/**
 * Why the orders might not all be carried out, if so: cheaper and more cautious than a forecast, for the leader's own
 * plans. `loads` may be of any of the group's shards, or of none.
 */
export function misfitOf(
  group: Group,
  orders: readonly Order[],
  evidence: Evidence,
  loads: readonly SlotLoad[],
): string | undefined {
  const surveyed = bytesBySlot(loads);
  const holdingsOf = holdingsIn(group.shards);
  const rooms = new Map(group.shards.map((shard) => [shard.id, roomIn(group, shard, evidence)]));
  const freed = new Map<number, number>();
  const intakes = new Set(
    orders.map(({ to, slots }) => {
      const parts = [...holdingsOf(slots)].map(([source, held]) => ({
        from: source.id,
        bytes: bytesIn(held, sizesIn(group, source, evidence, surveyed)),
      }));
      return { to, parts, bytes: parts.reduce((sum, { bytes }) => sum + bytes, 0) };
    }),
  );
  const freeBytesIn = (id: number): number => (rooms.get(id)?.bytes ?? Number.POSITIVE_INFINITY) + (freed.get(id) ?? 0);
  // What a shard gives makes room only once it has gone, so full shards cannot swap.
  while (intakes.size > 0) {
    const intake = [...intakes].find(({ to, bytes }) => bytes <= Math.max(0, freeBytesIn(to)));
    if (!intake) {
      const [{ to, bytes }] = intakes;
      return `Shard ${to} ${describeLack(rooms.get(to) as Room, bytes - freeBytesIn(to), 'the slots that it would get')}.`;
    }
    intakes.delete(intake);
    for (const { from, bytes } of intake.parts) freed.set(from, (freed.get(from) ?? 0) + bytes);
  }
  return undefined;
}

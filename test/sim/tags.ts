// The few slots that hold a run's keys.
import { slotOf } from '../../protocol/slot.ts';
import { includesSlot } from '../../protocol/slot-ranges.ts';
import type { Group, Shard } from '../../protocol/topology.ts';

/** The first two are on different shards of a new group. */
const SLOTS = new Map(['{b}', '{a}', '{c}', '{d}'].map((tag) => [tag, slotOf(Buffer.from(tag), 0, tag.length)]));

export const TAGS = [...SLOTS.keys()];

export const tagOf = (key: string): string => key.slice(0, TAGS[0].length);

export const slotOfTag = (tag: string): number => SLOTS.get(tag) as number;

export const owns = (shard: Shard | undefined, tag: string): boolean =>
  includesSlot(shard?.slots ?? [], slotOfTag(tag));

export const ownerOf = (group: Group | undefined, tag: string): Shard | undefined =>
  group?.shards.find((shard) => owns(shard, tag));

// Checks of the JSON that a node reads. They are written out because nodes do not load the schema library.
import type { EpochStart, FromSentinel, Reign, ToFollower } from './link.ts';
import type { Edition, UpdateHeader } from './link-frames.ts';
import type { Slots } from './slot-ranges.ts';
import { findNode, findShard, type Group, type Member, type Move, type Shard } from './topology.ts';

export const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && (value as number) >= 0;
const isText = (value: unknown): boolean => typeof value === 'string';

export function isListOf<Item>(list: readonly Item[] | undefined, isItem: (item: Item) => boolean): boolean {
  return Array.isArray(list) && list.every((item) => item !== null && isItem(item));
}

const isMember = ({ id, incarnation }: Member): boolean => isText(id) && isText(incarnation);
const isReign = (reign: Reign): boolean =>
  isText(reign?.deployment) && isText(reign.lineage) && isCount(reign.generation);

export function isHistory(history: readonly EpochStart[]): boolean {
  return isListOf(history, (start) => [start.epoch, start.startOffset].every(isCount) && isText(start.writer));
}

const isSlots = (slots: Slots): boolean => isListOf(slots, (range) => isListOf(range, isCount));

function isShardOf(group: Group, shard: Shard): boolean {
  return (
    [shard.id, shard.version, shard.epoch].every(isCount) &&
    isSlots(shard.slots) &&
    isListOf(shard.inSync, isMember) &&
    [shard.nodes, shard.leaving].every((ids) => isListOf(ids, isText)) &&
    findNode(group, shard.lastMaster) !== undefined
  );
}

function isMoveOf(group: Group, { id, from, to, fromEpoch, toEpoch, slots }: Move): boolean {
  const hasShards = [from, to].every((shardId) => findShard(group, shardId));
  return isText(id) && hasShards && [fromEpoch, toEpoch].every(isCount) && isSlots(slots);
}

export function isGroup(group: Group): boolean {
  const { spec } = group ?? {};
  return (
    isCount(group?.version) &&
    (spec === null || [spec?.minInSync, spec?.downAfterMs, spec?.busyAfterMs].every(isCount)) &&
    isListOf(group.nodes, (node) => isMember(node) && isText(node.host) && isCount(node.port)) &&
    isListOf(group.shards, (shard) => isShardOf(group, shard)) &&
    isListOf(group.moves, (move) => isMoveOf(group, move)) &&
    isListOf(group.released, ({ id, version }) => isText(id) && isCount(version))
  );
}

const isEdition = (edition: Edition): boolean => isCount(edition?.version) && isCount(edition.checksum);

export function isUpdateHeader({ reign, base, edition }: UpdateHeader): boolean {
  return isReign(reign) && isEdition(edition) && (base === null || isEdition(base));
}

export function isFromSentinel(message: FromSentinel): boolean {
  if (message.type === 'survey') return typeof message.bySlot === 'boolean';
  if (!isReign(message.reign)) return false;
  if (message.type === 'roster')
    return isListOf(message.roster?.sentinels, ({ host, port }) => isText(host) && isCount(port));
  return message.type === 'claim';
}

export function isToFollower(message: ToFollower): boolean {
  if (message.type === 'full') return isCount(message.offset) && isHistory(message.history);
  return ['introduction', 'resume', 'release'].includes(message.type);
}

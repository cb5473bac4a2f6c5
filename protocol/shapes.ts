// Checks of the JSON that a node reads. They are written out because nodes do not load the schema library.
import type { EpochStart, FromSentinel, Reign, ToFollower } from './link.ts';
import type { Group, Member, Shard } from './topology.ts';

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

function isShardOf({ nodes }: Group, shard: Shard): boolean {
  const isNode = (id: string | null): boolean => nodes.some((node) => node.id === id);
  return (
    [shard.id, shard.version, shard.epoch].every(isCount) &&
    isListOf(shard.slots, (range) => isListOf(range, isCount)) &&
    isListOf(shard.inSync, isMember) &&
    isListOf(shard.nodes, isText) &&
    isNode(shard.lastMaster)
  );
}

function isGroup(group: Group): boolean {
  const { spec } = group ?? {};
  return (
    isCount(group?.version) &&
    (spec === null || [spec?.minInSync, spec?.downAfterMs, spec?.busyAfterMs].every(isCount)) &&
    isListOf(group.nodes, (node) => isMember(node) && isText(node.host) && isCount(node.port)) &&
    isListOf(group.shards, (shard) => isShardOf(group, shard))
  );
}

export function isFromSentinel(message: FromSentinel): boolean {
  if (message.type === 'heard') return true;
  if (!isReign(message.reign)) return false;
  if (message.type === 'group') return isGroup(message.group);
  if (message.type === 'roster')
    return isListOf(message.roster?.sentinels, ({ host, port }) => isText(host) && isCount(port));
  return message.type === 'claim';
}

export function isToFollower(message: ToFollower): boolean {
  if (message.type === 'full') return isCount(message.offset) && isHistory(message.history);
  return ['introduction', 'resume', 'release'].includes(message.type);
}

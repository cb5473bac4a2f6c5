// The colour that ties a shard's rows to its slots on the map.

/** As many as the theme defines. None is red, amber or green, which are for status. */
const COLOUR_COUNT = 6;

export function shardColour(shardId: number): string {
  return `var(--shard-${shardId % COLOUR_COUNT})`;
}

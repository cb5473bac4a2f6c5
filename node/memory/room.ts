// How much more data a node can take in from another shard.
import type { Keyspace } from '../engine/keyspace.ts';

/** A cache makes room by evicting, though not from what is on its way in. */
const EVICTABLE_SHARE = 0.5;

export function roomOf({ settings, usedBytes }: Keyspace): number {
  const { maxmemory, maxmemoryPolicy } = settings;
  if (maxmemory === 0) return Number.MAX_SAFE_INTEGER;
  const evictableBytes = maxmemoryPolicy.startsWith('allkeys') ? Math.floor(EVICTABLE_SHARE * maxmemory) : 0;
  return Math.max(evictableBytes, maxmemory - usedBytes);
}

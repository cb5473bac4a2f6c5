// How many copies of a shard its master and the sentinels both insist on, when it is their choice.
import type { Group, GroupSpec, Shard } from './topology.ts';

/** With fewer, a shard refuses writes, or is one failure from losing data although it was declared with replicas. */
export function safeCountOf({ replicas, minInSync }: GroupSpec): number {
  return Math.min(1 + replicas, Math.max(2, minInSync));
}

export function isBelowMinimum({ spec }: Group, { inSync, awaitsSecond }: Shard): boolean {
  return !awaitsSecond && inSync.length < (spec?.minInSync ?? 1);
}

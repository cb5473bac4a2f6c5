// What INFO says of memory, eviction and expiry.
import { totalmem } from 'node:os';
import type { InfoFields } from '../../runtime/resp/info.ts';
import type { Ref } from '../engine/arena.ts';
import type { Database } from '../engine/database.ts';
import { EMPTY_KEYSPACE_BYTES, type Keyspace } from '../engine/keyspace.ts';

const TTL_SAMPLES = 256;
const TTL_SEARCHES = 8;

export interface MemoryFigures {
  readonly usedBytes: number;
  readonly peakBytes: number;
  /** Keys and values. The rest of what is used is overhead. */
  readonly datasetBytes: number;
  /** Freed cells in pages that are still held. */
  readonly spareBytes: number;
  readonly residentBytes: number;
}

export function measureMemory(keyspace: Keyspace): MemoryFigures {
  return {
    usedBytes: keyspace.usedBytes,
    peakBytes: keyspace.notePeak(),
    datasetBytes: keyspace.stores.reduce((sum, store) => sum + store.usedBytes, 0),
    spareBytes: keyspace.spareBytes,
    residentBytes: process.memoryUsage.rss(),
  };
}

export function humanBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return power === 0 ? `${bytes}B` : `${(bytes / 1024 ** power).toFixed(2)}${'KMGT'[power - 1]}`;
}

const sized = (name: string, bytes: number): InfoFields => ({ [name]: bytes, [`${name}_human`]: humanBytes(bytes) });
const percentage = (part: number, whole: number): string => `${((100 * part) / Math.max(1, whole)).toFixed(2)}%`;

/** The Memory section. */
export function memoryFields(keyspace: Keyspace): InfoFields {
  const { usedBytes, peakBytes, datasetBytes, spareBytes, residentBytes } = measureMemory(keyspace);
  const { maxmemory, maxmemoryPolicy } = keyspace.settings;
  return {
    ...sized('used_memory', usedBytes),
    ...sized('used_memory_rss', residentBytes),
    ...sized('used_memory_peak', peakBytes),
    used_memory_peak_perc: percentage(usedBytes, peakBytes),
    used_memory_overhead: usedBytes - datasetBytes,
    used_memory_startup: EMPTY_KEYSPACE_BYTES,
    used_memory_dataset: datasetBytes,
    used_memory_dataset_perc: percentage(datasetBytes, usedBytes - EMPTY_KEYSPACE_BYTES),
    allocator_allocated: usedBytes,
    allocator_active: usedBytes + spareBytes,
    ...sized('total_system_memory', totalmem()),
    ...sized('maxmemory', maxmemory),
    maxmemory_policy: maxmemoryPolicy,
    allocator_frag_ratio: (1 + spareBytes / usedBytes).toFixed(2),
    allocator_frag_bytes: spareBytes,
    mem_fragmentation_ratio: (residentBytes / usedBytes).toFixed(2),
    mem_fragmentation_bytes: residentBytes - usedBytes,
    mem_not_counted_for_evict: 0,
    mem_allocator: 'picket-arena',
    lazyfree_pending_objects: 0,
  };
}

/** The keyspace's part of the Stats section. */
export function keyspaceStatsFields(keyspace: Keyspace): InfoFields {
  return {
    expired_keys: keyspace.expiredCount,
    evicted_keys: keyspace.evictedCount,
    keyspace_hits: keyspace.hitCount,
    keyspace_misses: keyspace.missCount,
  };
}

export function resetKeyspaceStats(keyspace: Keyspace): void {
  keyspace.expiredCount = keyspace.evictedCount = keyspace.hitCount = keyspace.missCount = 0;
}

/** The Keyspace section. */
export function keyspaceFields({ databases }: Keyspace): InfoFields {
  const lineOf = (db: Database): string =>
    `keys=${db.size},expires=${db.store.records.shownExpiringCount},avg_ttl=${averageTtlMs(db)}`;
  return Object.fromEntries(databases.filter((db) => db.size > 0).map((db) => [`db${db.index}`, lineOf(db)]));
}

/** From a sample: the order of the index has nothing to do with deadlines. */
function averageTtlMs(db: Database): number {
  const { records } = db.store;
  if (records.shownExpiringCount === 0) return 0;
  const refs: Ref[] = [];
  let cursor = db.collectExpiring(0, TTL_SAMPLES, refs);
  for (let count = 1; count < TTL_SEARCHES && cursor !== 0 && refs.length === 0; count++)
    cursor = db.collectExpiring(cursor, TTL_SAMPLES, refs);
  const ttls = refs.map((ref) => records.deadlineOf(ref) - db.now).filter((ttl) => ttl > 0);
  return Math.round(ttls.reduce((sum, ttl) => sum + ttl, 0) / Math.max(1, ttls.length));
}

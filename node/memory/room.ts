// How much more data a node can take in from another shard.
import { freemem, totalmem } from 'node:os';
import type { Keyspace } from '../engine/keyspace.ts';

/** A cache makes room by evicting, though not from what is on its way in. */
const EVICTABLE_SHARE = 0.5;
const SAMPLE_MS = 1000;
/** Free memory never stands still, and each change of a report costs a longer heartbeat. */
const IGNORED_SHARE = 1 / 32;

/** Of the machine, and within the container's limit. */
function freeBytes(): number {
  const residentBytes = process.memoryUsage.rss();
  // Only Linux counts its file cache as free. A container's own figure does not either, and the log fills that cache.
  const inMachine = process.platform === 'linux' ? freemem() : totalmem() - residentBytes;
  const limit = process.constrainedMemory();
  return limit > 0 ? Math.min(inMachine, limit - residentBytes) : inMachine;
}

interface Ceiling {
  /** The most that the keyspace could hold. */
  readonly bytes: number;
  readonly sampledAt: number;
}

const ceilings = new WeakMap<Keyspace, Ceiling>();

function ceilingOf(keyspace: Keyspace): number {
  const [last, now] = [ceilings.get(keyspace), performance.now()];
  if (last && now < last.sampledAt + SAMPLE_MS) return last.bytes;
  const sampled = keyspace.usedBytes + keyspace.spareBytes + freeBytes();
  const bytes = last && Math.abs(sampled - last.bytes) < IGNORED_SHARE * last.bytes ? last.bytes : sampled;
  ceilings.set(keyspace, { bytes, sampledAt: now });
  return bytes;
}

export function roomOf(keyspace: Keyspace): number {
  const { maxmemory, maxmemoryPolicy } = keyspace.settings;
  const evictableBytes = maxmemoryPolicy.startsWith('allkeys') ? Math.floor(EVICTABLE_SHARE * maxmemory) : 0;
  return Math.max(evictableBytes, (maxmemory || ceilingOf(keyspace)) - keyspace.usedBytes);
}

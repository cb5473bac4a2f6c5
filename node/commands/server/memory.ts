// OBJECT and MEMORY: how keys are kept, and the memory that they take. None of them counts as a use of its key.
import type { Slice } from '../../../protocol/bytes.ts';
import type { MEMORY_COMMANDS } from '../../../protocol/commands/table.ts';
import { parseInt64 } from '../../../protocol/integer.ts';
import { type Refusal, refusals } from '../../../protocol/resp/errors.ts';
import type { Ref } from '../../engine/arena.ts';
import type { Entry } from '../../engine/entry.ts';
import { EMPTY_KEYSPACE_BYTES } from '../../engine/keyspace.ts';
import { STRING } from '../../engine/record.ts';
import { VALUE_TYPES } from '../../engine/value-types.ts';
import { humanBytes, measureMemory } from '../../memory/report.ts';
import type { NodeCall, NodeHandlers } from '../call.ts';

/** Redis's name for a string depends on this length. */
const MAX_EMBEDDED_BYTES = 44;
/** What Node.js and the node's buffers may take without anything being amiss. */
const USUAL_RUNTIME_BYTES = 192 << 20;

const notTracked = (reason: string): Refusal =>
  refusals.because(
    `${reason} not tracked. Please note that when switching between policies at runtime LRU and LFU data will take some time to adjust.`,
  );

const aboutKey =
  (answer: (call: NodeCall, ref: Ref, entry: Entry) => string | number) =>
  (call: NodeCall): void => {
    const { args, db, reply } = call;
    const entry = db.inspect(args.key(2));
    reply.value(entry ? answer(call, db.store.records.find(entry.key), entry) : null);
  };

function encodingOfString(value: Slice): string {
  if (value.length > MAX_EMBEDDED_BYTES) return 'raw';
  return parseInt64(value) === undefined ? 'embstr' : 'int';
}

const keyBytes = aboutKey(({ db: { store, size } }, ref) => {
  return store.bytesOf(ref) + Math.round(store.records.indexSize.bytes / size);
});

function stats({ node: { keyspace }, reply }: NodeCall): void {
  const { usedBytes, peakBytes, datasetBytes, spareBytes, residentBytes } = measureMemory(keyspace);
  const { keyCount } = keyspace;
  const netBytes = usedBytes - EMPTY_KEYSPACE_BYTES;
  const tablesOf = (bytes: number) => ({ 'overhead.hashtable.main': bytes, 'overhead.hashtable.expires': 0 });
  const databases = keyspace.databases.filter(({ size }) => size > 0);
  const counts = Object.entries({
    'peak.allocated': peakBytes,
    'total.allocated': usedBytes,
    'startup.allocated': EMPTY_KEYSPACE_BYTES,
    ...Object.fromEntries(databases.map((db) => [`db.${db.index}`, tablesOf(db.store.records.indexSize.bytes)])),
    'overhead.total': usedBytes - datasetBytes,
    'keys.count': keyCount,
    'keys.bytes-per-key': keyCount === 0 ? 0 : Math.floor(netBytes / keyCount),
    'dataset.bytes': datasetBytes,
    'allocator.allocated': usedBytes,
    'allocator.active': usedBytes + spareBytes,
    'allocator-fragmentation.bytes': spareBytes,
    'fragmentation.bytes': residentBytes - usedBytes,
  });
  const ratios = Object.entries({
    'dataset.percentage': (100 * datasetBytes) / Math.max(1, netBytes),
    'peak.percentage': (100 * usedBytes) / peakBytes,
    'allocator-fragmentation.ratio': 1 + spareBytes / usedBytes,
    fragmentation: residentBytes / usedBytes,
  });
  reply.map(counts.length + ratios.length);
  for (const [name, count] of counts) {
    reply.text(name);
    reply.value(count);
  }
  for (const [name, ratio] of ratios) {
    reply.text(name);
    reply.double(ratio);
  }
}

function doctor({ node: { keyspace, frontend }, reply }: NodeCall): void {
  const { usedBytes, residentBytes } = measureMemory(keyspace);
  const findings = [`The data takes ${humanBytes(usedBytes)}, and the process ${humanBytes(residentBytes)}.`];
  if (frontend.eviction.isFull)
    findings.push(
      'Writes are refused: raise maxmemory, delete keys, or choose a maxmemory-policy that can evict them.',
    );
  if (residentBytes > 1.5 * usedBytes + USUAL_RUNTIME_BYTES)
    findings.push('Much of the process is not data. Look for large buffers in CLIENT LIST, or try MEMORY PURGE.');
  if (findings.length === 1) findings.push('Nothing looks wrong.');
  reply.verbatim(`${findings.join('\n')}\n`);
}

export const memoryHandlers: NodeHandlers<typeof MEMORY_COMMANDS> = {
  'object|encoding': aboutKey(({ db }, ref, entry) =>
    entry.type === STRING ? encodingOfString(db.store.stringOf(ref)) : VALUE_TYPES[entry.type].encodingOf(entry),
  ),

  'object|refcount': aboutKey(() => 1),

  'object|idletime': aboutKey(({ db }, ref, { keyspace: { usage } }) => {
    if (usage.isCounting) throw notTracked('An LFU maxmemory policy is selected, idle time');
    return Math.floor(usage.idleMsOf(db.store.records.usageOf(ref)) / 1000);
  }),

  'object|freq': aboutKey(({ db }, ref, { keyspace: { usage } }) => {
    if (!usage.isCounting) throw notTracked('An LFU maxmemory policy is not selected, access frequency');
    return usage.frequencyOf(db.store.records.usageOf(ref));
  }),

  // Every value knows its size, so nothing is sampled.
  'memory|usage'(call) {
    const { args } = call;
    for (let at = 3; at < args.count; at += 2)
      if (!args.is(at, 'samples') || args.integer(at + 1) < 0) throw refusals.syntax;
    keyBytes(call);
  },

  'memory|purge'({ node, reply }) {
    node.frontend.upkeep.release.ask();
    reply.ok();
  },

  'memory|stats': stats,
  'memory|doctor': doctor,
  'memory|malloc-stats': ({ reply }) => reply.text('Stats not supported for the current allocator'),
};

// Touches the memory that a batch of lookups will need. One lookup misses the cache twice, each miss waiting on the
// last; in tight loops over many keys the processor overlaps them.
import { type Arena, NO_REF, offsetOf, type Ref } from './arena.ts';
import type { KeyTable } from './key-table.ts';
import { sizeOf, TYPE_MASK } from './record.ts';
import type { Records } from './records.ts';

const MAX_KEYS = 128;
/** A typical record's last bytes, which are often on the next cache line. */
const RECORD_TAIL = 48;
const LINE_BYTES = 64;
/** Beyond this the processor has seen the pattern, and fetches ahead by itself. */
const COLLECTION_BYTES = 512;

const tables: KeyTable[] = [];
const cellsOf: Int32Array[] = [];
const hashes = new Int32Array(MAX_KEYS);
const homes = new Int32Array(MAX_KEYS);
const refs = new Int32Array(MAX_KEYS);
/** Loads that feed nothing would be optimized away. */
const sink = new Int32Array(1);
let count = 0;

export function expectLookup(records: Records, slot: number, hash: number): void {
  if (count === MAX_KEYS) return;
  const table = records.tableOf(slot, hash);
  tables[count] = table;
  cellsOf[count] = table.cells;
  hashes[count] = hash;
  homes[count++] = table.homeOf(hash);
}

/** The lookups that were expected must all be in these records. */
export function touchExpected(records: Records): void {
  if (count > 1) {
    const length = count;
    let sum = 0;
    for (let index = 0; index < length; index++) sum ^= cellsOf[index][homes[index]];
    for (let index = 0; index < length; index++) {
      const table = tables[index];
      refs[index] = table.refAt(table.probe(hashes[index], homes[index]));
    }
    sink[0] = sum;
    touchRecords(records, refs, length);
  }
  count = 0;
}

/** Lets go of the tables of past batches, which may belong to a store that is gone. */
export function forgetExpected(): void {
  tables.length = cellsOf.length = count = 0;
}

export function touchRecords({ arena }: Records, found: ArrayLike<Ref>, length: number): void {
  let sum = 0;
  let firstBytes = 0;
  for (let index = 0; index < length; index++) {
    const ref = found[index];
    if (ref === NO_REF) continue;
    const { bytes } = arena.blockOf(ref);
    const at = offsetOf(ref);
    sum ^= bytes[at] ^ bytes[Math.min(at + RECORD_TAIL, bytes.length - 1)];
    firstBytes |= bytes[at];
  }
  if (firstBytes & TYPE_MASK) sum ^= touchCollections(arena, found, length);
  sink[0] ^= sum;
}

/** A packed collection is usually searched from end to end. */
function touchCollections(arena: Arena, found: ArrayLike<Ref>, length: number): number {
  let sum = 0;
  for (let index = 0; index < length; index++) {
    const ref = found[index];
    if (ref === NO_REF) continue;
    const { bytes, view } = arena.blockOf(ref);
    const start = offsetOf(ref);
    const last = start + Math.min(sizeOf(view, start), COLLECTION_BYTES) - 1;
    for (let at = last; at > start + RECORD_TAIL; at -= LINE_BYTES) sum ^= bytes[at];
  }
  return sum;
}

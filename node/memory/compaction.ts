// Empties the pages that deletions have left sparse, by moving their records into the gaps of other pages.
import type { Ref } from '../engine/arena.ts';
import type { Keyspace } from '../engine/keyspace.ts';
import type { Store } from '../engine/store.ts';

/** Up to this much, and this share of what is in use, gaps are left for new keys to fill. */
const TOLERATED_BYTES = 1 << 20;
const TOLERATED_SHARE = 0.1;
const STEP_CELLS = 32;

/** Moves a few records. False if there are none to move. Call between commands. */
export function compactStep({ stores }: Keyspace): boolean {
  const store = stores.find((one) => mayMove(one) && one.records.arena.isDraining) ?? stores.find(isSparse);
  if (store === undefined) return false;
  const { records } = store;
  const refs: Ref[] = [];
  if (records.arena.isDraining) records.arena.collectDraining(STEP_CELLS, refs);
  else records.arena.startDraining();
  for (const ref of refs) records.relocate(ref);
  return true;
}

/** A snapshot follows addresses, so it would miss a record that moved, or meet it twice. */
function mayMove({ records, walks }: Store): boolean {
  return walks.length === 0 && records.arena.hasRoom;
}

function isSparse(store: Store): boolean {
  const { arena } = store.records;
  if (!mayMove(store)) return false;
  arena.dropEmptyPages();
  return arena.spareBytes > Math.max(TOLERATED_BYTES, TOLERATED_SHARE * arena.usedBytes);
}

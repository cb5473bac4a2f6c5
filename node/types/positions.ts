// Walking, sampling and scanning a collection whose elements have no rank, whichever form it has.

/** Names an element until the collection changes. Positions rise along a walk. */
export type Position = number;
/** Before the first element, and after the last. */
export const NO_POSITION = -1;

/** Up to this many picks are told apart by remembering them. */
const MAX_REMEMBERED_PICKS = 1 << 20;
const PIECE_BYTES = 8192;
/** What a step is taken to cost beside its operands. */
const STEP_BYTES = 8;

export interface Positions {
  readonly size: number;
  after(position: Position): Position;
  /** Every element is as likely as any other. There must be one. */
  random(): Position;
}

export type Visit = (position: Position) => void;

export const randomBelow = (bound: number): number => Math.floor(Math.random() * bound);

export function visitAll(collection: Positions, visit: Visit): void {
  for (let at = collection.after(NO_POSITION); at !== NO_POSITION; at = collection.after(at)) visit(at);
}

export function allPositions(collection: Positions): Int32Array {
  const positions = new Int32Array(collection.size);
  let count = 0;
  visitAll(collection, (position) => {
    positions[count++] = position;
  });
  return positions;
}

/** Visits `count` different elements, at most all, chosen fairly. `visit` must change nothing. */
export function sampleOf(collection: Positions, count: number, visit: Visit): void {
  let left = collection.size;
  if (count * 8 < left && count <= MAX_REMEMBERED_PICKS) {
    const picks = new Set<Position>();
    while (picks.size < count) picks.add(collection.random());
    for (const position of picks) visit(position);
    return;
  }
  for (let wanted = count, at = NO_POSITION; wanted > 0; left--) {
    at = collection.after(at);
    if (randomBelow(left) >= wanted) continue;
    wanted--;
    visit(at);
  }
}

/** Visits `count` elements, each chosen afresh. */
export function drawFrom(collection: Positions, count: number, visit: Visit): void {
  // A packed collection walks to each choice, so many choices are cheaper from a list.
  const listed = count > 64 && count * 8 > collection.size ? allPositions(collection) : undefined;
  for (let left = count; left > 0; left--) visit(listed ? listed[randomBelow(listed.length)] : collection.random());
}

/** For saving: it yields every few kilobytes. `visit` returns the bytes that it wrote. */
export function* visitInPieces(collection: Positions, visit: (position: Position) => number): Iterable<void> {
  let bytes = 0;
  for (let at = collection.after(NO_POSITION); at !== NO_POSITION; at = collection.after(at)) {
    if (bytes >= PIECE_BYTES) {
      yield;
      bytes = 0;
    }
    bytes += visit(at) + STEP_BYTES;
  }
}

// The difference between two versions of a group, whose size follows what changed.
import { ListIndex } from './list-index.ts';
import type { Group } from './topology.ts';

const LISTS = ['shards', 'nodes', 'moves', 'released'] as const;
type ListName = (typeof LISTS)[number];

interface Item {
  readonly id: string | number;
}

/** A run of the old list, an old item with some fields changed, or a new item. */
type Piece = readonly [start: number, count: number] | { readonly from?: number; readonly set: object };

export interface GroupPatch {
  readonly set: Partial<Omit<Group, ListName>>;
  /** Each list that changed, in its new order. */
  readonly lists: { readonly [Name in ListName]?: readonly Piece[] };
}

const ITEMS = new ListIndex(({ id }: Item) => id);

export function sameContent(left: unknown, right: unknown): boolean {
  return left === right || (typeof left === 'object' && JSON.stringify(left) === JSON.stringify(right));
}

/** Undefined if there are none. */
export function changedFields<Value extends object>(before: Value, after: Value): Partial<Value> | undefined {
  let changed: Partial<Value> | undefined;
  for (const name in after) {
    if (sameContent(before[name], after[name])) continue;
    changed ??= {};
    changed[name] = after[name];
  }
  return changed;
}

function piecesOf(before: readonly Item[], after: readonly Item[]): Piece[] {
  const pieces: Piece[] = [];
  let run: [number, number] | undefined;
  after.forEach((item, place) => {
    const from = before[place]?.id === item.id ? place : ITEMS.placeOf(before, item.id);
    const set = from < 0 ? item : before[from] !== item && changedFields(before[from], item);
    if (set) {
      pieces.push(from < 0 ? { set } : { from, set });
      run = undefined;
    } else if (run && run[0] + run[1] === from) {
      run[1]++;
    } else {
      run = [from, 1];
      pieces.push(run);
    }
  });
  return pieces;
}

function fieldsOf({ shards, nodes, moves, released, ...fields }: Group): GroupPatch['set'] {
  return fields;
}

/** With nothing `before`, it holds the whole group. */
export function patchBetween(before: Group | undefined, after: Group): GroupPatch {
  const changed = LISTS.filter((name) => before?.[name] !== after[name]);
  return {
    set: changedFields(before ? fieldsOf(before) : {}, fieldsOf(after)) ?? {},
    lists: Object.fromEntries(changed.map((name) => [name, piecesOf(before?.[name] ?? [], after[name])])),
  };
}

/** A spread would give each version a shape of its own, and V8 would compile the replication code anew for it. */
const merged = (...parts: (object | undefined)[]): object => Object.assign({}, ...parts);

function assembled(before: readonly object[], pieces: readonly Piece[]): readonly object[] {
  const items: object[] = [];
  const oldItem = (place: number): object => {
    if (!before[place] || items.length >= before.length + pieces.length) throw new RangeError('a patch does not fit');
    return before[place];
  };
  for (const piece of pieces) {
    if ('set' in piece) items.push(merged(piece.from === undefined ? undefined : oldItem(piece.from), piece.set));
    else for (let taken = 0; taken < piece[1]; taken++) items.push(oldItem(piece[0] + taken));
  }
  return items.length === before.length && items.every((item, place) => item === before[place]) ? before : items;
}

/** What did not change keeps its identity. Throws if the patch does not fit. */
export function patched(before: Group | undefined, { set, lists }: GroupPatch): Group {
  const assembledLists = LISTS.map((name) => {
    const pieces = lists[name];
    return [name, pieces ? assembled(before?.[name] ?? [], pieces) : before?.[name]];
  });
  return merged(before, set, Object.fromEntries(assembledLists)) as Group;
}

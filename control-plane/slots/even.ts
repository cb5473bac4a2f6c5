// The fewest slots to move so that the kept shards have the same number, give or take one, and the others none. Pure.
import { countSlots, type SlotRange, unionOf } from '../../protocol/slot-ranges.ts';
import type { Group, Order, Shard } from '../../protocol/topology.ts';

interface Account {
  readonly id: number;
  /** Negative while the shard has yet to get slots. */
  surplus: number;
  readonly gains: SlotRange[];
}

/** What a shard still has of one of its ranges. */
interface Run {
  readonly account: Account;
  first: number;
  last: number;
}

const lengthOf = ({ first, last }: Run): number => last - first + 1;

/** Only surplus moves, so the odd slots go to the shards that have most. */
function quotasOf(shards: readonly Shard[]): Map<number, number> {
  const total = countSlots(shards.flatMap(({ slots }) => slots));
  const kept = shards.filter(({ fate }) => fate === 'kept');
  const ranked = kept.toSorted((left, right) => countSlots(right.slots) - countSlots(left.slots));
  const [share, odd] = [Math.floor(total / kept.length), total % kept.length];
  return new Map(ranked.map(({ id }, rank) => [id, share + (rank < odd ? 1 : 0)]));
}

function cut(run: Run, end: 'first' | 'last', count: number): SlotRange {
  run.account.surplus -= count;
  run[end] += end === 'first' ? count : -count;
  return end === 'first' ? [run.first - count, run.first - 1] : [run.last + 1, run.last + count];
}

function give(account: Account, [first, last]: SlotRange): void {
  account.gains.push([first, last]);
  account.surplus += last - first + 1;
}

/** Where a shard with too many borders on one with too few, the border moves, which makes no new range. */
function shiftBorders(runs: readonly Run[]): void {
  const shift = (run: Run, end: 'first' | 'last', to: Account): void => {
    const count = Math.min(run.account.surplus, -to.surplus, lengthOf(run));
    if (count > 0) give(to, cut(run, end, count));
  };
  for (let index = 1; index < runs.length; index++) {
    shift(runs[index - 1], 'last', runs[index].account);
    shift(runs[index], 'first', runs[index - 1].account);
  }
}

/** Short ranges go whole, so that no shard splits more than one; that one where it touches other slots that go. */
function shedSurplus(runs: readonly Run[]): SlotRange[] {
  const shed: SlotRange[] = [];
  const lastSlots = new Set<number>();
  for (const run of runs.toSorted((left, right) => lengthOf(left) - lengthOf(right))) {
    if (lengthOf(run) > run.account.surplus || lengthOf(run) === 0) continue;
    lastSlots.add(run.last);
    shed.push(cut(run, 'last', lengthOf(run)));
  }
  for (const run of runs) {
    if (run.account.surplus <= 0 || lengthOf(run) === 0) continue;
    const range = cut(run, lastSlots.has(run.first - 1) ? 'first' : 'last', run.account.surplus);
    lastSlots.add(range[1]);
    shed.push(range);
  }
  return unionOf(shed);
}

function deal(loose: readonly SlotRange[], takers: Account[]): void {
  for (const [first, last] of loose) {
    for (let slot = first; slot <= last; ) {
      const count = Math.min(last - slot + 1, -takers[0].surplus);
      give(takers[0], [slot, slot + count - 1]);
      slot += count;
      if (takers[0].surplus === 0) takers.shift();
    }
  }
}

/** The result has at most one more range for each shard. Empty if the group is even, or keeps no shard. */
export function evenOrders({ shards }: Pick<Group, 'shards'>): Order[] {
  const quotas = quotasOf(shards);
  if (quotas.size === 0) return [];
  const accounts = shards.map(
    ({ id, slots }): Account => ({ id, surplus: countSlots(slots) - (quotas.get(id) ?? 0), gains: [] }),
  );
  if (accounts.every(({ surplus }) => surplus === 0)) return [];
  const runs = shards
    .flatMap(({ slots }, index) => slots.map(([first, last]): Run => ({ account: accounts[index], first, last })))
    .sort((left, right) => left.first - right.first);
  shiftBorders(runs);
  const takers = accounts.filter(({ surplus }) => surplus < 0);
  deal(shedSurplus(runs), takers);
  return accounts.filter(({ gains }) => gains.length > 0).map(({ id, gains }) => ({ to: id, slots: unionOf(gains) }));
}

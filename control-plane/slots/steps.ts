// Cuts a group's orders into the moves that can begin now, and says what holds up the rest. Pure.
import { formatAddress } from '../../protocol/address.ts';
import { commonSlots, countSlots, firstSlots, type Slots, withoutSlots } from '../../protocol/slot-ranges.ts';
import {
  findNode,
  findShard,
  type Group,
  includesMember,
  type Move,
  nodesOf,
  type Shard,
} from '../../protocol/topology.ts';
import type { Evidence } from '../health/evidence.ts';

/** An abort loses one move's work, and its data is on both shards until it ends. */
const MOVE_BYTES = 256 << 20;
/** A master that took in more at once would keep its clients waiting. */
const MAX_IMPORTS = 4;

export interface NextMoves {
  readonly moves: Move[];
  /** Of the orders that wait for more than their turn. */
  readonly obstacles: string[];
}

/** Why the shard can neither give nor take slots now. */
export function unfitnessOf(group: Group, shard: Shard, evidence: Evidence): string | undefined {
  const master = findNode(group, shard.master);
  const report = master && evidence.reportOf(master);
  if (!master || !report || evidence.healthOf(master) !== 'up') return 'has no master';
  if (shard.switchoverTo !== null || report.leaving) return 'is switching over';
  return report.logError === null ? undefined : 'cannot write its log';
}

export function lacksCopies({ spec }: Group, shard: Shard): boolean {
  return shard.inSync.length < (spec?.minInSync ?? 1);
}

/** Data should not go to fewer copies than it is about to have. A replica that is gone holds nothing up. */
function wantOfCopies(group: Group, shard: Shard, evidence: Evidence): string | undefined {
  if (lacksCopies(group, shard)) return 'has too few nodes in sync';
  const joining = nodesOf(group, shard).find(
    (node) => !node.remote && evidence.healthOf(node) === 'up' && !includesMember(shard.inSync, node),
  );
  return joining && shard.slots.length === 0 ? `waits for ${formatAddress(joining)} to be in sync` : undefined;
}

/** As if all the shard's slots held the same. */
function bytesIn(slots: Slots, group: Group, shard: Shard, evidence: Evidence): number {
  const master = findNode(group, shard.master);
  return (((master && evidence.reportOf(master)?.usedBytes) ?? 0) * countSlots(slots)) / countSlots(shard.slots);
}

export function nextMoves(group: Group, evidence: Evidence): NextMoves {
  const moves: Move[] = [];
  const obstacles = new Set<string>();
  const { reassignment } = group;
  if (!reassignment || (group.isPaused && reassignment.cause !== 'operator')) return { moves, obstacles: [] };
  const isFit = (shard: Shard, trouble: string | undefined): boolean => {
    if (trouble) obstacles.add(`Slots wait for shard ${shard.id}, which ${trouble}.`);
    return trouble === undefined;
  };
  const busy = [...group.moves];
  for (const order of reassignment.orders) {
    const target = findShard(group, order.to);
    if (!target || !isFit(target, unfitnessOf(group, target, evidence) ?? wantOfCopies(group, target, evidence)))
      continue;
    const imports = (): Move[] => busy.filter(({ to }) => to === target.id);
    const waiting = withoutSlots(
      order.slots,
      imports()
        .flatMap(({ slots }) => slots)
        .sort(([left], [right]) => left - right),
    );
    for (const source of group.shards) {
      const hasKeys = source.fate !== 'abandoned';
      if (imports().length >= MAX_IMPORTS || (hasKeys && busy.some(({ from }) => from === source.id))) continue;
      const due = commonSlots(waiting, source.slots);
      if (due.length === 0 || (hasKeys && !isFit(source, unfitnessOf(group, source, evidence)))) continue;
      const parts = Math.max(1, Math.ceil(bytesIn(due, group, source, evidence) / MOVE_BYTES));
      const slots = firstSlots(due, Math.ceil(countSlots(due) / parts));
      const id = `${group.version}.${source.id}.${target.id}`;
      const move = { id, from: source.id, to: target.id, fromEpoch: source.epoch, toEpoch: target.epoch, slots };
      moves.push(move);
      busy.push(move);
    }
  }
  return { moves, obstacles: [...obstacles] };
}

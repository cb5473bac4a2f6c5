// Keeps a group even by itself, as its `balance` asks, and is slow to act so that it does not chase noise. Pure.
import type { SlotLoad } from '../../protocol/slot-loads.ts';
import { countSlots, eachSlot } from '../../protocol/slot-ranges.ts';
import {
  type Group,
  type GroupSpec,
  includesMember,
  nodesOf,
  type Order,
  type Shard,
} from '../../protocol/topology.ts';
import type { Evidence } from '../health/evidence.ts';
import type { Change } from '../topology/changes.ts';
import { reassignmentOf } from '../topology/move-steps.ts';
import { type Measure, rebalanceOrders, weightsOf } from './rebalance.ts';
import { bytesHeldBy, misfitOf } from './room.ts';
import { unfitnessOf } from './steps.ts';
import type { Surveys } from './surveys.ts';

export const DEFAULT_BALANCE_AFTER_MS = 60_000;
/** A shard is uneven when it is off the mean by this share of it, and by this amount. */
const THRESHOLDS: Record<Measure, { share: number; amount: number }> = {
  slots: { share: 0.02, amount: 2 },
  memory: { share: 0.2, amount: 16 << 20 },
  traffic: { share: 0.2, amount: 1000 },
};
const LOOKS_PER_WAIT = 10;
const LONGEST_GAP_MS = 10_000;
/** These are in units of `balanceAfterMs`. */
const REST = 5;
const LONGEST_WAIT = 64;
/** After this many of its present waits with no rebalancing, a group's wait is halved. */
const CALM = 16;

type Surveyor = Evidence & { readonly surveys: Surveys };

interface Watch {
  readonly by: Measure;
  /** It doubles with each rebalancing, so a load that keeps shifting is soon left alone. */
  wait: number;
  calmSince: number;
  lookAt: number;
  /** Since when each uneven shard has been so, by its id and its side of the mean. */
  unevenSince: Map<string, number>;
  /** When the slots' loads were asked for, once the wait is over. */
  dueAt: number | undefined;
  isRebalancing: boolean;
}

function isSettled(group: Group, spec: GroupSpec, evidence: Surveyor): boolean {
  const isWhole = (shard: Shard): boolean => {
    const local = nodesOf(group, shard).filter(({ remote }) => !remote);
    const isInSync = local.every((node) => evidence.healthOf(node) === 'up' && includesMember(shard.inSync, node));
    return isInSync && local.length > spec.replicas && shard.leaving.length === 0 && shard.fate === 'kept';
  };
  if (group.isPaused || group.shards.length !== spec.shards) return false;
  return group.shards.every((shard) => isWhole(shard) && unfitnessOf(group, shard, evidence) === undefined);
}

const isKnown = <Value>(value: Value | undefined): value is Value => value !== undefined;

/** Only traffic has to be asked for, and then only each shard's total. */
function weigh(group: Group, { by, lookAt }: Watch, evidence: Surveyor): (number | undefined)[] {
  return group.shards.map((shard) => {
    if (by === 'slots') return countSlots(shard.slots);
    return by === 'memory' ? bytesHeldBy(group, shard, evidence) : evidence.surveys.trafficOf(shard, lookAt);
  });
}

function marginOf(by: Measure, totalWeight: number, { shards }: Group): number {
  return Math.max((THRESHOLDS[by].share * totalWeight) / shards.length, THRESHOLDS[by].amount);
}

/** Where one slot causes the imbalance, what can be moved around it may make no difference. */
function isWorthwhile(group: Group, by: Measure, orders: readonly Order[], loads: readonly SlotLoad[]): boolean {
  if (by === 'slots') return orders.length > 0;
  const weights = weightsOf(by, loads);
  const moved = orders.flatMap(({ slots }) => [...eachSlot(slots)]).reduce((sum, slot) => sum + weights[slot], 0);
  const total = weights.reduce((sum, weight) => sum + weight);
  return moved >= marginOf(by, total, group) / 2;
}

/** The leader runs one. A new leader starts the waits again. */
export class Balancer {
  /** By group. */
  readonly #watches = new Map<string, Watch>();

  /** Call at least once a second. It costs nothing for a group that does not balance. */
  plan(group: Group, evidence: Surveyor, now: number): Change | undefined {
    const { spec, name } = group;
    if (!spec || spec.balance === 'off' || group.shards.length < 2) {
      this.#watches.delete(name);
      return undefined;
    }
    const watch = this.#watchOf(name, spec.balance, now);
    const afterMs = spec.balanceAfterMs;
    if (group.reassignment !== null) {
      if (group.reassignment.cause === 'balance' && !watch.isRebalancing)
        watch.wait = Math.min(2 * watch.wait, LONGEST_WAIT);
      watch.isRebalancing = true;
      watch.calmSince = now;
      startOver(watch, now + REST * afterMs);
      return undefined;
    }
    watch.isRebalancing = false;
    watch.lookAt = Math.min(watch.lookAt, now + REST * afterMs);
    if (now < watch.lookAt) return undefined;
    // Masters did not answer, or this sentinel was not leading: what happened meanwhile is unknown.
    if (now - watch.lookAt > LONGEST_GAP_MS) startOver(watch, now);
    if (now - watch.calmSince > CALM * watch.wait * afterMs)
      [watch.wait, watch.calmSince] = [Math.ceil(watch.wait / 2), now];
    if (!isSettled(group, spec, evidence)) startOver(watch, now + afterMs / LOOKS_PER_WAIT);
    else if (watch.dueAt === undefined) look(group, watch, afterMs, evidence, now);
    return watch.dueAt === undefined ? undefined : rebalance(group, watch, watch.dueAt, evidence, now);
  }

  #watchOf(name: string, by: Measure, now: number): Watch {
    const known = this.#watches.get(name);
    if (known?.by === by) return known;
    const watch = {
      by,
      wait: 1,
      calmSince: now,
      lookAt: now,
      unevenSince: new Map(),
      dueAt: undefined,
      isRebalancing: false,
    };
    this.#watches.set(name, watch);
    return watch;
  }
}

function startOver(watch: Watch, lookAt: number): void {
  watch.unevenSince.clear();
  watch.dueAt = undefined;
  watch.lookAt = lookAt;
}

function look(group: Group, watch: Watch, afterMs: number, evidence: Surveyor, now: number): void {
  const weights = weigh(group, watch, evidence);
  if (!weights.every(isKnown)) return;
  const total = weights.reduce((sum, weight) => sum + weight);
  const margin = marginOf(watch.by, total, group);
  const uneven = group.shards.flatMap(({ id }, index) => {
    const excess = weights[index] - total / weights.length;
    return Math.abs(excess) > margin ? [`${id} ${Math.sign(excess)}`] : [];
  });
  watch.unevenSince = new Map(uneven.map((key) => [key, watch.unevenSince.get(key) ?? now]));
  if (now - Math.min(...watch.unevenSince.values()) >= watch.wait * afterMs) watch.dueAt = now;
  else watch.lookAt = now + afterMs / LOOKS_PER_WAIT;
}

/** It plans once. If that comes to nothing, or the change is lost, the wait starts again. */
function rebalance(group: Group, watch: Watch, dueAt: number, evidence: Surveyor, now: number): Change | undefined {
  const { by } = watch;
  const surveyed = group.shards.map((shard) => evidence.surveys.loadsOf(shard, dueAt));
  if (!surveyed.every(isKnown)) return undefined;
  startOver(watch, now);
  const loads = surveyed.flat();
  const orders = rebalanceOrders(group, by, loads);
  if (!isWorthwhile(group, by, orders, loads) || misfitOf(group, orders, evidence, loads)) return undefined;
  const set = { reassignment: reassignmentOf('balance', orders) };
  const why = `moving ${set.reassignment?.slotCount} slots, as the shards have stayed uneven by ${by}`;
  return { type: 'place', group: group.name, groupVersion: group.version, shards: [], forget: [], set, why };
}

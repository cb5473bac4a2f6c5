// Carries out a group's orders: begins moves, and decides each by its masters' reports. Pure.
import { isBelowMinimum } from '../../protocol/copies.ts';
import type { MoveReport } from '../../protocol/link.ts';
import { countSlots } from '../../protocol/slot-ranges.ts';
import { findShard, type Group, type Move, masterMember, type Shard } from '../../protocol/topology.ts';
import type { Evidence } from '../health/evidence.ts';
import type { Change } from '../topology/changes.ts';
import { nextMoves } from './steps.ts';

/** Also lets a flush that goes from master to master end before its keys can move again. */
const FIRST_REST_MS = 1000;
const LONGEST_REST_MS = 30_000;

interface Setback {
  readonly move: string;
  readonly reason: string;
  readonly restMs: number;
  readonly until: number;
  /** The orders that were left. Any progress ends the setback. */
  readonly orders: string;
}

/** What the master of one of the move's shards says of it. */
export function moveReportOf(group: Group, move: Move, shardId: number, evidence: Evidence): MoveReport | undefined {
  const master = masterMember(findShard(group, shardId) as Shard);
  return master && evidence.reportOf(master)?.moves.find(({ id }) => id === move.id);
}

export const describeMove = ({ from, to, slots }: Pick<Move, 'from' | 'to' | 'slots'>): string =>
  `${countSlots(slots)} slots from shard ${from} to shard ${to}`;

const ordersOf = (group: Group): string => JSON.stringify(group.reassignment?.orders);

/** Every sentinel runs one, so that each can say why moves are put off. Only the leader's changes are proposed. */
export class Mover {
  /** By group. */
  readonly #setbacks = new Map<string, Setback>();

  setbackOf(name: string): string | undefined {
    return this.#setbacks.get(name)?.reason;
  }

  plan(group: Group, evidence: Evidence, now: number): Change[] {
    const { name, version } = group;
    if (this.#setbacks.has(name) && this.#setbacks.get(name)?.orders !== ordersOf(group)) this.#setbacks.delete(name);
    if (group.reassignment === null) return [];
    const decisions = group.moves.flatMap((move) => this.#decide(group, move, evidence, now) ?? []);
    if (decisions.length > 0 || now < (this.#setbacks.get(name)?.until ?? now)) return decisions;
    const { moves } = nextMoves(group, evidence);
    if (moves.length === 0) return [];
    const [set, why] = [{ moves: [...group.moves, ...moves] }, `moving ${moves.map(describeMove).join(', ')}`];
    return [{ type: 'place', group: name, groupVersion: version, shards: [], forget: [], set, why }];
  }

  #decide(group: Group, move: Move, evidence: Evidence, now: number): Change | undefined {
    const { id, fromEpoch, toEpoch } = move;
    const subject = { group: group.name, move: id, fromEpoch, toEpoch };
    const [source, target] = [move.from, move.to].map((shardId) => moveReportOf(group, move, shardId, evidence));
    const isShort = isBelowMinimum(group, findShard(group, move.to) as Shard);
    const reason = target?.error ?? source?.error ?? (isShort ? 'the target has too few nodes in sync' : undefined);
    if (reason === undefined)
      return target?.stage === 'ready'
        ? { type: 'handover', ...subject, why: `moved ${describeMove(move)}` }
        : undefined;
    const why = `gave up moving ${describeMove(move)}, as ${reason}`;
    this.#noteSetback(group, id, why, now);
    return { type: 'abort', ...subject, why };
  }

  #noteSetback(group: Group, move: string, reason: string, now: number): void {
    const last = this.#setbacks.get(group.name);
    if (last && now < last.until) return;
    const restMs = last && last.move !== move ? Math.min(2 * last.restMs, LONGEST_REST_MS) : FIRST_REST_MS;
    this.#setbacks.set(group.name, { move, reason, restMs, until: now + restMs, orders: ordersOf(group) });
  }
}

// CLUSTER SLOT-STATS, for the slots of the node's shard.
import { parseInt64 } from '../../../protocol/integer.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import { SLOT_COUNT } from '../../../protocol/slot.ts';
import { commonSlots, eachSlot, type Slots } from '../../../protocol/slot-ranges.ts';
import { Counter } from '../../monitoring/slot-traffic.ts';
import type { NodeCall } from '../call.ts';

type Metric = (call: NodeCall, slot: number) => number;

const totalOf =
  (counter: Counter): Metric =>
  ({ node }, slot) =>
    node.frontend.meter.slotTraffic.totalOf(slot, counter);

const METRICS: readonly (readonly [name: string, metric: Metric])[] = [
  ['key-count', ({ db }, slot) => db.store.records.countIn(slot)],
  ['memory-bytes', ({ db }, slot) => db.store.bytesIn(slot)],
  ['cpu-usec', totalOf(Counter.microseconds)],
  ['network-bytes-in', totalOf(Counter.bytesIn)],
  ['network-bytes-out', totalOf(Counter.bytesOut)],
];

function numberAt({ args }: NodeCall, index: number, least: number, most: number, complaint: string): number {
  const value = parseInt64(args.bytes(index));
  if (value === undefined || value < least || value > most) throw refusals.because(complaint);
  return Number(value);
}

function slotsInRange(call: NodeCall, owned: Slots): number[] {
  const [first, last] = [3, 4].map((index) => numberAt(call, index, 0, SLOT_COUNT - 1, 'Invalid or out of range slot'));
  if (first > last) throw refusals.because(`Start slot number ${first} is greater than end slot number ${last}`);
  return [...eachSlot(commonSlots(owned, [[first, last]]))];
}

function slotsInOrder(call: NodeCall, owned: Slots): number[] {
  const { args } = call;
  const metric = METRICS.find(([name]) => args.is(3, name))?.[1];
  if (!metric) throw refusals.because('Unrecognized sort metric for ORDERBY.');
  const limits: number[] = [];
  const signs: number[] = [];
  for (let index = 4; index < args.count; index++) {
    if (args.is(index, 'limit') && index + 1 < args.count)
      limits.push(
        numberAt(call, ++index, 1, SLOT_COUNT, 'Limit has to lie in between 1 and 16384 (maximum number of slots).'),
      );
    else if (args.is(index, 'asc') || args.is(index, 'desc')) signs.push(args.is(index, 'asc') ? 1 : -1);
    else throw refusals.syntax;
    if (limits.length > 1 || signs.length > 1)
      throw refusals.because('Multiple filters of the same type are disallowed.');
  }
  const ranked = Array.from(eachSlot(owned), (slot) => ({ slot, rank: (signs[0] ?? -1) * metric(call, slot) }));
  ranked.sort((left, right) => left.rank - right.rank);
  return ranked.slice(0, limits[0]).map(({ slot }) => slot);
}

export function slotStats(call: NodeCall): void {
  const { args, reply, node } = call;
  const isRange = args.count === 5 && args.is(2, 'slotsrange');
  if (!isRange && !args.is(2, 'orderby'))
    throw refusals.because(`unknown subcommand or wrong number of arguments for '${args.text(1)}'. Try CLUSTER HELP.`);
  const slots = (isRange ? slotsInRange : slotsInOrder)(call, node.frontend.meter.followSlots());
  reply.array(slots.length);
  for (const slot of slots) {
    reply.array(2);
    reply.integer(slot);
    reply.map(METRICS.length);
    for (const [name, metric] of METRICS) {
      reply.text(name);
      reply.integer(metric(call, slot));
    }
  }
}

// A node's answer when a sentinel asks what its slots hold and how busy they are.
import { encodeLoads, type SlotLoad, type Survey, type SurveyAnswer, trafficOf } from '../../protocol/slot-loads.ts';
import { eachSlot } from '../../protocol/slot-ranges.ts';
import type { NodeFacts } from '../commands/call.ts';
import { Counter } from './slot-traffic.ts';

export function answerSurvey({ frontend: { meter }, keyspace }: NodeFacts, { bySlot }: Survey): SurveyAnswer {
  const { slotTraffic } = meter;
  const [store] = keyspace.stores;
  const slots = meter.followSlots();
  slotTraffic.fold(performance.now());
  const loads = Array.from(
    eachSlot(slots),
    (slot): SlotLoad => ({
      slot,
      keys: store.records.countIn(slot),
      memoryBytes: store.bytesIn(slot),
      commandsPerSecond: slotTraffic.rateOf(slot, Counter.commands),
      networkBytesPerSecond: slotTraffic.rateOf(slot, Counter.bytesIn) + slotTraffic.rateOf(slot, Counter.bytesOut),
    }),
  );
  const traffic = loads.reduce((sum, load) => sum + trafficOf(load), 0);
  return { type: 'loads', traffic, slots: bySlot ? encodeLoads(loads) : null };
}

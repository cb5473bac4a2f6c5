// What a master's slots hold and how busy they are. A sentinel asks when it needs to know; no heartbeat carries it.
import { SLOT_COUNT } from './slot.ts';

export interface SlotLoad {
  readonly slot: number;
  readonly keys: number;
  readonly memoryBytes: number;
  /** These two are rates over about the last ten seconds. */
  readonly commandsPerSecond: number;
  readonly networkBytesPerSecond: number;
}

export interface Survey {
  readonly type: 'survey';
  readonly bySlot: boolean;
}

export interface SurveyAnswer {
  readonly type: 'loads';
  /** Of all the shard's slots. */
  readonly traffic: number;
  /** From `encodeLoads`, for each of those slots; null unless the survey was by slot. */
  readonly slots: string | null;
}

/** Receiving or sending this much costs a node about as much as a small command. */
const BYTES_PER_COMMAND = 4096;
const ENTRY_BYTES = 20;
export const MAX_ENCODED_LOADS_LENGTH = 4 * Math.ceil((SLOT_COUNT * ENTRY_BYTES) / 3);

/** In commands a second. Time would say more, but it depends on the machine and on whatever else runs there. */
export function trafficOf({
  commandsPerSecond,
  networkBytesPerSecond,
}: Omit<SlotLoad, 'slot' | 'keys' | 'memoryBytes'>): number {
  return commandsPerSecond + networkBytesPerSecond / BYTES_PER_COMMAND;
}

/** The loads must be in the order of their slots. */
export function encodeLoads(loads: readonly SlotLoad[]): string {
  const bytes = Buffer.alloc(loads.length * ENTRY_BYTES);
  let at = 0;
  for (const load of loads) {
    at = bytes.writeUInt16LE(load.slot, at);
    at = bytes.writeUInt32LE(load.keys, at);
    at = bytes.writeUIntLE(load.memoryBytes, at, 6);
    at = bytes.writeFloatLE(load.commandsPerSecond, at);
    at = bytes.writeFloatLE(load.networkBytesPerSecond, at);
  }
  return bytes.toString('base64');
}

const isRate = (rate: number): boolean => rate >= 0 && Number.isFinite(rate);

/** Undefined if no node would have written the text. */
export function decodeLoads(text: string): SlotLoad[] | undefined {
  const bytes = Buffer.from(text, 'base64');
  if (bytes.length % ENTRY_BYTES !== 0) return undefined;
  const loads: SlotLoad[] = [];
  for (let at = 0; at < bytes.length; at += ENTRY_BYTES) {
    const load = {
      slot: bytes.readUInt16LE(at),
      keys: bytes.readUInt32LE(at + 2),
      memoryBytes: bytes.readUIntLE(at + 6, 6),
      commandsPerSecond: bytes.readFloatLE(at + 12),
      networkBytesPerSecond: bytes.readFloatLE(at + 16),
    };
    const isInOrder = load.slot > (loads.at(-1)?.slot ?? -1) && load.slot < SLOT_COUNT;
    if (!isInOrder || !isRate(load.commandsPerSecond) || !isRate(load.networkBytesPerSecond)) return undefined;
    loads.push(load);
  }
  return loads;
}

// Groups with given slots and loads, and stand-ins for their masters that answer surveys.
import { specFrom } from '../../control-plane/actions/declaration.ts';
import type { Health } from '../../control-plane/health/evidence.ts';
import { Surveys } from '../../control-plane/slots/surveys.ts';
import { newShard } from '../../control-plane/topology/shard-steps.ts';
import type { NodeReport } from '../../protocol/link.ts';
import { SLOT_COUNT } from '../../protocol/slot.ts';
import { encodeLoads, type SlotLoad, type Survey } from '../../protocol/slot-loads.ts';
import { eachSlot, type Slots, unionOf, withoutSlots } from '../../protocol/slot-ranges.ts';
import {
  blankGroup,
  type Group,
  type GroupSpec,
  type Member,
  type NodeRecord,
  type Order,
  type Shard,
  shardOf,
} from '../../protocol/topology.ts';

export const MB = 1 << 20;
export type BySlot = (slot: number) => number;

export const evenLayout = (count: number): Slots[] =>
  Array.from({ length: count }, (_, id) => [
    [Math.round((id * SLOT_COUNT) / count), Math.round(((id + 1) * SLOT_COUNT) / count) - 1],
  ]);

/** Shard 3 has the master `3.0`, on port 7030, and the replica `3.1`. */
export function groupOf(layout: readonly Slots[], declared: Partial<GroupSpec> = {}): Group {
  const group = blankGroup('main');
  const teams = layout.map((_, shard) =>
    [0, 1].map((place) => {
      const id = `${shard}.${place}`;
      return { id, incarnation: id, host: 'host', port: 7000 + 10 * shard + place, remote: false } as NodeRecord;
    }),
  );
  const shards = teams.map((team, id) => ({ ...newShard(group, id, layout[id], team), inSync: team }));
  const spec = specFrom({ kind: 'sharded', shards: layout.length, ...declared }, undefined);
  return { ...group, spec, shards, nodes: teams.flat() };
}

export function carriedOut(group: Group, orders: readonly Order[]): Group {
  const moved = unionOf(...orders.map(({ slots }) => slots));
  const shards = group.shards.map((shard) => ({
    ...shard,
    slots: unionOf(withoutSlots(shard.slots, moved), orders.find(({ to }) => to === shard.id)?.slots ?? []),
  }));
  return { ...group, shards, reassignment: null, moves: [] };
}

export const rangeCountOf = ({ shards }: Group): number => shards.flatMap(({ slots }) => slots).length;

export function weightOf(slots: Slots, weigh: BySlot): number {
  let sum = 0;
  for (const slot of eachSlot(slots)) sum += weigh(slot);
  return sum;
}

export function loadsOf(slots: Slots, memory: BySlot, traffic: BySlot): SlotLoad[] {
  return Array.from(eachSlot(slots), (slot) => ({
    slot,
    keys: Math.sign(memory(slot)),
    memoryBytes: memory(slot),
    commandsPerSecond: traffic(slot),
    networkBytesPerSecond: 0,
  }));
}

/** What a sentinel knows of the group. */
export class Scene {
  group: Group;
  memory: BySlot = () => 0;
  traffic: BySlot = () => 0;
  /** By node. */
  readonly rooms = new Map<string, number>();
  readonly dead = new Set<string>();
  readonly surveys = new Surveys();
  readonly questions: (Survey & { id: string })[] = [];
  #answeredCount = 0;

  constructor(group: Group) {
    this.group = group;
    this.surveys.send = (id, survey) => this.questions.push({ id, ...survey });
  }

  healthOf = ({ id }: Member): Health => (this.dead.has(id) ? 'dead' : 'up');
  downForMs = (): number => 0;
  unchangedForMs = (): number => 0;

  reportOf({ id }: Member): NodeReport {
    const usedBytes = (): number => weightOf((shardOf(this.group, id) as Shard).slots, this.memory);
    return {
      keys: 1,
      get usedBytes() {
        return usedBytes();
      },
      roomBytes: this.rooms.get(id) ?? Number.MAX_SAFE_INTEGER,
      leaving: false,
      logError: null,
    } as NodeReport;
  }

  answer(): void {
    for (const { id, bySlot } of this.questions.slice(this.#answeredCount)) {
      const owned = (shardOf(this.group, id) as Shard).slots;
      const slots = bySlot ? encodeLoads(loadsOf(owned, this.memory, this.traffic)) : null;
      this.surveys.heard({ id, incarnation: id }, { type: 'loads', traffic: weightOf(owned, this.traffic), slots });
    }
    this.#answeredCount = this.questions.length;
  }
}

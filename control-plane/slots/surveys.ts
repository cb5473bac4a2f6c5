// Asks masters for their slots' loads while someone wants them, and keeps the answers for a little while. Pure.
import { decodeLoads, type SlotLoad, type Survey, type SurveyAnswer } from '../../protocol/slot-loads.ts';
import { eachSlot } from '../../protocol/slot-ranges.ts';
import { type Member, masterMember, type NodeId, type Shard } from '../../protocol/topology.ts';
import type { Evidence } from '../health/evidence.ts';

/** A forecast has nobody to ask, and brings its own answers or none. */
export type SlotEvidence = Evidence & { readonly surveys?: Pick<Surveys, 'loadsOf' | 'isAwaiting'> };

/** An answer that has not come by then is asked for again. */
export const ANSWER_WAIT_MS = 1000;
const FRESH_MS = 5000;

interface Inquiry {
  readonly begunAt: number;
  wantedAt: number;
  /** Of the question that is still open. */
  askedAt: number | undefined;
  answer?: { readonly askedAt: number; readonly traffic: number; readonly loads: readonly SlotLoad[] };
}

const keyOf = ({ incarnation }: Member, bySlot: boolean): string => `${incarnation} ${bySlot}`;

/** Undefined unless every slot of the shard is among the loads, which may be from before a handover. */
function loadsWithin({ slots }: Shard, loads: readonly SlotLoad[]): SlotLoad[] | undefined {
  const within: SlotLoad[] = [];
  let index = 0;
  for (const slot of eachSlot(slots)) {
    while (index < loads.length && loads[index].slot < slot) index++;
    if (loads[index]?.slot !== slot) return undefined;
    within.push(loads[index]);
  }
  return within;
}

export class Surveys {
  /** Best effort. Whoever holds the nodes' links sets it. */
  send: (node: NodeId, survey: Survey) => void = () => {};
  readonly #inquiries = new Map<string, Inquiry>();
  #now = 0;

  /** Call before the rest, whenever time has passed. */
  advance(now: number): void {
    this.#now = now;
    for (const [key, { wantedAt }] of this.#inquiries) if (now - wantedAt > FRESH_MS) this.#inquiries.delete(key);
  }

  /** False if the answer cannot be read. One that nobody waits for is dropped. */
  heard(member: Member, { traffic, slots }: SurveyAnswer): boolean {
    const inquiry = this.#inquiries.get(keyOf(member, slots !== null));
    if (inquiry?.askedAt === undefined) return true;
    const loads = decodeLoads(slots ?? '');
    if (!loads) return false;
    inquiry.answer = { askedAt: inquiry.askedAt, traffic, loads };
    inquiry.askedAt = undefined;
    return true;
  }

  /** Of the whole shard, by a survey no older than `since`. Asks the master if there is none. */
  trafficOf(shard: Shard, since: number): number | undefined {
    const answer = this.#inquire(shard, false, since)?.answer;
    return answer && answer.askedAt >= since ? answer.traffic : undefined;
  }

  /** The same for each of its slots. Without `since`, the last answer serves while a newer is on its way. */
  loadsOf(shard: Shard, since?: number): SlotLoad[] | undefined {
    if (shard.slots.length === 0) return [];
    const answer = this.#inquire(shard, true, since ?? this.#now - FRESH_MS)?.answer;
    if (!answer || answer.askedAt < (since ?? answer.askedAt)) return undefined;
    const loads = loadsWithin(shard, answer.loads);
    if (!loads) this.#inquire(shard, true, this.#now - ANSWER_WAIT_MS / 10);
    return loads;
  }

  /** Whether `loadsOf` has only just asked, so that its answer is worth waiting for. */
  isAwaiting(shard: Shard): boolean {
    const master = masterMember(shard);
    const inquiry = master && this.#inquiries.get(keyOf(master, true));
    return inquiry !== undefined && this.#now - inquiry.begunAt < ANSWER_WAIT_MS;
  }

  #inquire(shard: Shard, bySlot: boolean, since: number): Inquiry | undefined {
    const master = masterMember(shard);
    if (!master) return undefined;
    const now = this.#now;
    const inquiry = this.#inquiries.get(keyOf(master, bySlot)) ?? { begunAt: now, wantedAt: now, askedAt: undefined };
    this.#inquiries.set(keyOf(master, bySlot), inquiry);
    inquiry.wantedAt = now;
    const isAnswered = inquiry.answer !== undefined && inquiry.answer.askedAt >= since;
    if (isAnswered || (inquiry.askedAt !== undefined && now - inquiry.askedAt < ANSWER_WAIT_MS)) return inquiry;
    inquiry.askedAt = now;
    this.send(master.id, { type: 'survey', bySlot });
    return inquiry;
  }
}

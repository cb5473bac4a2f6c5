// One sentinel's own view of each node: dead, silent, busy or well. Pure.
import { sameAddress } from '../../protocol/address.ts';
import type { NodeReport } from '../../protocol/link.ts';
import {
  DEFAULT_BUSY_AFTER_MS,
  DEFAULT_DOWN_AFTER_MS,
  type Group,
  type Member,
  type NodeRecord,
  type Topology,
} from '../../protocol/topology.ts';
import type { Suspicion } from './evidence.ts';

/** A node that this sentinel has not met yet gets this much longer, since it may be between two redials. */
const FIRST_CONTACT_MS = 1500;
/** Looking this often is how a sentinel notices that it was stalled itself. Verdicts do not wait for it. */
const LOOK_INTERVAL_MS = 100;

/** By incarnation. */
export type Suspects = Readonly<Record<string, Suspicion>>;

/** A node and its latest word. */
export interface Sighting {
  readonly node: NodeRecord;
  readonly report: NodeReport;
}

interface Contact {
  readonly node: NodeRecord;
  linked: boolean;
  heardAt: number;
  stuckMs: number;
  /** Its port refused a connection, or another process answers for it. */
  gone: boolean;
  report: NodeReport | undefined;
}

export function decisiveParts(report: NodeReport): string {
  const { groupVersion, replaces, wantsInSync, handover, onDisk, leaving, logError } = report;
  const moves = report.moves.map(({ id, stage }) => id + stage);
  return JSON.stringify([groupVersion, replaces, wantsInSync, handover, onDisk, leaving, logError, moves]);
}

function isLive({ linked, heardAt }: Contact, now: number): boolean {
  return linked && now - heardAt < DEFAULT_DOWN_AFTER_MS;
}

export class Observer {
  suspects: Suspects = {};
  /** The incarnations in the topology that this sentinel has no current word from. */
  unheard: readonly string[] = [];
  nextDeadline: number;
  /** By incarnation. */
  readonly #contacts = new Map<string, Contact>();

  constructor(now: number) {
    this.nextDeadline = now;
  }

  reportOf({ incarnation }: Member): NodeReport | undefined {
    return this.#contacts.get(incarnation)?.report;
  }

  sightings(): Sighting[] {
    return [...this.#contacts.values()].flatMap(({ node, report }) => (report ? [{ node, report }] : []));
  }

  /** The live nodes among those given, and those that say that no topology names them yet. */
  newcomersAnd(wanted: ReadonlySet<string>, now: number): Sighting[] {
    const sightings: Sighting[] = [];
    for (const contact of this.#contacts.values()) {
      const { node, report } = contact;
      if (report && (report.groupVersion === 0 || wanted.has(node.incarnation)) && isLive(contact, now))
        sightings.push({ node, report });
    }
    return sightings;
  }

  /** Another run with the same id that is still alive: two processes on copies of one directory. */
  twinOf(node: NodeRecord, now: number): NodeRecord | undefined {
    return this.#otherRunsOf(node).find((other) => isLive(other, now))?.node;
  }

  linked(node: NodeRecord, now: number): void {
    // Whoever had this address, and has no link now, cannot be listening there any more.
    for (const other of this.#contacts.values()) if (sameAddress(other.node, node)) this.foundGone(other.node);
    for (const earlier of this.#otherRunsOf(node))
      Object.assign(earlier, { gone: true, linked: false, report: undefined });
    this.#contacts.set(node.incarnation, {
      node,
      linked: true,
      heardAt: now,
      stuckMs: 0,
      gone: false,
      report: undefined,
    });
  }

  /** Returns whether this could change a verdict or a decision; most heartbeats cannot. */
  heard({ incarnation }: Member, report: NodeReport, stuckMs: number, now: number): boolean {
    const contact = this.#contacts.get(incarnation);
    if (!contact?.linked) return false;
    const isNews = !contact.report || decisiveParts(report) !== decisiveParts(contact.report);
    Object.assign(contact, { heardAt: now, stuckMs, report });
    return isNews || stuckMs > 0 || incarnation in this.suspects;
  }

  /** A closed link alone proves nothing: the node may only be redialling. */
  unlinked({ incarnation }: Member): void {
    const contact = this.#contacts.get(incarnation);
    if (contact) Object.assign(contact, { linked: false, report: undefined });
  }

  foundGone({ incarnation }: Member): void {
    const contact = this.#contacts.get(incarnation);
    if (contact && !contact.linked) contact.gone = true;
  }

  /** Judges every node. */
  look(topology: Topology, now: number): void {
    const stalledMs = now - this.nextDeadline;
    this.nextDeadline = now + LOOK_INTERVAL_MS;
    const suspects: Record<string, Suspicion> = {};
    const unheard: string[] = [];
    const watched = new Set<string>();
    for (const group of topology.groups) {
      for (const node of group.nodes) {
        watched.add(node.incarnation);
        const suspicion = this.#judge(this.#contactOf(node, now), group, stalledMs, now);
        if (suspicion) suspects[node.incarnation] = suspicion;
        if (suspicion === 'silent' || !this.reportOf(node)) unheard.push(node.incarnation);
      }
    }
    for (const [incarnation, { linked }] of this.#contacts) {
      if (!linked && !watched.has(incarnation)) this.#contacts.delete(incarnation);
    }
    this.suspects = suspects;
    this.unheard = unheard;
  }

  #otherRunsOf({ id, incarnation }: Member): Contact[] {
    return [...this.#contacts.values()].filter(({ node }) => node.id === id && node.incarnation !== incarnation);
  }

  #contactOf(node: NodeRecord, now: number): Contact {
    const unmet = { node, linked: false, heardAt: now + FIRST_CONTACT_MS, stuckMs: 0, gone: false, report: undefined };
    const contact = this.#contacts.get(node.incarnation) ?? unmet;
    this.#contacts.set(node.incarnation, contact);
    return contact;
  }

  #judge(contact: Contact, { spec }: Group, stalledMs: number, now: number): Suspicion | undefined {
    const downAfterMs = spec?.downAfterMs ?? DEFAULT_DOWN_AFTER_MS;
    if (contact.gone) return 'dead';
    // What stalled this sentinel may have stalled the node too, so it gets a whole new period to be heard in.
    if (stalledMs > downAfterMs / 2) contact.heardAt = Math.max(contact.heardAt, now);
    const silentAt = contact.heardAt + downAfterMs;
    if (now >= silentAt) return 'silent';
    this.nextDeadline = Math.min(this.nextDeadline, silentAt);
    return contact.stuckMs >= (spec?.busyAfterMs ?? DEFAULT_BUSY_AFTER_MS) ? 'busy' : undefined;
  }
}

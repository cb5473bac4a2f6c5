// One sentinel's own view of each node: dead, silent, busy or well. Pure.
import { formatAddress } from '../../protocol/address.ts';
import { sameContent } from '../../protocol/group-patch.ts';
import type { NodeReport } from '../../protocol/link.ts';
import {
  DEFAULT_BUSY_AFTER_MS,
  DEFAULT_DOWN_AFTER_MS,
  type Group,
  type Member,
  NODES,
  type NodeRecord,
} from '../../protocol/topology.ts';
import { type Contact, Contacts } from './contacts.ts';
import type { Suspicion } from './evidence.ts';

/** A node that this sentinel has not met yet gets this much longer, since it may be between two redials. */
const FIRST_CONTACT_MS = 1500;
/** Looking this often is how a sentinel notices that it was stalled itself. Verdicts do not wait for it. */
export const LOOK_INTERVAL_MS = 100;

/** By incarnation. */
export type Suspects = Readonly<Record<string, Suspicion>>;

/** A node and its latest word. */
export interface Sighting {
  readonly node: NodeRecord;
  readonly report: NodeReport;
}

const DECISIVE = ['replaces', 'shardVersion', 'wantsInSync', 'handover', 'onDisk', 'leaving', 'logError'] as const;
const stagesOf = ({ moves }: NodeReport): string => moves.map(({ id, stage }) => id + stage).join();

/** Whether the two differ in anything that a decision should follow at once. */
export function differDecisively(left: NodeReport, right: NodeReport): boolean {
  return (
    (left.groupVersion === 0) !== (right.groupVersion === 0) ||
    DECISIVE.some((name) => !sameContent(left[name], right[name])) ||
    (left.moves !== right.moves && stagesOf(left) !== stagesOf(right))
  );
}

function isLive({ linked, heardAt }: Contact, now: number): boolean {
  return linked && now - heardAt < DEFAULT_DOWN_AFTER_MS;
}

export class Observer {
  /** Another object whenever it changes. */
  suspects: Suspects = {};
  /** The incarnations in the topology that this sentinel has no current word from. */
  readonly unheard = new Set<string>();
  nextDeadline: number;
  readonly #contacts = new Contacts();
  readonly #suspicions = new Map<string, Suspicion>();
  #suspicionsChanged = false;
  /** Those that something has happened to since the last look. */
  readonly #stirred = new Set<Contact>();
  /** Those that say that no topology names them yet. */
  readonly #newcomers = new Set<Contact>();
  /** Those that have seen another version since they were last found not to be ahead. */
  readonly #advanced = new Set<Contact>();

  constructor(now: number) {
    this.nextDeadline = now;
  }

  reportOf({ incarnation }: Member): NodeReport | undefined {
    return this.#contacts.get(incarnation)?.report;
  }

  /** The record under which the topology has this incarnation. */
  recordOf(incarnation: string): NodeRecord | undefined {
    return this.#contacts.get(incarnation)?.watch?.record;
  }

  /** The nodes that pass a test of the version that they have seen. One that fails is not tried again until that moves. */
  sightingsAhead(isAhead: (sighting: Sighting) => boolean): Sighting[] {
    return [...this.#advanced].flatMap((contact) => {
      const { node, report } = contact;
      if (report && isAhead({ node, report })) return [{ node, report }];
      this.#advanced.delete(contact);
      return [];
    });
  }

  /** The live nodes among the incarnations given, and those that say that no topology names them yet. */
  newcomersAnd(wanted: readonly string[], now: number): Sighting[] {
    const contacts = new Set([...wanted.map((incarnation) => this.#contacts.get(incarnation)), ...this.#newcomers]);
    return [...contacts].flatMap((contact) =>
      contact?.report && isLive(contact, now) ? [{ node: contact.node, report: contact.report }] : [],
    );
  }

  /** Another run with the same id that is still alive: two processes on copies of one directory. */
  twinOf(node: NodeRecord, now: number): NodeRecord | undefined {
    return this.#otherRunsOf(node).find((other) => isLive(other, now))?.node;
  }

  linked(node: NodeRecord, now: number): void {
    // Whoever had this address, and has no link now, cannot be listening there any more.
    for (const other of this.#contacts.at(formatAddress(node))) this.foundGone(other.node);
    for (const earlier of this.#otherRunsOf(node)) {
      this.unlinked(earlier.node);
      this.foundGone(earlier.node);
    }
    const contact = this.#contacts.ensure(node, now);
    this.unlinked(node);
    Object.assign(contact, { linked: true, heardAt: now, stuckMs: 0, gone: false });
  }

  /** Returns whether this could change a verdict or a decision; most heartbeats cannot. */
  heard({ incarnation }: Member, report: NodeReport, stuckMs: number, now: number): boolean {
    const contact = this.#contacts.get(incarnation);
    if (!contact?.linked) return false;
    const before = contact.report;
    contact.heardAt = now;
    contact.stuckMs = stuckMs;
    contact.report = report;
    if (before !== report) {
      if (report.groupVersion === 0) this.#newcomers.add(contact);
      else this.#newcomers.delete(contact);
      if (before?.seenVersion !== report.seenVersion) this.#advanced.add(contact);
    }
    const isNews =
      !before || (before !== report && differDecisively(before, report)) || contact.suspicion !== contact.busyOrWell();
    if (isNews) this.#stirred.add(contact);
    return isNews;
  }

  /** A closed link alone proves nothing: the node may only be redialling. */
  unlinked({ incarnation }: Member): void {
    const contact = this.#contacts.get(incarnation);
    if (!contact) return;
    Object.assign(contact, { linked: false, report: undefined });
    this.#newcomers.delete(contact);
    this.#advanced.delete(contact);
    this.#stirred.add(contact);
  }

  foundGone({ incarnation }: Member): void {
    const contact = this.#contacts.get(incarnation);
    if (!contact || contact.linked) return;
    contact.gone = true;
    this.#stirred.add(contact);
  }

  /** Watches the nodes that a group has now, by its times. */
  follow(before: Group | undefined, after: Group | undefined, now: number): void {
    const downAfterMs = after?.spec?.downAfterMs ?? DEFAULT_DOWN_AFTER_MS;
    const busyAfterMs = after?.spec?.busyAfterMs ?? DEFAULT_BUSY_AFTER_MS;
    const differences = NODES.differences(before?.nodes ?? [], after?.nodes ?? []);
    for (const [old] of differences) {
      const contact = old && this.#contacts.get(old.incarnation);
      if (!contact || contact.watch?.record !== old) continue;
      contact.watch = undefined;
      this.#stirred.add(contact);
    }
    const records = before?.spec === after?.spec ? differences.flatMap(([, node]) => node ?? []) : after?.nodes;
    for (const record of records ?? []) {
      const contact = this.#contacts.ensure(record, now + FIRST_CONTACT_MS);
      contact.watch = { record, downAfterMs, busyAfterMs };
      this.#stirred.add(contact);
    }
  }

  /** Judges the nodes that something has happened to, and all at the deadline. Returns those with any news. */
  look(now: number): NodeRecord[] {
    const stalledMs = now - this.nextDeadline;
    if (stalledMs >= 0) this.nextDeadline = now + LOOK_INTERVAL_MS;
    for (const contact of stalledMs >= 0 ? this.#contacts.all() : this.#stirred) {
      const suspicion = this.#judge(contact, stalledMs, now);
      if (suspicion === contact.suspicion) continue;
      this.#suspect(contact, suspicion);
      this.#stirred.add(contact);
    }
    const stirred = [...this.#stirred];
    this.#stirred.clear();
    for (const contact of stirred) {
      const { node, watch, linked, report, suspicion } = contact;
      if (watch && (suspicion === 'silent' || !report)) this.unheard.add(node.incarnation);
      else this.unheard.delete(node.incarnation);
      if (!watch && !linked) this.#contacts.delete(contact);
    }
    if (this.#suspicionsChanged) this.suspects = Object.fromEntries(this.#suspicions);
    this.#suspicionsChanged = false;
    return stirred.map(({ node }) => node);
  }

  #otherRunsOf({ id, incarnation }: Member): Contact[] {
    return this.#contacts.runsOf(id).filter(({ node }) => node.incarnation !== incarnation);
  }

  #suspect(contact: Contact, suspicion: Suspicion | undefined): void {
    contact.suspicion = suspicion;
    if (suspicion) this.#suspicions.set(contact.node.incarnation, suspicion);
    else this.#suspicions.delete(contact.node.incarnation);
    this.#suspicionsChanged = true;
  }

  #judge(contact: Contact, stalledMs: number, now: number): Suspicion | undefined {
    if (!contact.watch) return undefined;
    if (contact.gone) return 'dead';
    const { downAfterMs } = contact.watch;
    // What stalled this sentinel may have stalled the node too, so it gets a whole new period to be heard in.
    if (stalledMs > downAfterMs / 2) contact.heardAt = Math.max(contact.heardAt, now);
    const silentAt = contact.heardAt + downAfterMs;
    if (now >= silentAt) return 'silent';
    if (silentAt < this.nextDeadline) this.nextDeadline = silentAt;
    return contact.busyOrWell();
  }
}

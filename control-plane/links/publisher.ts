// Keeps each linked node's copy of its group up to date. Those that a change concerns hear at once; the others are
// paced, so that in a storm each gets many changes in one update, and from the leader alone if it can reach them.
import type { Slice } from '../../protocol/bytes.ts';
import type { Reign } from '../../protocol/link.ts';
import { findGroup, GROUPS, type Group, type NodeRecord, type Topology } from '../../protocol/topology.ts';
import { Alarm } from '../../runtime/alarm.ts';
import { EMPTY_TOPOLOGY } from '../topology/changes.ts';
import { concernedBy } from '../topology/concerned.ts';
import type { NodeLink } from './node-link.ts';
import { Updates } from './updates.ts';

/** An urgent update up to this size comes from every sentinel, so that a broken link delays no ordinary failover. */
const REPEATED_BYTES = 4096;
/** With any other, a follower gives the leader this long. */
const LEADER_FIRST_MS = 500;
/** A seal tells others nothing that their clients can use, so they wait up to this long for the elections after it. */
const ELECTIONS_MS = 50;
const ROUND_MS = 10;
const ROUND_BYTES = 1 << 20;
/** What sending costs at the least, counted as bytes. */
const MESSAGE_BYTES = 12 * 1024;

export interface Subscriber {
  readonly node: NodeRecord;
  readonly updates: Pick<NodeLink, 'held' | 'sendUpdate'>;
}

interface Subscription {
  readonly subscriber: Subscriber;
  /** The version that it was sent last, or was found to have. */
  sent: Group | undefined;
}

export interface PublisherParts {
  reign(): Reign | undefined;
  isLeading(): boolean;
}

export class Publisher {
  readonly updates = new Updates();
  readonly #parts: PublisherParts;
  /** By group, and then by node. */
  readonly #subscriptions = new Map<string, Map<string, Subscription>>();
  /** Those that wait, longest first, each with the version that it came to wait for. */
  readonly #queue = new Map<Subscription, { readonly since: number; readonly version: number }>();
  readonly #alarm = new Alarm(() => this.#sendRound());
  #topology = EMPTY_TOPOLOGY;
  #nextRoundAt = 0;
  #isElecting = false;

  constructor(parts: PublisherParts) {
    this.#parts = parts;
  }

  /** Calling it again forgets what the node was sent. */
  subscribe(subscriber: Subscriber): void {
    const { node } = subscriber;
    this.unsubscribe(node);
    const subscription = { subscriber, sent: undefined };
    const ofGroup = this.#subscriptions.get(node.group) ?? new Map();
    this.#subscriptions.set(node.group, ofGroup.set(node.id, subscription));
    const group = findGroup(this.#topology, node.group);
    if (group) this.#offer(subscription, group, true);
    this.#planRound();
  }

  unsubscribe({ group, id }: NodeRecord): void {
    const ofGroup = this.#subscriptions.get(group);
    const subscription = ofGroup?.get(id);
    if (subscription) this.#queue.delete(subscription);
    ofGroup?.delete(id);
    if (ofGroup?.size === 0) this.#subscriptions.delete(group);
  }

  publish(topology: Topology): void {
    const differences = GROUPS.differences(this.#topology.groups, topology.groups);
    this.#topology = topology;
    let isElecting = false;
    for (const [before, group] of differences) {
      const subscriptions = group && this.#subscriptions.get(group.name);
      if (!group || !subscriptions) continue;
      isElecting ||= group.shards.some(({ master }) => master === null);
      const concerned = concernedBy(before, group);
      for (const [id, subscription] of subscriptions) this.#offer(subscription, group, concerned.has(id));
    }
    if (differences.length > 0) this.#isElecting = isElecting;
    this.#planRound();
  }

  #offer(subscription: Subscription, group: Group, isUrgent: boolean): void {
    const frame = isUrgent ? this.#frameFor(subscription, group) : undefined;
    if (frame && (frame.length <= REPEATED_BYTES || this.#parts.isLeading())) this.#send(subscription, group, frame);
    else if (!this.#queue.has(subscription))
      this.#queue.set(subscription, { since: performance.now(), version: group.version });
  }

  /** Undefined if the node has no use for one. */
  #frameFor(subscription: Subscription, group: Group): Slice | undefined {
    const reign = this.#parts.reign();
    const { subscriber, sent } = subscription;
    if (!reign || sent?.version === group.version) return undefined;
    const held = subscriber.updates.held && this.updates.recall(group, subscriber.updates.held);
    const base = held && held.version > (sent?.version ?? 0) ? held : sent;
    if (!this.#holds(subscriber, group.version)) return this.updates.frame(reign, base, group);
    subscription.sent = base;
    return undefined;
  }

  #holds({ updates: { held } }: Subscriber, version: number): boolean {
    return held !== null && held.version >= version && held.lineage === this.#parts.reign()?.lineage;
  }

  #send(subscription: Subscription, group: Group, frame: Slice): void {
    this.#queue.delete(subscription);
    subscription.sent = group;
    subscription.subscriber.updates.sendUpdate(frame);
  }

  get #delayMs(): number {
    if (!this.#parts.isLeading()) return LEADER_FIRST_MS;
    return this.#isElecting ? ELECTIONS_MS : 0;
  }

  #planRound(): void {
    const [first] = this.#queue.values();
    if (first) this.#alarm.ringBy(Math.max(this.#nextRoundAt, first.since + this.#delayMs));
  }

  #sendRound(): void {
    const [now, delayMs] = [performance.now(), this.#delayMs];
    let spentBytes = 0;
    for (const [subscription, { since, version }] of this.#queue) {
      if (since + delayMs > now || spentBytes >= ROUND_BYTES) break;
      this.#queue.delete(subscription);
      const group = findGroup(this.#topology, subscription.subscriber.node.group);
      if (!group) continue;
      // The leader is getting through to this node, so it is left the later changes too.
      if (delayMs === LEADER_FIRST_MS && group.version > version && this.#holds(subscription.subscriber, version)) {
        this.#offer(subscription, group, false);
        continue;
      }
      const frame = this.#frameFor(subscription, group);
      if (!frame) continue;
      this.#send(subscription, group, frame);
      spentBytes += MESSAGE_BYTES + frame.length;
    }
    this.#nextRoundAt = now + (ROUND_MS * spentBytes) / ROUND_BYTES;
    this.#planRound();
  }
}

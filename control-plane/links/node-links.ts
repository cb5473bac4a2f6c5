// The sentinel's end of the nodes' links: heartbeats come in, topologies and the list of sentinels go out.
import { lookup } from 'node:dns/promises';
import { type Address, formatAddress } from '../../protocol/address.ts';
import type { Hello, Reign, Roster } from '../../protocol/link.ts';
import { findGroup, findNode, type Group, type NodeRecord } from '../../protocol/topology.ts';
import type { Wire } from '../../runtime/wire.ts';
import { isUnaccountedFor, lacksShards, type ReplicatedState } from '../recovery/custody.ts';
import type { Witness } from '../recovery/rebuilding.ts';
import { hasRoomForGroup, MAX_GROUPS } from '../requests.ts';
import type { Supervisor } from '../supervisor.ts';
import { otherGroupServed } from '../topology/changes.ts';
import { NodeLink } from './node-link.ts';
import { probe } from './probe.ts';
import { Publisher, type PublisherParts, type Subscriber } from './publisher.ts';
import { relationOf } from './relation.ts';

const MAX_NODES_PER_GROUP = 4096;
/** An opinion that suspects them all still fits into one gossip message. */
const MAX_NODES = 16_384;
const MAX_STRANGERS = 16;
/** A refused node calls again four times a second. */
const STRANGER_MS = 2000;
const RESOLVE_AGAIN_MS = 250;

interface Entry extends Witness, Subscriber {
  readonly link: NodeLink['link'];
  /** Resolved ahead, so that a probe need not wait for DNS. */
  address: Address | undefined;
  /** The node was judged under this generation, and says hello again under another. */
  readonly generation: number;
  isObserved: boolean;
  sentRosterVersion: number;
}

export interface NodeLinksParts extends PublisherParts {
  readonly supervisor: Supervisor;
  readonly secret: string | undefined;
  /** Of this sentinel. */
  readonly id: string;
  state(): ReplicatedState;
  roster(): Roster;
  superseded(witness: NodeRecord): void;
  warn(text: string): void;
  /** The supervisor has heard something that may need a decision. */
  changed(): void;
}

export class NodeLinks {
  /** The deployments of nodes that were refused as foreign, each with the highest generation that they obey. */
  readonly strangers = new Map<string, number>();
  /** When a foreign node last called, by the name of its group. */
  readonly #strangersAt = new Map<string, number>();
  readonly #parts: NodeLinksParts;
  /** By node id. */
  readonly #links = new Map<string, Entry>();
  /** Those that may not be sent their group yet. */
  readonly #unsubscribed = new Set<Entry>();
  readonly #publisher: Publisher;
  #published: { readonly generation: number; readonly rosterVersion: number } | undefined;

  constructor(parts: NodeLinksParts) {
    this.#parts = parts;
    this.#publisher = new Publisher(parts);
    parts.supervisor.surveys.send = (id, survey) => this.#links.get(id)?.link.send(survey);
  }

  accept(wire: Wire): NodeLink['link'] {
    const { supervisor, secret, changed, warn } = this.#parts;
    let entry: Entry | undefined;
    const from = wire.socket.remoteAddress;
    const nodeLink: NodeLink = new NodeLink(wire, secret, {
      greeted: (hello) => {
        entry = this.#isOurs(hello, nodeLink.link) ? this.#welcome(hello, nodeLink) : undefined;
      },
      heard: (report, stuckMs) => {
        if (entry && supervisor.observer.heard(entry.node, report, stuckMs, performance.now())) changed();
      },
      answered: (answer) => {
        changed();
        return !entry || supervisor.takeAnswer(entry.node, answer);
      },
      unfit: () => {
        if (entry && !this.#unsubscribed.has(entry)) this.#publisher.subscribe(entry);
      },
      closed: ({ reason, code }) => {
        if (code === 'REFUSED') warn(`refused a node from ${from}: ${reason}`);
        if (entry && this.#links.get(entry.node.id) === entry) this.#lost(entry);
      },
    });
    return nodeLink.link;
  }

  /** Call with each version of a group that is about to change. */
  remember(group: Group): void {
    this.#publisher.updates.remember(group);
  }

  hasStrangersIn(group: string): boolean {
    return performance.now() - (this.#strangersAt.get(group) ?? Number.NEGATIVE_INFINITY) < STRANGER_MS;
  }

  witnesses(): Witness[] {
    const generation = this.#parts.reign()?.generation;
    return [...this.#links.values()].filter((entry) => entry.generation === generation);
  }

  /** Sends each node its group and the sentinels, if those have changed. */
  publish(): void {
    const reign = this.#parts.reign();
    if (!reign) return;
    this.strangers.delete(reign.deployment);
    const [state, roster] = [this.#parts.state(), this.#parts.roster()];
    const isNews = this.#published?.generation !== reign.generation || this.#published.rosterVersion !== roster.version;
    this.#published = { generation: reign.generation, rosterVersion: roster.version };
    if (isNews) for (const entry of this.#links.values()) this.#sendRoster(entry, reign, roster);
    this.#publisher.publish(state.topology);
    for (const entry of this.#unsubscribed) this.#subscribe(entry, state);
  }

  #sendRoster(entry: Entry, reign: Reign, roster: Roster): void {
    const { link, generation, sentRosterVersion } = entry;
    if (generation !== reign.generation) link.close('the quorum is recovering');
    else if (roster.version > sentRosterVersion) link.send({ type: 'roster', reign, from: this.#parts.id, roster });
    entry.sentRosterVersion = roster.version;
  }

  #subscribe(entry: Entry, state: ReplicatedState): void {
    const { node, link, holding } = entry;
    if (!link.isOpen || state.custody?.pending.includes(node.group)) return;
    if (isUnaccountedFor(state.topology, holding?.group)) return;
    this.#observe(entry);
    this.#unsubscribed.delete(entry);
    this.#publisher.subscribe(entry);
  }

  #unsubscribe(entry: Entry): void {
    this.#unsubscribed.delete(entry);
    this.#publisher.unsubscribe(entry.node);
  }

  #observe(entry: Entry): void {
    if (!entry.isObserved) this.#parts.supervisor.observer.linked(entry.node, performance.now());
    entry.isObserved = true;
  }

  #isOurs({ node, reign: theirs }: Hello, link: NodeLink['link']): boolean {
    const ours = this.#parts.reign();
    const relation = relationOf(ours, theirs);
    if (relation === 'ours' || !theirs) return true;
    if (relation === 'unclaimed' && ours) link.send({ type: 'claim', reign: ours });
    else if (relation === 'successor') this.#parts.superseded(node);
    else if (relation === 'ahead') link.close('this sentinel has yet to catch up');
    else if (!ours || this.#parts.roster().version === 0) link.refuse('this sentinel is not a member of a quorum yet');
    else {
      const { deployment, generation } = theirs;
      if (this.strangers.has(deployment) || this.strangers.size < MAX_STRANGERS)
        this.strangers.set(deployment, Math.max(generation, this.strangers.get(deployment) ?? 0));
      if (this.#strangersAt.size >= MAX_GROUPS) this.#strangersAt.clear();
      this.#strangersAt.set(node.group, performance.now());
      link.refuse(`${formatAddress(node)} belongs to another deployment`);
    }
    return false;
  }

  #objectionTo(node: NodeRecord): string | undefined {
    const { topology, observer } = this.#parts.supervisor;
    const name = formatAddress(node);
    const twin = observer.twinOf(node, performance.now());
    if (twin) return `${name} has the same id as ${formatAddress(twin)}; its directory must be a copy`;
    const served = otherGroupServed(topology, node);
    if (served) return `${name} holds data of the group ${served.name}, so its --group must be that`;
    const group = findGroup(topology, node.group);
    if (group && findNode(group, node.id)) return undefined;
    if (topology.groups.reduce((sum, { nodes }) => sum + nodes.length, 0) >= MAX_NODES)
      return `a quorum holds at most ${MAX_NODES} nodes`;
    if (!group) return hasRoomForGroup(topology) ? undefined : `a quorum holds at most ${MAX_GROUPS} groups`;
    return group.nodes.length >= MAX_NODES_PER_GROUP ? `a group holds at most ${MAX_NODES_PER_GROUP} nodes` : undefined;
  }

  #welcome({ node, holding }: Hello, nodeLink: NodeLink): Entry | undefined {
    const { link } = nodeLink;
    const objection = this.#objectionTo(node);
    if (objection) {
      link.refuse(objection);
      return undefined;
    }
    const replaced = this.#links.get(node.id);
    replaced?.link.close('replaced by a newer link');
    if (replaced) this.#unsubscribe(replaced);
    const [reign, state] = [this.#parts.reign(), this.#parts.state()];
    const unsent = { address: undefined, isObserved: false, sentRosterVersion: 0 };
    const entry: Entry = { node, holding, link, updates: nodeLink, generation: reign?.generation ?? 0, ...unsent };
    this.#unsubscribed.add(entry);
    this.#links.set(node.id, entry);
    this.#resolve(entry);
    // A node of a shard that the quorum has no record of must not be taken for a spare.
    if (!isUnaccountedFor(state.topology, holding?.group)) this.#observe(entry);
    if (reign) {
      this.#sendRoster(entry, reign, this.#parts.roster());
      this.#subscribe(entry, state);
    }
    if (holding && lacksShards(state, node.group)) this.#parts.changed();
    return entry;
  }

  #resolve(entry: Entry): void {
    const { id, host, port } = entry.node;
    if (this.#links.get(id) !== entry) return;
    lookup(host).then(
      ({ address }) => {
        entry.address = { host: address, port };
      },
      ({ message }) => {
        this.#parts.warn(`cannot resolve the host that a node announces: ${message}`);
        setTimeout(() => this.#resolve(entry), RESOLVE_AGAIN_MS);
      },
    );
  }

  #lost(entry: Entry): void {
    const { node, address } = entry;
    const { supervisor, secret, changed } = this.#parts;
    this.#links.delete(node.id);
    this.#unsubscribe(entry);
    supervisor.observer.unlinked(node);
    probe(node, address ?? node, secret, () => {
      supervisor.observer.foundGone(node);
      changed();
    });
  }
}

// The sentinel's end of the nodes' links: heartbeats come in, topologies and the list of sentinels go out.
import { lookup } from 'node:dns/promises';
import { Compile } from 'typebox/compile';
import { type Address, formatAddress } from '../../protocol/address.ts';
import { type FromSentinel, type Hello, type Reign, type Roster, ToSentinel } from '../../protocol/link.ts';
import { findGroup, findNode, type NodeRecord } from '../../protocol/topology.ts';
import { Link } from '../../runtime/link.ts';
import type { Wire } from '../../runtime/wire.ts';
import { isFormed, lacksShards, type ReplicatedState } from '../recovery/custody.ts';
import type { Witness } from '../recovery/rebuilding.ts';
import { MAX_GROUPS } from '../requests.ts';
import type { Supervisor } from '../supervisor.ts';
import { otherGroupServed } from '../topology/changes.ts';
import { probe } from './probe.ts';
import { relationOf } from './relation.ts';

const MAX_NODES_PER_GROUP = 4096;
const MAX_STRANGERS = 16;
/** A refused node calls again four times a second. */
const STRANGER_MS = 2000;
/** Nodes are heard every 100 ms. A link that is quiet for this long leads to a host that vanished. */
const ABANDON_MS = 60_000;
const RESOLVE_AGAIN_MS = 250;

const validator = Compile(ToSentinel);

interface NodeLink extends Witness {
  readonly link: Link<unknown, FromSentinel>;
  /** Resolved ahead, so that a probe need not wait for DNS. */
  address: Address | undefined;
  /** The node was judged under this generation, and says hello again under another. */
  readonly generation: number;
  isObserved: boolean;
  sentVersion: number;
  sentRosterVersion: number;
}

export interface NodeLinksParts {
  readonly supervisor: Supervisor;
  readonly secret: string | undefined;
  /** Of this sentinel. */
  readonly id: string;
  reign(): Reign | undefined;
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
  readonly #links = new Map<string, NodeLink>();

  constructor(parts: NodeLinksParts) {
    this.#parts = parts;
  }

  accept(wire: Wire): Link<unknown, FromSentinel> {
    let entry: NodeLink | undefined;
    let hasGreeted = false;
    const from = wire.socket.remoteAddress;
    const link: Link<unknown, FromSentinel> = new Link(wire, this.#parts.secret, {
      message: (message) => {
        if (!validator.Check(message) || (message.type === 'hello') === hasGreeted) {
          link.refuse('the sentinel cannot read a message');
        } else if (message.type === 'hello') {
          hasGreeted = true;
          entry = this.#isOurs(message, link) ? this.#welcome(message, link) : undefined;
        } else if (entry) {
          const isNews = this.#parts.supervisor.observer.heard(
            entry.node,
            message.report,
            message.stuckMs,
            performance.now(),
          );
          if (isNews) this.#parts.changed();
          if (message.wantsAnswer) link.send({ type: 'heard' });
        }
      },
      closed: ({ reason, code }) => {
        if (code === 'REFUSED') this.#parts.warn(`refused a node from ${from}: ${reason}`);
        if (entry && this.#links.get(entry.node.id) === entry) this.#lost(entry);
      },
    });
    wire.socket.setTimeout(ABANDON_MS, () => link.close('it is silent'));
    return link;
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
    for (const entry of this.#links.values()) this.#publishTo(entry, reign, state, roster);
  }

  #publishTo(entry: NodeLink, reign: Reign, state: ReplicatedState, roster: Roster): void {
    const { node, link, holding } = entry;
    if (entry.generation !== reign.generation) {
      link.close('the quorum is recovering');
      return;
    }
    if (roster.version > entry.sentRosterVersion) link.send({ type: 'roster', reign, from: this.#parts.id, roster });
    entry.sentRosterVersion = roster.version;
    const group = findGroup(state.topology, node.group);
    if (state.custody?.pending.includes(node.group) || (isFormed(holding?.group) && !isFormed(group))) return;
    this.#observe(entry);
    if (!group || group.version === entry.sentVersion) return;
    entry.sentVersion = group.version;
    link.send({ type: 'group', reign, group });
  }

  #observe(entry: NodeLink): void {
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
    if (!group) return topology.groups.length < MAX_GROUPS ? undefined : `a quorum holds at most ${MAX_GROUPS} groups`;
    const isFull = group.nodes.length >= MAX_NODES_PER_GROUP && !findNode(group, node.id);
    return isFull ? `a group holds at most ${MAX_NODES_PER_GROUP} nodes` : undefined;
  }

  #welcome({ node, holding }: Hello, link: NodeLink['link']): NodeLink | undefined {
    const objection = this.#objectionTo(node);
    if (objection) {
      link.refuse(objection);
      return undefined;
    }
    this.#links.get(node.id)?.link.close('replaced by a newer link');
    const [reign, state] = [this.#parts.reign(), this.#parts.state()];
    const unsent = { address: undefined, isObserved: false, sentVersion: 0, sentRosterVersion: 0 };
    const entry: NodeLink = { node, holding, link, generation: reign?.generation ?? 0, ...unsent };
    this.#links.set(node.id, entry);
    this.#resolve(entry);
    // A node of a shard that the quorum has no record of must not be taken for a spare.
    if (!isFormed(holding?.group) || isFormed(findGroup(state.topology, node.group))) this.#observe(entry);
    if (reign) this.#publishTo(entry, reign, state, this.#parts.roster());
    if (holding && lacksShards(state, node.group)) this.#parts.changed();
    return entry;
  }

  #resolve(entry: NodeLink): void {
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

  #lost({ node, address }: NodeLink): void {
    const { supervisor, secret, changed } = this.#parts;
    this.#links.delete(node.id);
    supervisor.observer.unlinked(node);
    probe(node, address ?? node, secret, () => {
      supervisor.observer.foundGone(node);
      changed();
    });
  }
}

// The sentinel's end of the nodes' links: heartbeats come in, topologies go out.
import { lookup } from 'node:dns/promises';
import { Compile } from 'typebox/compile';
import { type Address, formatAddress } from '../../protocol/address.ts';
import { type FromSentinel, ToSentinel } from '../../protocol/link.ts';
import { findGroup, findNode, type NodeRecord } from '../../protocol/topology.ts';
import { Link } from '../../runtime/link.ts';
import type { Wire } from '../../runtime/wire.ts';
import { MAX_GROUPS } from '../requests.ts';
import type { Supervisor } from '../supervisor.ts';
import { otherGroupServed } from '../topology/changes.ts';
import { probe } from './probe.ts';

const MAX_NODES_PER_GROUP = 4096;
/** Nodes are heard every 100 ms. A link that is quiet for this long leads to a host that vanished. */
const ABANDON_MS = 60_000;

const validator = Compile(ToSentinel);

interface NodeLink {
  readonly node: NodeRecord;
  readonly link: Link<unknown, FromSentinel>;
  /** Resolved ahead, so that a probe never waits for DNS. */
  address: Address | undefined;
  sentVersion: number;
}

export interface NodeLinksParts {
  readonly supervisor: Supervisor;
  readonly secret: string | undefined;
  deployment(): string | undefined;
  warn(text: string): void;
  /** The supervisor has heard something that may need a decision. */
  changed(): void;
}

export class NodeLinks {
  readonly #parts: NodeLinksParts;
  /** By node id. */
  readonly #links = new Map<string, NodeLink>();

  constructor(parts: NodeLinksParts) {
    this.#parts = parts;
  }

  accept(wire: Wire): Link<unknown, FromSentinel> {
    let entry: NodeLink | undefined;
    const from = wire.socket.remoteAddress;
    const link: Link<unknown, FromSentinel> = new Link(wire, this.#parts.secret, {
      message: (message) => {
        if (!validator.Check(message) || (message.type === 'hello') !== (entry === undefined)) {
          link.refuse('the sentinel cannot read a message');
        } else if (message.type === 'hello') {
          entry = this.#welcome(message.node, message.deployment, link);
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

  /** Sends each node its group, if that has changed. */
  publish(): void {
    for (const entry of this.#links.values()) this.#publishTo(entry);
  }

  #publishTo(entry: NodeLink): void {
    const group = findGroup(this.#parts.supervisor.topology, entry.node.group);
    const deployment = this.#parts.deployment();
    if (!group || !deployment || group.version === entry.sentVersion) return;
    entry.sentVersion = group.version;
    entry.link.send({ type: 'group', deployment, group });
  }

  #objectionTo(node: NodeRecord, deployment: string | null): string | undefined {
    const { topology, observer } = this.#parts.supervisor;
    const name = formatAddress(node);
    if (deployment !== null && deployment !== this.#parts.deployment()) return `${name} belongs to another deployment`;
    const twin = observer.twinOf(node, performance.now());
    if (twin) return `${name} has the same id as ${formatAddress(twin)}; its directory must be a copy`;
    const served = otherGroupServed(topology, node);
    if (served) return `${name} holds data of the group ${served.name}, so its --group must be that`;
    const group = findGroup(topology, node.group);
    if (!group) return topology.groups.length < MAX_GROUPS ? undefined : `a quorum holds at most ${MAX_GROUPS} groups`;
    const isFull = group.nodes.length >= MAX_NODES_PER_GROUP && !findNode(group, node.id);
    return isFull ? `a group holds at most ${MAX_NODES_PER_GROUP} nodes` : undefined;
  }

  #welcome(node: NodeRecord, deployment: string | null, link: NodeLink['link']): NodeLink | undefined {
    const objection = this.#objectionTo(node, deployment);
    if (objection) {
      link.refuse(objection);
      return undefined;
    }
    this.#links.get(node.id)?.link.close('replaced by a newer link');
    const entry: NodeLink = { node, link, address: undefined, sentVersion: 0 };
    this.#links.set(node.id, entry);
    lookup(node.host).then(
      ({ address }) => {
        entry.address = { host: address, port: node.port };
      },
      ({ message }) => this.#parts.warn(`cannot resolve the host that a node announces: ${message}`),
    );
    this.#parts.supervisor.observer.linked(node, performance.now());
    this.#publishTo(entry);
    return entry;
  }

  #lost({ node, address }: NodeLink): void {
    const { supervisor, secret, changed } = this.#parts;
    this.#links.delete(node.id);
    supervisor.observer.unlinked(node);
    if (!address) return;
    probe(node, address, secret, () => {
      supervisor.observer.foundGone(node);
      changed();
    });
  }
}

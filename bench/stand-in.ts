// A node with no data, for sentinels to supervise by the thousand. Its links are a real node's; its reports are made up.
import type { Editions } from '../node/replication/editions.ts';
import { SentinelLinks } from '../node/replication/sentinel-links.ts';
import type { Address } from '../protocol/address.ts';
import type { Introduction, NodeReport } from '../protocol/link.ts';
import {
  findNode,
  type Group,
  type NodeId,
  type NodeRecord,
  nodesOf,
  type Shard,
  shardOf,
} from '../protocol/topology.ts';
import { newIdentifier } from '../runtime/identifier.ts';
import { Link } from '../runtime/link.ts';
import { listen } from '../runtime/listener.ts';
import type { Wire } from '../runtime/wire.ts';

export const FIRST_REPORT: NodeReport = {
  groupVersion: 0,
  replaces: null,
  seenVersion: 0,
  seenGeneration: 0,
  shardVersion: 0,
  position: null,
  keys: 0,
  usedBytes: 0,
  roomBytes: 2 ** 30,
  whole: true,
  onDisk: true,
  following: false,
  leaving: false,
  logError: null,
  wantsInSync: null,
  resting: [],
  handover: 'none',
  moves: [],
};

const NO_CLIENTS = { received: () => {}, ended: () => {}, drained: () => {}, closed: () => {} };

export interface StandInParts {
  readonly address: Address;
  readonly group: string;
  readonly sentinels: readonly Address[];
  readonly editions: Editions;
  /** It has a new version of its group. */
  updated(isPromoted: boolean): void;
}

export class StandIn {
  readonly #parts: StandInParts;
  readonly #node: NodeRecord;
  readonly #links: SentinelLinks;
  #report = FIRST_REPORT;
  #shard: Shard | undefined;
  /** There is no replication to show that the master before it is gone. */
  #predecessor: NodeId | undefined;

  constructor(parts: StandInParts) {
    const { address, group, sentinels, editions } = parts;
    const member = { id: newIdentifier(), incarnation: newIdentifier() };
    this.#parts = parts;
    this.#node = { ...member, ...address, group, machine: member.id, zone: null, priority: 100, remote: false };
    this.#links = new SentinelLinks(
      {
        sentinels,
        editions,
        secret: undefined,
        node: this.#node,
        report: () => this.#report,
        reportAgeMs: () => 0,
        updated: (_reign, next) => this.#adopt(next),
        told: () => {},
        complain: console.error,
      },
      { reign: null, holding: null, roster: null },
    );
  }

  /** A sentinel that loses its link asks the node's port whether it is still there. */
  async listen(): Promise<void> {
    const { id, incarnation } = this.#node;
    const introduce = (wire: Wire): Link<never, Introduction> => {
      const link: Link<never, Introduction> = new Link(wire, undefined, {
        opened: () => link.send({ type: 'introduction', id, incarnation }),
        message: () => {},
        closed: () => {},
      });
      return link;
    };
    await listen(this.#parts.address, { client: () => NO_CLIENTS, link: introduce }, console.error);
  }

  /** Changes the report as a stream of writes does. */
  write(): void {
    const { position, keys, usedBytes, roomBytes } = this.#report;
    if (!position) return;
    const grown = { keys: keys + 1, usedBytes: usedBytes + 100, roomBytes: roomBytes - 100 };
    this.#report = { ...this.#report, ...grown, position: { ...position, offset: position.offset + 100 } };
  }

  #adopt(group: Group): void {
    const { id, incarnation } = this.#node;
    const [before, shard, last] = [this.#shard, shardOf(group, id), this.#report];
    const isPromoted = shard?.master === id && before !== undefined && before.lastMaster !== id;
    if (isPromoted) this.#predecessor = before.lastMaster;
    this.#shard = shard;
    const name = findNode(group, id) && { groupVersion: group.version, replaces: incarnation };
    const role = shard && { seenVersion: group.version, ...(shard !== before && this.#roleIn(group, shard)) };
    this.#report = { ...last, ...name, ...role };
    if (shard !== before || this.#report.replaces !== last.replaces) this.#links.sendHeartbeats();
    this.#parts.updated(isPromoted);
  }

  #roleIn(group: Group, shard: Shard): Partial<NodeReport> {
    const master = findNode(group, shard.master);
    if (!master) return { shardVersion: shard.version, following: false, wantsInSync: null };
    const isMaster = master.id === this.#node.id;
    const wanted = nodesOf(group, shard).flatMap(({ id, incarnation }) =>
      id === this.#predecessor ? [] : [{ id, incarnation }],
    );
    return {
      shardVersion: shard.version,
      following: !isMaster,
      position: { epoch: shard.epoch, writer: master.incarnation, offset: this.#report.position?.offset ?? 0 },
      wantsInSync: isMaster && wanted.length > shard.inSync.length ? wanted : null,
    };
  }
}

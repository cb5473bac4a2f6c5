// The real ends of replication, wired as a node wires them, for a shard of two nodes.
import { specFrom } from '../../control-plane/actions/declaration.ts';
import { newShard } from '../../control-plane/topology/shard-steps.ts';
import type { Log } from '../../node/log/log.ts';
import { Identity } from '../../node/persistence/identity.ts';
import { Storage } from '../../node/persistence/storage.ts';
import { MasterLinks } from '../../node/replication/master-links.ts';
import { ReplicaLinks } from '../../node/replication/replica-links.ts';
import { ShardMember } from '../../node/replication/shard-member.ts';
import { optionsOf, type Settings } from '../../protocol/options.ts';
import { SLOT_COUNT } from '../../protocol/slot.ts';
import { blankGroup, type Group, type Member, type NodeRecord } from '../../protocol/topology.ts';
import type { Lab } from '../harness/lab.ts';
import { SILENT } from './data-files.ts';

export const DEPLOYMENT = 'd'.repeat(40);

export const SETTINGS = Object.fromEntries(
  optionsOf('node').map(({ key, parse, defaults: { node } }) => [
    key,
    typeof node === 'string' ? parse(node) : undefined,
  ]),
) as Settings<'node'>;

export function recordOf(member: Member, port: number): NodeRecord {
  return {
    ...member,
    group: 'main',
    host: '127.0.0.1',
    port,
    machine: 'here',
    zone: null,
    priority: 100,
    remote: false,
  };
}

/** The first node is its master. */
export function groupOf(nodes: NodeRecord[]): Group {
  const blank = blankGroup('main');
  const spec = specFrom({ kind: 'replicated', replicas: nodes.length - 1, minInSync: 1 }, undefined);
  return { ...blank, version: 1, spec, shards: [newShard(blank, 0, [[0, SLOT_COUNT - 1]], nodes)], nodes };
}

export class ShardNode {
  readonly member: ShardMember;
  readonly replicaLinks: ReplicaLinks;
  readonly #log: Log;
  readonly #dir: string;
  readonly #lab: Lab;
  readonly #identity: Identity;

  constructor(lab: Lab, log: Log) {
    this.#lab = lab;
    this.#log = log;
    this.#dir = lab.folder();
    this.#identity = Object.defineProperty(new Identity(this.#dir, 'off'), 'deployment', { value: DEPLOYMENT });
    const links = new ReplicaLinks(log, this.#identity, undefined, SILENT, {
      followRequested: (request) => this.member.followRequested(request, performance.now()),
      acknowledged: (from, answer) => this.member.mastership?.acknowledged(from, answer, performance.now()),
      gone: (member) => this.member.followerGone(member, performance.now()),
    });
    this.replicaLinks = log.replicas = links;
    const effects = Object.assign(links, { endEpoch: () => links.endStreams() });
    this.member = new ShardMember(this.#identity.member, log, effects, Number.NEGATIVE_INFINITY);
  }

  /** Makes it dial the master of the group, and follow. */
  follow(group: Group): Storage {
    const [log, identity, { member }] = [this.#log, this.#identity, this];
    const settings = { ...SETTINGS, dir: this.#dir, appendonly: false, save: [] };
    const storage = new Storage(settings, log, identity, SILENT, { progressed: () => {}, syncFailed: () => {} });
    this.#lab.defer(() => storage.close());
    member.adopt(group, performance.now());
    new MasterLinks({ member, log, storage, identity, secret: undefined, logger: SILENT, changed: () => {} }).update();
    return storage;
  }
}

// One run's deployment. Its shape, its settings and the state of its network and disks all come from the seed.
import type { GroupDeclaration } from '../../protocol/rest.ts';
import type { Group, Shard } from '../../protocol/topology.ts';
import { Chance } from './chance.ts';
import { Ledger } from './ledger.ts';
import { Machine } from './os/machine.ts';
import { Network } from './os/network.ts';
import { Scheduler } from './os/scheduler.ts';
import { type Role, Server } from './server.ts';
import { TAGS } from './tags.ts';

const OPERATED_SHARE = 0.3;

export const GROUP = 'main';

export class World {
  readonly chance: Chance;
  readonly scheduler: Scheduler;
  readonly network: Network;
  readonly declaration: GroupDeclaration & { shards: number; replicas: number };
  /** Otherwise the run may lose writes, and must still break no other rule and become healthy. */
  readonly isPromised: boolean;
  /** The run has spares, hosts and zones, and an operator who reshapes the group. */
  readonly isOperated: boolean;
  /** Those that have keys, and those of them that have clients too. */
  readonly tags: string[];
  readonly busyTags: string[];
  readonly ledger = new Ledger();
  readonly appendfsync: string;
  readonly stallRate: number;
  readonly sentinels: Server[] = [];
  readonly nodes: Server[] = [];
  /** The latest version that any process has seen committed. */
  group: Group | undefined;
  /** All the versions that were that. */
  readonly groups: Group[] = [];
  hasFlushes = false;
  isMended = false;
  /** The quorum was lost, and another takes its place. */
  isRecovering = false;
  /** A quorum that is restored whole uses its terms again, and may commit an entry that had been dropped. */
  wasRestored = false;
  needsRebuildCall = false;
  mayAcceptLossFrom = Infinity;
  /** What struck, and what happened, for the totals. */
  readonly counts: Record<string, number> = {};
  /** Each is called once, at the next commit. */
  commitListeners: (() => void)[] = [];
  readonly note: (who: string, what: string) => void;

  constructor(seed: number, note: (time: number, who: string, what: string) => void) {
    const chance = new Chance(seed);
    this.chance = chance;
    this.scheduler = new Scheduler(chance);
    this.note = (who, what) => note(this.now, who, what);
    this.network = Object.assign(new Network(this.scheduler), {
      latencyMs: chance.scale(0.05, 3),
      splitRate: chance.pick([0, 0, 0.01, 0.1]),
      windowBytes: chance.pick([1024, 65_536, 65_536]),
    });
    this.stallRate = chance.pick([0, 0, 0.0002, 0.001]);
    this.isPromised = chance.of(0.9);
    this.appendfsync = chance.pick(['everysec', 'everysec', 'always', 'no']);
    this.isOperated = chance.of(OPERATED_SHARE);
    const isSharded = chance.of(this.isOperated ? 0.9 : 0.1);
    const replicas = chance.pick(this.isOperated ? [1, 1, 1, 1, 2, 0] : [1, 1, 1, 2, 2, 0]);
    this.declaration = {
      kind: isSharded ? 'sharded' : 'replicated',
      shards: isSharded && replicas < 2 ? 2 : 1,
      replicas,
      remoteReplicas: !isSharded && chance.of(0.1) ? 1 : 0,
      durability: this.isPromised || chance.of(0.5) ? 'sync' : 'async',
      minInSync: 1 + chance.below(Math.min(replicas, 2) + Number(chance.of(0.1))),
      downAfterMs: chance.pick([200, 300, 500]),
      busyAfterMs: chance.pick([400, 10_000]),
    };
    const { declaration } = this;
    if (this.isOperated) declaration.replaceAfterMs = chance.pick([1000, 10_000]);
    if (this.isOperated && isSharded) declaration.moveBytesPerSecond = this.pickMoveRate();
    if (this.isOperated && isSharded && declaration.durability === 'async') declaration.abandonAfterMs = 1000;
    this.busyTags = TAGS.slice(0, isSharded ? 2 : 1);
    this.tags = this.isOperated && isSharded ? TAGS : this.busyTags;
    for (let count = chance.pick([3, 3, 3, 3, 3, 1, 1, 5]); count > 0; count--) this.add('sentinel');
    for (let count = this.declaration.shards * (1 + replicas); count > 0; count--) this.add('node');
    if (this.isOperated) this.#addSpares(replicas === 2 ? chance.pick([1, 3]) : chance.below(3));
    if (this.declaration.remoteReplicas) this.add('node').flags.remote = 'yes';
    const peers = this.sentinels.map(({ address }) => address).join();
    for (const { flags } of this.sentinels) flags.peers = peers;
    const appendonly = this.isPromised || chance.of(0.5) ? 'yes' : 'no';
    for (const { flags } of this.nodes) {
      Object.assign(flags, { group: GROUP, sentinels: peers, appendonly, appendfsync: this.appendfsync });
      flags['repl-backlog-size'] = '16kb';
      flags['auto-aof-rewrite-min-size'] = chance.pick(['1kb', '64mb']);
    }
  }

  get now(): number {
    return this.scheduler.now;
  }

  get servers(): Server[] {
    return [...this.sentinels, ...this.nodes];
  }

  get leader(): Server | undefined {
    return this.sentinels.find(({ sentinel }) => sentinel?.quorum.isLeading);
  }

  /** A run has so little data that only a limit makes a copy last. */
  pickMoveRate(): number {
    return this.chance.of(0.4) ? 0 : Math.round(this.chance.scale(8192, 500_000));
  }

  /** Some nodes share a machine with a sentinel. */
  add(role: Role): Server {
    const peers = role === 'node' ? this.nodes : this.sentinels;
    const shared = role === 'node' && this.chance.of(0.3) ? this.sentinels[peers.length]?.machine : undefined;
    const machine = shared ?? new Machine(`10.0.${role === 'node' ? 1 : 0}.${peers.length + 1}`, this.network);
    const server = new Server(this, `${role}${peers.length + 1}`, role, machine);
    peers.push(server);
    return server;
  }

  serverOf(id: string | null | undefined): Server | undefined {
    return this.nodes.find((server) => server.id === id);
  }

  serverAt(address: string): Server | undefined {
    return this.nodes.find((server) => server.address === address);
  }

  shardOf({ id }: Server): Shard | undefined {
    return this.group?.shards.find(({ nodes }) => nodes.includes(id as string));
  }

  count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  fail(what: string): void {
    this.scheduler.fail(new Error(what));
  }

  #addSpares(count: number): void {
    const { chance } = this;
    for (let left = count; left > 0; left--) this.add('node');
    const [hostCount, zoneCount] = [chance.pick([0, 0, 2, 3]), chance.pick([0, 2, 3])];
    for (const [index, { flags }] of this.nodes.entries()) {
      const host = index % (hostCount || Infinity);
      if (hostCount > 0) flags.machine = `host${host}`;
      if (zoneCount > 0) flags.zone = `zone${host % zoneCount}`;
    }
  }
}

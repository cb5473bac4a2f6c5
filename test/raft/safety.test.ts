// Random crashes, freezes, partitions, restored disks and a bad network, beside reads, handovers and changes of
// membership. The cluster checks safety as it runs; once healed, it must converge.
// RAFT_SEEDS=5000 runs more seeds.
import { expect, test } from 'vitest';
import { isVoter, membersOf, withLearner, without, withVoter } from '../../control-plane/raft/configuration.ts';
import type { Write } from '../../control-plane/raft/records.ts';
import { Cluster, memberOf, type Server } from './cluster.ts';

const SEEDS = Array.from({ length: Number(process.env.RAFT_SEEDS ?? 60) }, (_, at) => at + 1);
const ROUNDS = 250;

const pickerOf =
  (cluster: Cluster) =>
  <Item>(items: readonly Item[]): Item =>
    items[Math.floor(cluster.random() * items.length)];

/** Asked of any member, on whatever configuration it holds, and without the operator's care. */
function operate(cluster: Cluster, changesMembers: boolean): void {
  const pick = pickerOf(cluster);
  const { raft } = pick([...cluster.servers, cluster.leader ?? cluster.servers[0]]);
  const { configuration } = raft;
  const subject = memberOf(pick(cluster.servers));
  const isMember = membersOf(configuration).some(({ id }) => id === subject.id);
  const joined = isMember ? withVoter(configuration, subject) : withLearner(configuration, subject);
  const next = isVoter(configuration, subject.id) ? without(configuration, subject.id) : joined;
  if (changesMembers && cluster.random() < 0.7) raft.reconfigure(configuration.index, next);
  else raft.handOver(pick([subject.id, undefined]));
}

/** A copy is recognised at every start, until its member has caught up. One member at a time has one. */
class Backups {
  readonly #cluster: Cluster;
  readonly #copies = new Map<Server, Write[]>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  takeOrRestore(server: Server): void {
    const copy = this.#copies.get(server);
    if (!copy || this.#cluster.random() < 0.3) this.#copies.set(server, [...server.disk]);
    else if (!this.#cluster.servers.some(({ raft }) => raft.isUnsure)) this.#cluster.restore(server, copy);
  }
}

function restart(cluster: Cluster, server: Server): void {
  cluster.restart(server, server.raft.isUnsure ? Number.POSITIVE_INFINITY : 0);
}

function disturb(cluster: Cluster): void {
  const pick = pickerOf(cluster);
  const server: Server = pick([...cluster.servers, cluster.leader ?? cluster.servers[0]]);
  const other = pick(cluster.servers.filter((each) => each !== server));
  const revive = () => {
    for (const each of cluster.servers) {
      if (each.state === 'down') restart(cluster, each);
      each.state = 'running';
    }
    cluster.connect();
  };
  pick([
    () => restart(cluster, server),
    () => {
      // The write in flight reached the disk, but the member never learnt of it.
      if (server.syncing) server.disk.push(server.syncing.write);
      cluster.crash(server);
      other.raft.disconnected(server.id, cluster.nowMs);
    },
    () => {
      if (server.state === 'running') server.state = 'frozen';
    },
    () => {
      server.syncMs = pick([1, 1, 5, 60]);
    },
    () => {
      for (const each of cluster.servers) if (each !== server) each.raft.disconnected(server.id, cluster.nowMs);
    },
    () => cluster.isolate(server),
    () => cluster.cut(server, other),
    () => cluster.heal(),
    () => cluster.heal(),
    revive,
    revive,
  ])();
}

test.each(SEEDS)('seed %i keeps every commit through its faults, then converges', (seed) => {
  const sizes = {
    batchEntries: 1 + (seed % 3),
    batchesInFlight: 3,
    batchLength: 200,
    snapshotEntries: 2 + (seed % 17),
  };
  const cluster = new Cluster(seed % 2 === 0 ? 3 : 5, seed, sizes);
  const pick = pickerOf(cluster);
  // A disk restored from before a change of membership has tests of its own.
  const changesMembers = seed % 4 < 2;
  const backups = new Backups(cluster);
  if (changesMembers) for (let count = 0; count < 2; count++) cluster.addServer();
  const delayMs = () => 1 + Math.floor(cluster.random() * (cluster.random() < 0.03 ? 700 : 5));
  cluster.route = () => {
    const luck = cluster.random();
    if (luck < 0.05) return [];
    return luck < 0.1 ? [delayMs(), delayMs()] : [delayMs()];
  };
  const everApplied = new Set<string>();
  for (let round = 0; round < ROUNDS; round++) {
    if (cluster.random() < 0.4) disturb(cluster);
    if (cluster.random() < 0.25) operate(cluster, changesMembers);
    if (!changesMembers && cluster.random() < 0.15) backups.takeOrRestore(pick(cluster.servers));
    cluster.read(pick(cluster.servers));
    cluster.servers[round % cluster.servers.length].raft.propose(`command ${round}`);
    cluster.run(Math.floor(cluster.random() * 80));
    for (const { applied } of cluster.servers) for (const command of applied) everApplied.add(command);
  }

  cluster.heal();
  cluster.route = () => [1];
  for (const server of cluster.servers) {
    if (server.state === 'down') restart(cluster, server);
    Object.assign(server, { state: 'running', syncMs: 1 });
  }
  cluster.run(3000);
  const { raft } = cluster.leader as Server;
  const members = cluster.servers.filter(({ id }) => membersOf(raft.configuration).some((each) => each.id === id));
  expect(raft.propose('last')).toBe(true);
  cluster.until(() => members.every(({ applied, reads }) => applied.at(-1) === 'last' && reads.length === 0));
  expect(cluster.history).toEqual(expect.arrayContaining([...everApplied]));
  for (const { applied, raft } of members) expect([applied, raft.isUnsure]).toEqual([cluster.history, false]);
});

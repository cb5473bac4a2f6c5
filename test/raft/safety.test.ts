// Random crashes, freezes, partitions and a bad network. The cluster checks safety as it runs; once healed, it must converge.
// RAFT_SEEDS=5000 runs more seeds.
import { expect, test } from 'vitest';
import { Cluster, type Server } from './cluster.ts';

const SEEDS = Array.from({ length: Number(process.env.RAFT_SEEDS ?? 60) }, (_, at) => at + 1);
const ROUNDS = 250;

function disturb(cluster: Cluster): void {
  const pick = <Item>(items: readonly Item[]): Item => items[Math.floor(cluster.random() * items.length)];
  const server: Server = pick([...cluster.servers, cluster.leader ?? cluster.servers[0]]);
  const other = pick(cluster.servers.filter((each) => each !== server));
  const revive = () => {
    for (const each of cluster.servers) {
      if (each.state === 'down') cluster.restart(each);
      each.state = 'running';
    }
    cluster.connect();
  };
  pick([
    () => cluster.restart(server),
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
  const cluster = new Cluster(seed % 2 === 0 ? 3 : 5, seed, { batchEntries: 1 + (seed % 3), batchesInFlight: 3 });
  const delayMs = () => 1 + Math.floor(cluster.random() * (cluster.random() < 0.03 ? 700 : 5));
  cluster.route = () => {
    const luck = cluster.random();
    if (luck < 0.05) return [];
    return luck < 0.1 ? [delayMs(), delayMs()] : [delayMs()];
  };
  const everApplied = new Set<string>();
  for (let round = 0; round < ROUNDS; round++) {
    if (cluster.random() < 0.4) disturb(cluster);
    cluster.servers[round % cluster.servers.length].raft.propose(`command ${round}`);
    cluster.run(Math.floor(cluster.random() * 80));
    for (const { applied } of cluster.servers) for (const command of applied) everApplied.add(command);
  }

  cluster.heal();
  cluster.route = () => [1];
  for (const server of cluster.servers) {
    if (server.state === 'down') cluster.restart(server);
    Object.assign(server, { state: 'running', syncMs: 1 });
  }
  cluster.run(3000);
  expect(cluster.leader?.raft.propose('last')).toBe(true);
  cluster.until(() => cluster.servers.every(({ applied }) => applied.at(-1) === 'last'));
  const [{ applied: history }] = cluster.servers;
  expect(history).toEqual(expect.arrayContaining([...everApplied]));
  for (const { applied } of cluster.servers) expect(applied).toEqual(history);
});

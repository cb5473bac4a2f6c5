// What commits, when, and what survives a crash. Durations are on the pretend clock.
import { expect, test } from 'vitest';
import { DEFAULT_SETTINGS } from '../../control-plane/raft/settings.ts';
import { Cluster, logOnDisk, type Sent, type Server } from './cluster.ts';

const NEVER = Number.POSITIVE_INFINITY;
const numbered = (prefix: string, count: number) => Array.from({ length: count }, (_, at) => `${prefix}${at}`);
const entriesOf = ({ message }: Sent) => (message.type === 'append' ? message.entries : []);

function commandsOnDisk(server: Server): string[] {
  const log = logOnDisk(server);
  return log.range(1, log.lastIndex).flatMap((entry) => (entry.type === 'command' ? [entry.command] : []));
}

test("a follower's proposals share one sync, and reach everyone without waiting for a heartbeat", () => {
  const cluster = new Cluster(3);
  const [leader, follower] = cluster.elect();
  const writes = leader.disk.length;
  const commands = numbered('c', 10);
  for (const command of commands) expect(follower.raft.propose(command)).toBe(true);
  expect(cluster.until(() => cluster.servers.every(({ applied }) => applied.length === 10))).toBeLessThan(10);
  expect(follower.applied).toEqual(commands);
  expect(leader.disk.length).toBe(writes + 1);
});

test('a proposal is declined without a leader, or if it could never be sent', () => {
  const cluster = new Cluster(3);
  expect(cluster.servers[0].raft.propose('early')).toBe(false);
  const [leader] = cluster.elect();
  expect(leader.raft.propose('x'.repeat(DEFAULT_SETTINGS.commandLength + 1))).toBe(false);
});

test("the followers' disks commit an entry while the leader's is stuck", () => {
  const cluster = new Cluster(3);
  const [leader] = cluster.elect();
  leader.syncMs = NEVER;
  leader.raft.propose('parallel');
  cluster.run(10);
  expect([leader.applied, commandsOnDisk(leader)]).toEqual([['parallel'], []]);
});

test('an entry that only one disk has synced is not committed, and may be lost with it', () => {
  const cluster = new Cluster(3);
  const [leader, ...followers] = cluster.elect();
  for (const follower of followers) follower.syncMs = NEVER;
  leader.raft.propose('unsynced');
  cluster.run(1000);
  expect(leader.applied).toEqual([]);

  cluster.crash(leader);
  for (const follower of followers) {
    cluster.restart(follower);
    follower.syncMs = 1;
  }
  cluster.elect()[0].raft.propose('synced');
  cluster.restart(leader);
  cluster.run(200);
  expect([leader.applied, commandsOnDisk(leader)]).toEqual([['synced'], ['synced']]);
});

test('a sync of entries that were replaced meanwhile does not vouch for their replacements', () => {
  const cluster = new Cluster(3);
  const { raft } = cluster.servers[2];
  const append = (term: number) =>
    ({
      type: 'append',
      term,
      previous: { index: 1, term: 0 },
      entries: [{ index: 2, term, type: 'no-op' }],
      commitIndex: 1,
    }) as const;
  raft.receive('a', append(1), 0);
  raft.takeEffects(0);
  raft.receive('b', append(2), 0);
  raft.persisted(0);
  expect(raft.takeEffects(0)).toMatchObject({ messages: [], write: { entries: [{ index: 2, term: 2 }] } });
  raft.persisted(0);
  const acknowledged = raft.takeEffects(0).messages.map(({ message }) => message);
  expect(acknowledged).toEqual(
    [1, 2].map((matchIndex) => ({ type: 'accepted', term: 2, matchIndex, isUnsure: false })),
  );
});

test('an isolated leader commits nothing, takes only so much, and gives it all up in a few round trips', () => {
  const cluster = new Cluster(3, 1, { uncommittedEntries: 500 });
  const [old] = cluster.elect();
  cluster.isolate(old);
  expect(numbered('lost', 600).filter((command) => old.raft.propose(command))).toHaveLength(500);
  cluster.until(() => cluster.leader && cluster.leader !== old);
  const kept = numbered('kept', 400);
  for (const command of kept) cluster.leader?.raft.propose(command);
  cluster.run(1000);
  expect(old.applied).toEqual([]);

  cluster.heal();
  cluster.run(200);
  expect([old.applied, commandsOnDisk(old)]).toEqual([kept, kept]);
  expect(cluster.sent.filter(({ message }) => message.type === 'rejected').length).toBeLessThanOrEqual(2);
});

test("figure 8: an earlier term's entry on a majority is not committed, since it can still be overwritten", () => {
  const cluster = new Cluster(5, 1, { batchEntries: 1 });
  const [a, b, c, d, e] = cluster.servers;
  const holds = (server: Server, term: number, command: string) =>
    server.disk.push({ ballot: { term }, commitIndex: 1, entries: [{ index: 2, term, type: 'command', command }] });
  holds(a, 1, 'from a');
  holds(b, 1, 'from a');
  holds(e, 2, 'from e');
  for (const server of [c, d]) server.disk.push({ ballot: { term: 2, votedFor: e.id }, commitIndex: 1, entries: [] });
  for (const server of [d, e]) cluster.crash(server);
  for (const server of [a, b, c]) cluster.restart(server);

  // The new leader spreads its old entry to a majority, but its no-op reaches nobody.
  cluster.route = (sent) => (entriesOf(sent).some(({ type }) => type === 'no-op') ? [] : [1]);
  a.raft.connected(b.id, cluster.nowMs);
  cluster.until(() => commandsOnDisk(c).length > 0);
  cluster.run(100);
  expect([a.raft.leader, a.raft.isLeading, a.applied]).toEqual([a.id, false, []]);

  cluster.route = ({ from, message }) => (message.type === 'pre-vote' && from !== e.id ? [] : [1]);
  cluster.crash(a);
  for (const server of [d, e]) cluster.restart(server);
  cluster.until(() => c.applied.length > 0);
  expect(c.applied).toEqual(['from e']);
});

test('a follower that is far behind gets bounded batches, a bounded number at a time', () => {
  const cluster = new Cluster(3, 1, { batchEntries: 8, batchLength: 100, batchesInFlight: 2 });
  const [leader, slow] = cluster.elect();
  const commands = [...numbered('c', 100), ...numbered('x'.repeat(40), 100)];
  slow.syncMs = NEVER;
  cluster.sent.length = 0;
  for (const command of commands) leader.raft.propose(command);
  cluster.run(1000);
  expect(cluster.sent.filter((sent) => sent.to === slow.id && entriesOf(sent).length > 0)).toHaveLength(2);

  slow.syncMs = 1;
  cluster.until(() => slow.applied.length === commands.length);
  const batches = cluster.sent.map(entriesOf);
  const lengths = batches.map(
    (batch) => batch.map((entry) => (entry.type === 'command' ? entry.command : '')).join('').length,
  );
  expect(Math.max(...batches.map((batch) => batch.length))).toBe(8);
  expect(Math.max(...lengths)).toBeLessThanOrEqual(100);
});

test('a restarted member replays what it knows is committed before it finds a leader, and no more', () => {
  const cluster = new Cluster(3);
  const [leader] = cluster.elect();
  leader.raft.propose('committed');
  cluster.run(1000);
  cluster.isolate(leader);
  leader.raft.propose('uncommitted');
  cluster.run(10);
  cluster.restart(leader);
  cluster.run(1);
  expect([leader.applied, commandsOnDisk(leader)]).toEqual([['committed'], ['committed', 'uncommitted']]);
});

test('a power cut on every member right after a commit loses nothing', () => {
  const cluster = new Cluster(3);
  const [leader] = cluster.elect();
  leader.raft.propose('acknowledged');
  cluster.until(() => leader.applied.length > 0);
  for (const server of cluster.servers) cluster.restart(server);
  expect(cluster.elect().map(({ applied }) => applied)).toEqual(Array(3).fill(['acknowledged']));
});

test('an idle quorum stops writing to its disks', () => {
  const cluster = new Cluster(3);
  cluster.elect();
  cluster.run(1000);
  const writes = () => cluster.servers.map(({ disk }) => disk.length);
  const before = writes();
  cluster.run(5000);
  expect(writes()).toEqual(before);
});

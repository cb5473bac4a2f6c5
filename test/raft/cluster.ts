// Raft members on a pretend clock, network and disk, with Raft's safety properties checked at every step.
import { deepStrictEqual, ok, strictEqual } from 'node:assert';
import { type Configuration, type Member, majorityOf } from '../../control-plane/raft/configuration.ts';
import { Log } from '../../control-plane/raft/log.ts';
import type { Message } from '../../control-plane/raft/messages.ts';
import { Raft } from '../../control-plane/raft/raft.ts';
import { type Entry, foundingWrite, JOINING_WRITE, type Write } from '../../control-plane/raft/records.ts';
import { DEFAULT_SETTINGS, type Settings } from '../../control-plane/raft/settings.ts';

export interface Sent {
  readonly from: string;
  readonly to: string;
  readonly message: Message;
}

export interface Server {
  readonly id: string;
  raft: Raft;
  state: 'running' | 'frozen' | 'down';
  readonly disk: Write[];
  syncing: { write: Write; startedAtMs: number } | undefined;
  /** Infinity holds the sync in flight, until this is lowered again. */
  syncMs: number;
  /** Its state: every command, from a snapshot or applied since its last start. */
  applied: string[];
  /** Reads that are not ready yet, each with how many commands were committed when it began. */
  reads: { ticket: number; committedCount: number }[];
}

export function seededRandom(seed: number): () => number {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

export function logOnDisk({ disk }: Server): Log {
  const log = new Log();
  for (const { snapshot, entries } of disk) {
    if (snapshot) log.restartAt(snapshot, entries);
    else log.put(entries);
  }
  return log;
}

export const memberOf = ({ id }: { id: string }): Member => ({ id, host: id, port: 1 });

export class Cluster {
  readonly servers: Server[];
  readonly random: () => number;
  readonly sent: Sent[] = [];
  /** The committed commands, in order. */
  readonly history: string[] = [];
  readyReadCount = 0;
  /** For a test that loses committed entries on purpose. */
  mayDiverge = false;
  nowMs = 0;
  /** The delay of each copy of a message that arrives; none loses it. */
  route: (sent: Sent) => number[] = () => [1];
  readonly #settings: Settings;
  readonly #committed = new Map<number, Entry>();
  readonly #leaders = new Map<number, string>();
  readonly #cuts = new Set<string>();
  #configuration: Configuration | undefined;
  #travelling: (Sent & { atMs: number })[] = [];

  constructor(size: number, seed = 1, settings: Partial<Settings> = {}) {
    this.random = seededRandom(seed * 7919);
    this.#settings = { ...DEFAULT_SETTINGS, ...settings };
    const voters = [...'abcde'.slice(0, size)].map((id) => memberOf({ id }));
    this.servers = voters.map(({ id }) => this.#newServer(id, foundingWrite(voters)));
  }

  /** A server with an empty log, which no configuration names yet. */
  addServer(): Server {
    const server = this.#newServer(String.fromCharCode(97 + this.servers.length), JOINING_WRITE);
    this.servers.push(server);
    return server;
  }

  read(server: Server): number {
    const ticket = server.raft.read();
    server.reads.push({ ticket, committedCount: this.history.length });
    return ticket;
  }

  get leader(): Server | undefined {
    const leading = this.servers.filter(({ state, raft }) => state === 'running' && raft.isLeading);
    return leading.sort((left, right) => right.raft.term - left.raft.term)[0];
  }

  /** Tells every running member that every other has connected. */
  connect(): void {
    const running = this.servers.filter(({ state }) => state === 'running');
    for (const { id, raft } of running)
      for (const other of running) if (other.id !== id) raft.connected(other.id, this.nowMs);
  }

  /** The leader, then its followers, once they all agree. */
  elect(): Server[] {
    this.connect();
    this.until(() => this.leader !== undefined);
    this.run(10);
    const { leader } = this;
    ok(leader);
    return [leader, ...this.servers.filter((server) => server !== leader)];
  }

  cut(left: Server, right: Server): void {
    this.#cuts.add(left.id + right.id).add(right.id + left.id);
  }

  isolate(server: Server): void {
    for (const other of this.servers) this.cut(server, other);
  }

  heal(): void {
    this.#cuts.clear();
  }

  /** Silent, like a power cut: the write in flight is lost, and nobody is told. */
  crash(server: Server): void {
    server.state = 'down';
    server.syncing = undefined;
  }

  restart(server: Server, unsureMs = 0): void {
    this.crash(server);
    const raft = this.#boot(server.id, server.disk, unsureMs);
    Object.assign(server, { raft, state: 'running', applied: [], reads: [] });
  }

  /** Restarts it from an earlier copy of its disk. Its connections go with the old run, as real ones do. */
  restore(server: Server, copy: readonly Write[], unsureMs = Number.POSITIVE_INFINITY): void {
    server.disk.splice(0, server.disk.length, ...copy);
    this.#travelling = this.#travelling.filter(({ from, to }) => from !== server.id && to !== server.id);
    this.restart(server, unsureMs);
    for (const { raft } of this.servers.filter((other) => other !== server)) {
      raft.disconnected(server.id, this.nowMs);
      raft.connected(server.id, this.nowMs);
    }
  }

  run(durationMs: number): void {
    for (let elapsedMs = 0; elapsedMs < durationMs; elapsedMs++) this.#step();
  }

  /** Returns how long it took on the pretend clock. */
  until(condition: () => unknown, limitMs = 10_000): number {
    const startMs = this.nowMs;
    while (!condition()) {
      ok(this.nowMs - startMs < limitMs, `never happened: ${condition}`);
      this.#step();
    }
    return this.nowMs - startMs;
  }

  #newServer(id: string, first: Write): Server {
    const raft = this.#boot(id, [first], 0);
    return { id, raft, state: 'running', disk: [first], syncing: undefined, syncMs: 1, applied: [], reads: [] };
  }

  #boot(id: string, stored: readonly Write[], unsureMs: number): Raft {
    return new Raft({ id, stored, random: this.random, settings: this.#settings, unsureMs }, this.nowMs);
  }

  #step(): void {
    this.nowMs++;
    for (const server of this.servers) {
      if (server.state === 'frozen') continue;
      const isDue = ({ to, atMs }: Sent & { atMs: number }) => to === server.id && atMs <= this.nowMs;
      const arrived = this.#travelling.filter(isDue);
      if (arrived.length > 0) this.#travelling = this.#travelling.filter((each) => !isDue(each));
      if (server.state === 'down') continue;
      // The timer goes first, which is the worse order for a member that has just thawed.
      server.raft.tick(this.nowMs);
      for (const { from, message } of arrived) server.raft.receive(from, message, this.nowMs);
      this.#finishSync(server);
      this.#perform(server);
    }
  }

  #finishSync(server: Server): void {
    if (!server.syncing || this.nowMs < server.syncing.startedAtMs + server.syncMs) return;
    if (server.syncing.write.snapshot) server.disk.length = 0;
    server.disk.push(server.syncing.write);
    server.syncing = undefined;
    server.raft.persisted(this.nowMs);
  }

  #perform(server: Server): void {
    const { id, raft } = server;
    const { messages, write, restored, committed } = raft.takeEffects(this.nowMs);
    if (write) {
      strictEqual(server.syncing, undefined, 'one write at a time');
      server.syncing = { write, startedAtMs: this.nowMs };
    }
    for (const { to, message } of messages) {
      const sent = { from: id, to, message };
      this.sent.push(sent);
      if (this.#cuts.has(id + to)) continue;
      for (const delayMs of this.route(sent)) this.#travelling.push({ ...sent, atMs: this.nowMs + delayMs });
    }
    ok(this.mayDiverge || !raft.hasDiverged, 'no leader lacks a committed entry');
    if (raft.leader === id) {
      strictEqual(this.#leaders.get(raft.term) ?? id, id, 'one leader in a term');
      this.#leaders.set(raft.term, id);
    }
    if (restored !== undefined) {
      server.applied = JSON.parse(restored);
      deepStrictEqual(server.applied, this.history.slice(0, server.applied.length), 'a snapshot is committed history');
    }
    for (const entry of committed) {
      this.#checkCommitted(entry, raft);
      if (entry.type === 'command') server.applied.push(entry.command);
    }
    if (raft.wantsSnapshot) raft.compact(JSON.stringify(server.applied));
    while (server.reads[0]?.ticket <= raft.readyTicket) {
      ok(server.applied.length >= server.reads[0].committedCount, 'a read sees all that was committed before it');
      server.reads.shift();
      this.readyReadCount++;
    }
  }

  #checkCommitted(entry: Entry, by: Raft): void {
    const earlier = this.#committed.get(entry.index);
    if (this.mayDiverge) return;
    if (earlier) {
      deepStrictEqual(entry, earlier, 'every member applies the same entry at an index');
      return;
    }
    if (entry.type === 'command') this.history.push(entry.command);
    if (entry.type === 'configuration') this.#configuration = entry.configuration;
    // A member that is unsure of its disk may have held the entry.
    const holders = this.servers.filter((server) => server.raft.isUnsure || logOnDisk(server).has(entry));
    const isOnMajority = (configuration: Configuration): boolean =>
      holders.filter(({ id }) => configuration.voters.some((voter) => voter.id === id)).length >=
      majorityOf(configuration);
    ok(
      [by.configuration, by.committedConfiguration, this.#configuration ?? by.configuration].some(isOnMajority),
      'a committed entry is on the disks of a majority',
    );
    this.#committed.set(entry.index, entry);
  }
}

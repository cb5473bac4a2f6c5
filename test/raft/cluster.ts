// Raft members on a pretend clock, network and disk, with Raft's safety properties checked at every step.
import { deepStrictEqual, ok, strictEqual } from 'node:assert';
import { Log } from '../../control-plane/raft/log.ts';
import type { Message } from '../../control-plane/raft/messages.ts';
import { Raft } from '../../control-plane/raft/raft.ts';
import { type Entry, foundingWrite, type Write } from '../../control-plane/raft/records.ts';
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
  /** Since its last start. */
  applied: string[];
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
  for (const { entries } of disk) log.put(entries);
  return log;
}

export class Cluster {
  readonly servers: Server[];
  readonly random: () => number;
  readonly sent: Sent[] = [];
  nowMs = 0;
  /** The delay of each copy of a message that arrives; none loses it. */
  route: (sent: Sent) => number[] = () => [1];
  readonly #settings: Settings;
  readonly #committed = new Map<number, Entry>();
  readonly #leaders = new Map<number, string>();
  readonly #cuts = new Set<string>();
  #travelling: (Sent & { atMs: number })[] = [];

  constructor(size: number, seed = 1, settings: Partial<Settings> = {}) {
    this.random = seededRandom(seed * 7919);
    this.#settings = { ...DEFAULT_SETTINGS, ...settings };
    const voters = [...'abcde'.slice(0, size)].map((id, at) => ({ id, host: 'host', port: at + 1 }));
    this.servers = voters.map(({ id }) => {
      const disk = [foundingWrite(voters)];
      return { id, raft: this.#boot(id, disk), state: 'running', disk, syncing: undefined, syncMs: 1, applied: [] };
    });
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

  restart(server: Server): void {
    this.crash(server);
    Object.assign(server, { raft: this.#boot(server.id, server.disk), state: 'running', applied: [] });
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

  #boot(id: string, stored: readonly Write[]): Raft {
    return new Raft({ id, stored, random: this.random, settings: this.#settings }, this.nowMs);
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
    server.disk.push(server.syncing.write);
    server.syncing = undefined;
    server.raft.persisted(this.nowMs);
  }

  #perform(server: Server): void {
    const { id, raft } = server;
    const { messages, write, committed } = raft.takeEffects(this.nowMs);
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
    if (raft.leader === id) {
      strictEqual(this.#leaders.get(raft.term) ?? id, id, 'one leader in a term');
      this.#leaders.set(raft.term, id);
    }
    for (const entry of committed) {
      this.#checkCommitted(entry);
      if (entry.type === 'command') server.applied.push(entry.command);
    }
  }

  #checkCommitted(entry: Entry): void {
    const earlier = this.#committed.get(entry.index);
    if (earlier) {
      deepStrictEqual(entry, earlier, 'every member applies the same entry at an index');
      return;
    }
    const holders = this.servers.filter((server) => logOnDisk(server).has(entry));
    ok(holders.length > this.servers.length / 2, 'a committed entry is on the disks of a majority');
    this.#committed.set(entry.index, entry);
  }
}

// Real quorum members on loopback, each recording what it was told and what it logged.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { onTestFinished, vi } from 'vitest';
import { Quorum, type QuorumOptions } from '../../control-plane/quorum/quorum.ts';
import type { Address } from '../../protocol/address.ts';

let nextPort = 21000;

export function newAddresses(count: number, host = '127.0.0.1'): Address[] {
  return Array.from({ length: count }, () => ({ host, port: nextPort++ }));
}

export function newDirectory(): string {
  const dir = mkdtempSync(join(tmpdir(), 'picket-quorum-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

export function until<Value>(condition: () => Value) {
  return vi.waitUntil(condition, { timeout: 20_000, interval: 5 });
}

export class Sentinel {
  readonly options: QuorumOptions;
  readonly quorum: Quorum<unknown, unknown>;
  readonly applied: unknown[] = [];
  readonly gossiped: [from: string, message: unknown][] = [];
  readonly logged: string[] = [];
  endedWith: string | undefined;
  onChange = (): void => undefined;

  constructor(self: Address, peers: readonly Address[], overrides: Partial<QuorumOptions> = {}) {
    const logger = pino({}, { write: (line) => this.logged.push(JSON.parse(line).msg) });
    const dir = overrides.dir ?? newDirectory();
    this.options = { dir, bind: self.host, secret: 'shared', ...overrides, self, peers, logger };
    this.quorum = new Quorum(this.options, {
      applied: (commands) => this.applied.push(...commands),
      snapshot: () => JSON.stringify(this.applied),
      restored: (state) => this.applied.splice(0, this.applied.length, ...JSON.parse(state)),
      caughtUp: () => undefined,
      ended: (reason) => {
        this.endedWith = reason;
      },
      changed: () => this.onChange(),
      gossiped: (from, message) => this.gossiped.push([from, message]),
    });
    onTestFinished(() => this.quorum.stop());
  }

  get id(): string {
    return this.quorum.id;
  }

  async start(): Promise<this> {
    await this.quorum.start();
    return this;
  }

  /** Stops this one, and starts another in its place. */
  async restart(overrides: Partial<QuorumOptions> = {}): Promise<Sentinel> {
    await this.quorum.stop();
    const options = { ...this.options, ...overrides };
    return new Sentinel(options.self, options.peers, options).start();
  }

  linesWith(text: string): string[] {
    return this.logged.filter((line) => line.includes(text));
  }
}

/** The leader, then its followers, once all are connected and agree. */
export async function settled(sentinels: readonly Sentinel[]): Promise<Sentinel[]> {
  const follows = ({ quorum }: Sentinel, leader: Sentinel) =>
    // One that joined and did not found knows its leader before it has heard who the members are.
    quorum.leader === leader.id &&
    quorum.members.length > 0 &&
    quorum.membership.index === leader.quorum.membership.index &&
    sentinels.every(({ id }) => quorum.isConnected(id));
  const leader = await until(() =>
    sentinels.find((candidate) => candidate.quorum.isLeading && sentinels.every((each) => follows(each, candidate))),
  );
  return [leader, ...sentinels.filter((each) => each !== leader)];
}

export async function found(peers: readonly Address[], overrides: Partial<QuorumOptions> = {}): Promise<Sentinel[]> {
  return settled(await Promise.all(peers.map((self) => new Sentinel(self, peers, overrides).start())));
}

/** Proposes through the first sentinel and waits for all. A proposal is best effort, so a new leader is asked again. */
export async function commit(sentinels: readonly Sentinel[], command: string): Promise<void> {
  const [{ quorum, applied }] = sentinels;
  let asked: string | undefined;
  await until(() => {
    if (quorum.leader !== asked && !applied.includes(command))
      asked = quorum.propose(command) ? quorum.leader : undefined;
    return sentinels.every((each) => each.applied.includes(command));
  });
}

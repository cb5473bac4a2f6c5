// The clients of a few slots, and the history of what they were told. No command is ever sent twice.
import { Redis } from 'ioredis';
import type { Machine } from '../../bench/machines.ts';
import { slotOf } from '../../protocol/slot.ts';
import type { Dice } from '../engine/dice.ts';
import { sleep } from '../harness/lab.ts';
import type { Operation } from '../history/linearizability.ts';
import { machineAt, type Subject } from './subjects.ts';

const KEY_COUNT = 4;
const ROAMER_COUNT = 3;
const PAUSE_MS = 20;
const BACK_OFF_MS = 40;
/** How long a roaming client waits for an answer before it asks who the master is. */
const PATIENCE_MS = 150;
/** Each promises that the command did not run, and the history holds the server to that. */
const REFUSAL = /^(MOVED|CLUSTERDOWN|MASTERDOWN|NOREPLICAS|READONLY|LOADING) /;

type Request = Pick<Operation, 'key' | 'kind'>;

/** Keys of different slots, so that a write that is held does not hold the reads of the others too. */
function keysFrom(first: number): string[] {
  const keys: string[] = [];
  for (let number = 0; keys.length < KEY_COUNT; number++) {
    const key = Buffer.from(`key:${number}`);
    const slot = slotOf(key, 0, key.length);
    if (slot === first + keys.length) keys.push(`${key}`);
  }
  return keys;
}

export class Workload {
  readonly keys: readonly string[];
  readonly history: Operation[] = [];
  /** Error replies that no client should get. */
  readonly surprises = new Set<string>();
  /** When each node last acknowledged a write. */
  readonly #acknowledgedAt = new Map<Machine, number>();
  readonly #subject: Subject;
  readonly #slot: number;
  readonly #dice: Dice;
  readonly #reads: Request[];
  readonly #connections = new Set<Redis>();
  readonly #clients: Promise<void>[] = [];
  #valueCount = 0;
  #isStopped = false;

  constructor(subject: Subject, slot: number, dice: Dice) {
    this.#subject = subject;
    this.#slot = slot;
    this.#dice = dice;
    this.keys = keysFrom(slot);
    const writes = this.keys.map((key, index): Request => ({ key, kind: index % 2 === 0 ? 'set' : 'incr' }));
    this.#reads = writes.map(({ key, kind }) => ({ key, kind: kind === 'set' ? 'get' : 'count' }));
    // Loyal clients never ask for the master and never time out, so they are there when a deposed one answers.
    // Each key has a reader to itself, since a client that is waiting for one reply sees no other.
    for (const node of subject.nodes) {
      for (const requests of [writes, ...this.#reads.map((read) => [read])])
        this.#keepAt(() => this.#visit(node, requests));
    }
    for (let count = 0; count < ROAMER_COUNT; count++)
      this.#keepAt(async () => this.#visit(await this.#findMaster(), [...writes, ...this.#reads], PATIENCE_MS));
  }

  /** The node that acknowledged the latest write. */
  get master(): Machine {
    return [...this.#acknowledgedAt].sort(([, left], [, right]) => right - left)[0][0];
  }

  /** The nodes that have acknowledged a write that was sent after this moment. */
  mastersSince(time: number): Machine[] {
    return [...this.#acknowledgedAt].flatMap(([node, at]) => (at > time ? [node] : []));
  }

  hasReadEveryKeySince(time: number): boolean {
    return this.#reads.every(({ key, kind }) => {
      const last = this.history.findLast((operation) => operation.key === key && operation.kind === kind);
      return last !== undefined && last.startedAt > time;
    });
  }

  /** Once this resolves, the writes that were in flight are in the history too. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    for (const connection of this.#connections) connection.disconnect();
    await Promise.all(this.#clients);
  }

  /** Whatever breaks a visit, the client starts again with a new connection. */
  #keepAt(visit: () => Promise<void>): void {
    const run = async (): Promise<void> => {
      for (; !this.#isStopped; await sleep(BACK_OFF_MS)) await visit().catch(() => {});
    };
    this.#clients.push(run());
  }

  async #findMaster(): Promise<Machine> {
    const subject = this.#subject;
    const guide = this.#dice.pick(subject.guides);
    const port = await this.#connected(guide, PATIENCE_MS, (client) => subject.masterPort(client, this.#slot));
    const master = machineAt(subject.nodes, port);
    if (!master) throw new Error('the guide names no master');
    return master;
  }

  /** Reads from a replica are outside the promise, so the role is checked first, as Sentinel clients do. */
  #visit(node: Machine, requests: Request[], patienceMs?: number): Promise<void> {
    return this.#connected(node, patienceMs, async (client) => {
      while ((await client.role())[0] !== 'master') {
        if (patienceMs !== undefined) return;
        await sleep(2 * BACK_OFF_MS);
      }
      // A master that lacks the slot may be given it, and a loyal client is then the first to ask.
      const stayIfLoyal = (error: Error): Promise<unknown> =>
        patienceMs === undefined && error.message.startsWith('MOVED ') ? sleep(2 * BACK_OFF_MS) : Promise.reject(error);
      for (; client.status === 'ready'; await sleep(this.#dice.below(PAUSE_MS)))
        await this.#perform(client, node, this.#dice.pick(requests)).catch(stayIfLoyal);
    });
  }

  async #connected<Result>(
    { host, port, password }: Machine,
    patienceMs: number | undefined,
    use: (client: Redis) => Promise<Result>,
  ): Promise<Result> {
    if (this.#isStopped) throw new Error('the run is over');
    const client = new Redis({
      ...{ host, port, password, protocol: 2, disableClientInfo: true, enableReadyCheck: false, lazyConnect: true },
      ...{ retryStrategy: () => null, enableOfflineQueue: false, autoResendUnfulfilledCommands: false },
      ...{ commandTimeout: patienceMs, disconnectTimeout: 0 },
    }).on('error', () => {});
    this.#connections.add(client);
    try {
      await client.connect();
      return await use(client);
    } finally {
      this.#connections.delete(client);
      client.disconnect();
    }
  }

  async #perform(client: Redis, node: Machine, { key, kind }: Request): Promise<void> {
    const isWrite = kind === 'set' || kind === 'incr';
    const written = kind === 'set' ? `value:${++this.#valueCount}` : null;
    const send = {
      set: () => client.set(key, `${written}`).then(() => written),
      get: () => client.get(key),
      incr: () => client.incr(key),
      count: () => client.get(key).then(Number),
    }[kind];
    const startedAt = performance.now();
    try {
      const value = await send();
      this.history.push({ key, kind, startedAt, endedAt: performance.now(), value });
      if (isWrite) this.#acknowledgedAt.set(node, Math.max(startedAt, this.#acknowledgedAt.get(node) ?? 0));
    } catch (error) {
      const { name, message } = error as Error;
      if (REFUSAL.test(message)) throw error;
      if (name === 'ReplyError') this.surprises.add(`${kind} ${key} got the error ${message}`);
      if (isWrite) this.history.push({ key, kind, startedAt, endedAt: Number.POSITIVE_INFINITY, value: written });
      throw error;
    }
  }
}

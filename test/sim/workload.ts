// Clients that record what they did. Each stays with its node for as long as that answers as a master.
import { slotOf } from '../../protocol/slot.ts';
import type { Operation } from '../history/linearizability.ts';
import { Connection, type Reply } from './connection.ts';
import type { Invariants } from './invariants.ts';
import { Disk } from './os/disk.ts';
import { Machine, Process } from './os/machine.ts';
import { PASSWORD, type Server } from './server.ts';
import type { World } from './world.ts';

/** Each of these says that the command did not run. */
const REFUSAL = /^(MOVED|READONLY|CLUSTERDOWN|MASTERDOWN|NOREPLICAS|LOADING|MISCONF|EXECABORT) /;
/** After a commit the clients hurry, because that is when a stale read could slip through. */
const HURRY_MS = 25;
const HURRIED_PAUSE_MS = 6;

interface Command {
  readonly words: string[];
  /** None for a command that only gives replication more to do. */
  readonly kind?: Operation['kind'];
  /** Goes with it in a transaction, and must give the same answer. */
  readonly twin?: string[];
}

const requestsOf = ({ words, twin }: Command): string[][] => (twin ? [['MULTI'], words, twin, ['EXEC']] : [words]);

/** A list counts by its length, and a hash keeps the same count. */
function readOf(key: string): Command {
  if (key.endsWith('list')) return { words: ['LLEN', key], kind: 'count' };
  return { words: ['GET', key], kind: key.endsWith('counter') ? 'count' : 'get' };
}

export class Workload {
  readonly history: Operation[] = [];
  isOver = false;
  readonly machine: Machine;
  readonly #world: World;
  readonly #invariants: Invariants;
  readonly #process: Process;
  /** By shard. */
  readonly #tags: string[];
  #valueCount = 0;

  constructor(world: World, invariants: Invariants) {
    this.#world = world;
    this.#invariants = invariants;
    this.machine = new Machine('10.0.2.1', world.network);
    this.#process = new Process('clients', this.machine, new Disk(world.chance));
    const tags = ['{a}', '{b}'].sort((a, b) => slotOf(Buffer.from(a), 0, 3) - slotOf(Buffer.from(b), 0, 3));
    this.#tags = tags.slice(0, world.declaration.shards);
  }

  /** Resolves after `isOver`, once every client has stopped. */
  run(): Promise<unknown> {
    const readShares = [0.1, 0.5, 1];
    return Promise.all(this.#tags.flatMap((_, shard) => readShares.map((share) => this.#runClient(shard, share))));
  }

  /** Reads every key that was ever written. Returns whether the masters answered. */
  async audit(): Promise<boolean> {
    for (const [shard, tag] of this.#tags.entries()) {
      const keys = new Set(this.history.flatMap(({ key }) => (key.startsWith(tag) ? [key] : [])));
      const reads = [...keys].map(readOf);
      const connection = await this.#connect(this.#world.serverOf(this.#world.group?.shards[shard].master), 1000);
      const commands = [{ words: ['SET', `${tag}audited`, 'yes'] }, ...reads] as Command[];
      if (!connection || !(await this.#exchange(connection, shard, commands, 3000))) return false;
    }
    return true;
  }

  async #runClient(shard: number, readShare: number): Promise<void> {
    const world = this.#world;
    const { chance } = world;
    const paceMs = chance.scale(20, 400);
    const limitMs = chance.scale(100, 2000);
    let connection: Connection | undefined;
    let hurriesUntil = 0;
    while (!this.isOver) {
      if (!connection?.isOpen) {
        const master = world.serverOf(world.group?.shards[shard]?.lastMaster);
        connection = await this.#connect(chance.of(0.8) ? master : chance.pick(world.nodes), limitMs);
      }
      const commands = Array.from({ length: chance.pick([1, 1, 1, 2, 4]) }, () => this.#choose(shard, readShare));
      if (connection && !(await this.#exchange(connection, shard, commands, limitMs))) connection.close();
      const pauseMs = chance.between(0, world.now < hurriesUntil ? HURRIED_PAUSE_MS : 2 * paceMs);
      await new Promise<void>((resolve) => {
        world.scheduler.at(world.now + pauseMs, resolve);
        world.commitListeners.push(() => {
          hurriesUntil = world.now + HURRY_MS;
          world.scheduler.at(world.now, resolve);
        });
      });
    }
  }

  /** A replica of a replicated group serves reads to anyone, so a client must ask, as Sentinel clients do. */
  async #connect(server: Server | undefined, limitMs: number): Promise<Connection | undefined> {
    const connection = server && (await Connection.open(this.#process, server.machine.host, server.port, limitMs));
    const [, role] = (await connection?.send([['AUTH', PASSWORD], ['ROLE']], limitMs)) ?? [];
    if (role && (this.#world.declaration.kind === 'sharded' || role[0] === 'master')) return connection;
    connection?.close();
    return undefined;
  }

  #choose(shard: number, readShare: number): Command {
    const { chance } = this.#world;
    const tag = this.#tags[shard];
    const [register, counter] = [`${tag}register${chance.below(2)}`, `${tag}counter`];
    if (chance.of(readShare)) return readOf(chance.of(0.6) ? register : chance.pick([counter, `${tag}list`]));
    const value = `<${++this.#valueCount}>`;
    const roll = chance.fraction();
    if (roll < 0.3) return { words: ['SET', register, value], kind: 'set' };
    if (roll < 0.4)
      return { words: ['RPUSH', `${tag}list`, value], kind: 'incr', twin: ['HINCRBY', `${tag}hash`, 'n', '1'] };
    if (roll < 0.55) return { words: ['INCR', counter], kind: 'incr' };
    if (roll < 0.85) return { words: ['SET', `${tag}ledger${value}`, value], kind: 'set' };
    const [key, other] = [`${tag}other${chance.below(4)}`, `${tag}more${chance.below(4)}`];
    const words = chance.pick([
      ['SET', key, value, 'PX', `${1 + chance.below(500)}`],
      ['SET', key, value.repeat(chance.pick([100, 3000]))],
      ['APPEND', key, value],
      ['COPY', key, other, 'REPLACE'],
      ['RENAME', other, key],
      ['PEXPIRE', key, `${1 + chance.below(500)}`],
      ['DEL', other],
      ['RPUSH', `${tag}queue`, value],
      ['BLMOVE', `${tag}queue`, `${tag}taken`, 'LEFT', 'RIGHT', '0.05'],
      ['ZADD', `${tag}sorted`, `${chance.below(9)}`, value],
      ['XADD', `${tag}stream`, 'MAXLEN', '5', '*', 'field', value],
      ['HSETEX', `${tag}fields`, 'PX', `${1 + chance.below(500)}`, 'FIELDS', '1', value, value],
      ['DBSIZE'],
      ['BGSAVE'],
      ['WAIT', '1', '20'],
      ['WAITAOF', '0', '1', '20'],
    ]);
    return { words };
  }

  /** Returns whether every command ran. */
  async #exchange(connection: Connection, shard: number, commands: Command[], limitMs: number): Promise<boolean> {
    const world = this.#world;
    const startedAt = world.now;
    const { name } = connection.endpoint.peer.process;
    const requests = commands.flatMap(requestsOf);
    const replies = await connection.send(requests, limitMs);
    let allRan = replies.length === requests.length;
    for (const command of commands) {
      const { words, kind, twin } = command;
      let reply: Reply | undefined = replies.splice(0, requestsOf(command).length)[twin ? 3 : 0];
      if (twin && Array.isArray(reply)) {
        if (reply[0] !== reply[1]) world.fail(`a transaction was split: its two counts are ${reply}`);
        [reply] = reply;
      }
      const error = reply?.error;
      if (kind)
        world.note('client', `${words.join(' ')} at ${name}: ${reply === undefined ? 'no reply' : (error ?? reply)}`);
      if (kind && error && !REFUSAL.test(error)) world.fail(`${words[0]} got ${error}`);
      allRan &&= !error;
      if (!kind || error || (reply === undefined && (kind === 'get' || kind === 'count'))) continue;
      const value = kind === 'set' ? words[2] : kind === 'get' ? (reply as string) : Number(reply);
      this.history.push({ key: words[1], kind, value, startedAt, endedAt: reply === undefined ? Infinity : world.now });
      if (reply === 'OK' && words[1].includes('ledger')) this.#invariants.acknowledged(shard, words[1]);
    }
    return allRan;
  }
}

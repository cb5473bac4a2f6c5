// Clients that record what they did. Each stays with its node until it is refused or sent elsewhere.
import type { Operation } from '../history/linearizability.ts';
import { Connection, type Reply } from './connection.ts';
import type { Invariants } from './invariants.ts';
import { Disk } from './os/disk.ts';
import { Machine, Process } from './os/machine.ts';
import { PASSWORD, type Server } from './server.ts';
import { ownerOf } from './tags.ts';
import type { World } from './world.ts';

/** Each of these says that the command did not run. */
const REFUSAL = /^(MOVED|READONLY|CLUSTERDOWN|MASTERDOWN|NOREPLICAS|LOADING|MISCONF|EXECABORT) /;
/** After a commit the clients hurry, because that is when a stale read could slip through. */
const HURRY_MS = 25;
const HURRIED_PAUSE_MS = 6;
/** A list of these is too big to be saved in one piece. */
const BULK = { count: 140, bytes: 1000 };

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
  /** Where the latest `MOVED` on a connection pointed. */
  readonly #redirections = new WeakMap<Connection, Server | undefined>();
  #valueCount = 0;

  constructor(world: World, invariants: Invariants) {
    this.#world = world;
    this.#invariants = invariants;
    this.machine = new Machine('10.0.2.1', world.network);
    this.#process = new Process('clients', this.machine, new Disk(world.chance));
  }

  /** Resolves after `isOver`, once every client has stopped. */
  run(): Promise<unknown> {
    const { busyTags, tags } = this.#world;
    const clients = busyTags.flatMap((tag) => [0.1, 0.5, 1].map((share) => this.#runClient(tag, share)));
    const extras = tags === busyTags ? [] : [...tags.map((tag) => this.#stock(tag)), this.#runOnlooker()];
    return Promise.all([...clients, ...extras]);
  }

  /** Reads every key that was written since its slot's last flush. Returns whether the masters answered. */
  async audit(): Promise<boolean> {
    const { tags, ledger } = this.#world;
    for (const tag of tags) {
      const keys = new Set(this.history.flatMap(({ key }) => (key.startsWith(ledger.prefixOf(tag)) ? [key] : [])));
      const connection = await this.#connect(this.#masterOf(tag), 1000);
      const commands = [{ words: ['SET', `${tag}audited`, 'yes'] }, ...[...keys].map(readOf)] as Command[];
      if (!connection || !(await this.#exchange(connection, commands, 3000))) return false;
    }
    return true;
  }

  async flush(server: Server): Promise<void> {
    const { chance, ledger } = this.#world;
    this.#world.hasFlushes = true;
    const connection = await this.#connect(server, 1000);
    const [node, flushCount] = [server.node, ledger.flushes.length];
    const requests = chance.of(0.7) ? [['FLUSHALL']] : [['MULTI'], ['FLUSHALL'], ['EXEC']];
    const [reply] = [(await connection?.send(requests, 3000))?.[requests.length - 1]].flat();
    this.#world.note('client', `FLUSHALL at ${server.name}: ${reply?.error ?? reply ?? 'no reply'}`);
    if (reply === 'OK') ledger.noteFlushAcknowledged(node, flushCount);
    connection?.close();
  }

  async pauseWrites(server: Server | undefined, durationMs: number): Promise<void> {
    const connection = await this.#connect(server, 1000);
    await connection?.send([['CLIENT', 'PAUSE', `${durationMs}`, 'WRITE']], 1000);
    connection?.close();
  }

  #masterOf(tag: string): Server | undefined {
    return this.#world.serverOf(ownerOf(this.#world.group, tag)?.lastMaster);
  }

  /** Gives a move something to copy. */
  async #stock(tag: string): Promise<void> {
    const { chance, ledger, scheduler } = this.#world;
    const isBulky = chance.of(0.04);
    for (let isDone = false; !isDone && !this.isOver; await scheduler.sleep(100)) {
      const connection = await this.#connect(this.#masterOf(tag), 1000);
      if (!connection) continue;
      const prefix = ledger.prefixOf(tag);
      const commands = Array.from({ length: 5 }, (): Command => this.#entryIn(prefix));
      const items = Array.from({ length: isBulky ? BULK.count : 3 }, (_, index) => `${index}`.padEnd(BULK.bytes));
      commands.push({ words: ['RPUSH', `${prefix}bulk`, ...items] }, { words: ['PEXPIRE', `${prefix}bulk`, '60000'] });
      isDone = await this.#exchange(connection, commands, 3000);
      connection.close();
    }
  }

  /** Asks the nodes of shards that give or take slots what they have. */
  async #runOnlooker(): Promise<void> {
    const world = this.#world;
    const { chance, scheduler } = world;
    for (; !this.isOver; await scheduler.sleep(chance.scale(5, 100))) {
      const move = chance.pick(world.groups.at(-1 - chance.below(2))?.moves ?? []);
      const shardId = move && chance.pick([move.to, move.to, move.from]);
      const server = chance.pick(world.nodes.filter((each) => move && world.shardOf(each)?.id === shardId));
      const node = server?.node;
      const version = node?.supervision?.member.group?.version ?? 0;
      const connection = node && (await this.#connect(server, 300));
      const questions = [['KEYS', '*'], ['SCAN', '0', 'COUNT', '100'], ['RANDOMKEY'], ['DBSIZE']];
      const [keys, page, key, count] = (await connection?.send(questions, 300)) ?? [];
      const shown = [keys, page?.[1], key].flat().filter((name) => typeof name === 'string');
      if (node && node === server.node) this.#invariants.moves.checkShown(node, version, shown, Number(count) || 0);
      connection?.close();
    }
  }

  async #runClient(tag: string, readShare: number): Promise<void> {
    const world = this.#world;
    const { chance } = world;
    const paceMs = chance.scale(20, 400);
    const limitMs = chance.scale(100, 2000);
    let connection: Connection | undefined;
    let hurriesUntil = 0;
    while (!this.isOver) {
      if (!connection?.isOpen) {
        const guess = chance.of(0.8) ? this.#masterOf(tag) : chance.pick(world.nodes);
        connection = await this.#connect((connection && this.#redirections.get(connection)) ?? guess, limitMs);
      }
      const commands = Array.from({ length: chance.pick([1, 1, 1, 2, 4]) }, () => this.#choose(tag, readShare));
      if (connection && !(await this.#exchange(connection, commands, limitMs))) connection.close();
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

  #entryIn(prefix: string): Command {
    const value = `<${++this.#valueCount}>`;
    return { words: ['SET', `${prefix}ledger${value}`, value], kind: 'set' };
  }

  #choose(tag: string, readShare: number): Command {
    const { chance, ledger } = this.#world;
    const prefix = ledger.prefixOf(tag);
    const [register, counter] = [`${prefix}register${chance.below(2)}`, `${prefix}counter`];
    if (chance.of(readShare)) return readOf(chance.of(0.6) ? register : chance.pick([counter, `${prefix}list`]));
    const value = `<${++this.#valueCount}>`;
    const roll = chance.fraction();
    if (roll < 0.3) return { words: ['SET', register, value], kind: 'set' };
    if (roll < 0.4)
      return { words: ['RPUSH', `${prefix}list`, value], kind: 'incr', twin: ['HINCRBY', `${prefix}hash`, 'n', '1'] };
    if (roll < 0.55) return { words: ['INCR', counter], kind: 'incr' };
    if (roll < 0.85) return this.#entryIn(prefix);
    const [key, other] = [`${prefix}other${chance.below(4)}`, `${prefix}more${chance.below(4)}`];
    const words = chance.pick([
      ['SET', key, value, 'PX', `${1 + chance.below(500)}`],
      ['SET', key, value.repeat(chance.pick([100, 3000]))],
      ['APPEND', key, value],
      ['COPY', key, other, 'REPLACE'],
      ['RENAME', other, key],
      ['PEXPIRE', key, `${1 + chance.below(500)}`],
      ['DEL', other],
      ['RPUSH', `${prefix}queue`, value],
      ['BLMOVE', `${prefix}queue`, `${prefix}taken`, 'LEFT', 'RIGHT', '0.05'],
      ['BLPOP', `${prefix}idle`, '0.3'],
      ['LSET', `${prefix}bulk`, '-1', value],
      ['ZADD', `${prefix}sorted`, `${chance.below(9)}`, value],
      ['XADD', `${prefix}stream`, 'MAXLEN', '5', '*', 'field', value],
      ['HSETEX', `${prefix}fields`, 'PX', `${1 + chance.below(500)}`, 'FIELDS', '1', value, value],
      ['DBSIZE'],
      ['BGSAVE'],
      ['WAIT', '1', '20'],
      ['WAITAOF', '0', '1', '20'],
    ]);
    return { words };
  }

  /** Returns whether every command ran. */
  async #exchange(connection: Connection, commands: Command[], limitMs: number): Promise<boolean> {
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
      if (error?.startsWith('ASK ')) world.fail(`${words[0]} got ${error}`);
      if (error?.startsWith('MOVED ')) this.#redirections.set(connection, world.serverAt(error.split(' ')[2]));
      allRan &&= !error;
      if (!kind || error) continue;
      // It may have run after a flush, so its answer says nothing of what came before.
      if (!world.ledger.isCurrent(words[1])) reply = undefined;
      if (reply === undefined && (kind === 'get' || kind === 'count')) continue;
      const value = kind === 'set' ? words[2] : kind === 'get' ? (reply as string) : Number(reply);
      this.history.push({ key: words[1], kind, value, startedAt, endedAt: reply === undefined ? Infinity : world.now });
      if (reply === 'OK' && words[1].includes('ledger')) this.#invariants.acknowledged(words[1]);
    }
    return allRan;
  }
}

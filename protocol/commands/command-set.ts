// Binds rows of the command table to handlers, and finds the command that a request names without making a string.
import type { Block } from '../bytes.ts';
import { type Arguments, lowerCase, spells } from '../resp/arguments.ts';
import { type Refusal, refusals } from '../resp/errors.ts';
import type { Reply } from '../resp/reply.ts';
import { searchKeys } from './key-search.ts';
import { type CommandFamily, type KeySearch, row, type Signature } from './signature.ts';

export interface Call {
  readonly args: Arguments;
  readonly reply: Reply;
}

export type Handlers<Family extends CommandFamily, Context> = {
  readonly [Name in keyof Family]: (context: Context) => void;
};

const BUCKETS = 1024;
const LONGEST_NAME = 32;

function bucketOf(bytes: Uint8Array, start: number, end: number): number {
  let hash = 0;
  for (let at = start; at < end; at++) hash = (hash * 31 + lowerCase(bytes[at])) & (BUCKETS - 1);
  return hash;
}

/** What dispatch and COMMAND know of a command, worked out once from its row. */
export class CommandFacts {
  readonly name: string;
  readonly group: string;
  readonly signature: Signature;
  readonly writes: boolean;
  /** It writes, or runs commands that may. */
  readonly mayWrite: boolean;
  /** It runs only where its slot, or the group's data, is served. */
  readonly isRouted: boolean;
  readonly touchesData: boolean;
  readonly hasKeys: boolean;
  readonly moreKeys: KeySearch | undefined;
  readonly needsAuth: boolean;
  readonly arity: number;
  /** Zero if the command has no keys in fixed places. */
  readonly firstKey: number;
  readonly lastKey: number;
  readonly keyStep: number;
  /** The index of its first field or member when it is given no options; zero if it has none. */
  readonly memberAt: number;
  readonly subcommands: this[] = [];
  /** Its place in `CommandSet.all`; negative if it is in no set. */
  index = -1;

  constructor(name: string, group: string, signature: Signature) {
    this.name = name;
    this.group = group;
    this.signature = signature;
    this.writes = signature.flags.includes('write');
    this.mayWrite = this.writes || signature.flags.includes('may_write');
    this.moreKeys = signature.moreKeys;
    this.hasKeys = signature.keys !== undefined || this.moreKeys !== undefined;
    this.isRouted = this.mayWrite || this.hasKeys || signature.flags.includes('readonly');
    // Shard channels are routed as keys are.
    this.touchesData = this.isRouted && group !== 'pubsub';
    this.needsAuth = !signature.flags.includes('no_auth');
    this.arity = signature.arity;
    [this.firstKey, this.lastKey, this.keyStep] = signature.keys ?? [0, 0, 0];
    const words = signature.syntax.replace(/ \[[^\]]*\]/g, '').split(' ');
    this.memberAt = this.firstKey === 1 ? 1 + words.findIndex((word) => word === 'field' || word === 'member') : 0;
  }

  accepts(argumentCount: number): boolean {
    return this.arity < 0 ? argumentCount >= -this.arity : argumentCount === this.arity;
  }

  lastKeyAmong(argumentCount: number): number {
    return this.lastKey < 0 ? argumentCount + this.lastKey : this.lastKey;
  }

  /** The indexes of the keys among arguments of the right arity. */
  keysAmong(args: Arguments): number[] {
    const indexes: number[] = [];
    const last = this.firstKey === 0 ? -1 : this.lastKeyAmong(args.count);
    for (let index = this.firstKey; index <= last; index += this.keyStep) indexes.push(index);
    if (this.moreKeys === undefined) return indexes;
    const [first, end] = searchKeys(this.moreKeys, args);
    for (let index = first; index < end; index++) indexes.push(index);
    return indexes;
  }
}

export class Command<Context> extends CommandFacts {
  readonly handler: (context: Context) => void;
  /** Set if it only stands in for a request that is wrong, with the command that was meant if there is one. */
  fault: { readonly refusal: Refusal; readonly meant: CommandFacts | undefined } | undefined = undefined;

  constructor(name: string, group: string, signature: Signature, handler: (context: Context) => void) {
    super(name, group, signature);
    this.handler = handler;
  }
}

export function bind<Family extends CommandFamily, Context>(
  group: string,
  family: Family,
  handlers: Handlers<Family, Context>,
): Command<Context>[] {
  return Object.entries(family).map(([name, signature]) => new Command(name, group, signature, handlers[name]));
}

/** A request that names no command still takes its turn, so that replies keep their order. */
export function refusing<Context>(refusal: Refusal, meant?: CommandFacts): Command<Context> {
  const command = new Command<Context>('', '', row(-1, ['no_auth'], '', ''), () => {
    throw refusal;
  });
  command.fault = { refusal, meant };
  return command;
}

function helpFor<Context extends Call>(container: Command<Context>): Command<Context> {
  const signature = row(2, [], '', 'Lists the subcommands.');
  return new Command(`${container.name}|help`, container.group, signature, ({ reply }) => {
    reply.array(container.subcommands.length + 1);
    reply.status(`${container.name.toUpperCase()} <subcommand> [<arg> ...]. Subcommands are:`);
    for (const { name, signature } of container.subcommands) {
      reply.status(`${`${name.replace('|', ' ').toUpperCase()} ${signature.syntax}`.trim()}: ${signature.summary}`);
    }
  });
}

export class CommandSet<Context extends Call> {
  /** Top-level commands by name. */
  readonly commands = new Map<string, Command<Context>>();
  /** With the subcommands. */
  readonly all: readonly Command<Context>[];
  readonly #buckets: Command<Context>[][] = Array.from({ length: BUCKETS }, () => []);
  #lastWord = 0;
  #lastLength = 0;
  #lastFound: Command<Context> | undefined;

  constructor(commands: readonly Command<Context>[]) {
    for (const command of commands) {
      const [name, subcommand] = command.name.split('|');
      if (subcommand === undefined) this.#add(command);
      else this.#container(name, command.group).subcommands.push(command);
    }
    for (const command of this.commands.values()) {
      if (command.subcommands.length > 0) command.subcommands.push(helpFor(command));
    }
    this.all = [...this.commands.values()].flatMap((command) => [command, ...command.subcommands]);
    if (new Set(commands.map(({ name }) => name)).size < commands.length) throw new Error('two commands share a name');
    for (const [index, command] of this.all.entries()) command.index = index;
  }

  /** The command to run for the selected request. If the request is wrong, one that says how. */
  resolve(args: Arguments): Command<Context> {
    const command = this.#find(args);
    if (command === undefined) return refusing(refusals.unknownCommand(args.text(0), args.texts(1)));
    const chosen = command.subcommands.length > 0 && args.count > 1 ? this.#subcommand(command, args) : command;
    return chosen.accepts(args.count) ? chosen : refusing(refusals.arity(chosen.name), chosen);
  }

  #find(args: Arguments): Command<Context> | undefined {
    const { block, bounds } = args.batch;
    const start = bounds[2 * args.first];
    const length = bounds[2 * args.first + 1] - start;
    if (length > 4 || length === 0 || start + 4 > block.bytes.length) return this.#search(block, start, start + length);
    // The commonest names fit one word, and usually repeat.
    const word = block.view.getInt32(start, true) << (32 - 8 * length);
    if (word !== this.#lastWord || length !== this.#lastLength) {
      this.#lastWord = word;
      this.#lastLength = length;
      this.#lastFound = this.#search(block, start, start + length);
    }
    return this.#lastFound;
  }

  #search(block: Block, start: number, end: number): Command<Context> | undefined {
    if (end - start > LONGEST_NAME) return undefined;
    const bucket = this.#buckets[bucketOf(block.bytes, start, end)];
    for (let index = 0; index < bucket.length; index++) {
      const command = bucket[index];
      if (command.name.length === end - start && spells(block.bytes, start, command.name)) return command;
    }
    return undefined;
  }

  #subcommand(container: Command<Context>, args: Arguments): Command<Context> {
    const wanted = `${container.name}|${args.text(1).toLowerCase()}`;
    const found = container.subcommands.find(({ name }) => name === wanted);
    return found ?? refusing(refusals.unknownSubcommand(container.name, args.text(1)));
  }

  #add(command: Command<Context>): Command<Context> {
    this.commands.set(command.name, command);
    this.#buckets[bucketOf(Buffer.from(command.name), 0, command.name.length)].push(command);
    return command;
  }

  #container(name: string, group: string): Command<Context> {
    const signature = row(-2, [], 'subcommand', `See ${name.toUpperCase()} HELP.`);
    const { handler } = refusing<Context>(refusals.arity(name));
    return this.commands.get(name) ?? this.#add(new Command(name, group, signature, handler));
  }
}
